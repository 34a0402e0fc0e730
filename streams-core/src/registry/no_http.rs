//! Without the `registry` feature no codec has schemas, so nothing is ever asked.

use super::api::Failure;
use crate::config::RegistrySettings;
use crate::error::Result;

pub(super) enum Http {}

impl Http {
    pub fn new(_: &RegistrySettings) -> Result<Self> {
        Err("this program was built without the `registry` feature".into())
    }

    pub fn call<T>(&self, _: &str, _: Option<&str>) -> Result<T, Failure> {
        match *self {}
    }
}
