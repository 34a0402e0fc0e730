//! Configuration: text from files, the environment and the command line, and its checked form.

mod clients;
#[cfg(test)]
mod fuzz_tests;
mod given;
mod http;
mod jaas;
mod java;
mod reader;
mod registry;
mod runtime;
mod security;
mod settings;
mod sources;
#[cfg(test)]
mod tests;
mod token;
mod value;

pub(crate) use self::given::Given;
pub(crate) use self::http::HttpSettings;
pub(crate) use self::reader::SettingsReader;
pub(crate) use self::registry::{RegistrySettings, SubjectName, read as read_registry};
pub(crate) use self::runtime::MOST_THREADS;
pub(crate) use self::settings::{ClientProperties, Guarantee, OffsetReset, Settings, StaticShard};
pub use self::sources::Config;
pub use self::token::{Token, TokenSource};
pub(crate) use self::value::parse;
