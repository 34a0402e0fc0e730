//! Configuration: text from files, the environment and the command line, and its checked form.

mod settings;

pub(crate) use self::settings::{Guarantee, OffsetReset, Settings};
