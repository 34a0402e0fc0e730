//! Annotated structs in the surroundings that break careless macros. The driver tests run them from another crate.

#![deny(unused, missing_docs, clippy::pedantic)]

pub mod generic;
pub mod registered;
pub mod shadowed;
