//! The Rust blocks of the README and the manual, as `build.rs` gathers them.

#![cfg(test)]
// An example defines things for its reader, not for a caller.
#![allow(unused)]

include!(concat!(env!("OUT_DIR"), "/pages.rs"));
