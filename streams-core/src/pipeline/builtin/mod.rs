//! The components that every program has.

mod aggregator;
mod filter;
pub(super) mod kafka;
mod other_cluster;
mod paths;

use super::registry::SettingInfo;

const VERSION: &str = "0.0.1";

const fn setting(
    name: &'static str,
    shape: &'static str,
    default: Option<&'static str>,
    help: &'static str,
) -> SettingInfo {
    SettingInfo { name, shape, default, help }
}
