//! The attribute macros of `streams-core`.
