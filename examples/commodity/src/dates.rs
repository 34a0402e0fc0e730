//! The shop's dates, and the settings that concern time.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use streams_core::prelude::*;

const FORMAT: &str = "%Y-%m-%d %H:%M:%S";

/// The zone in which the shop writes its dates, by its IANA name.
#[message(json)]
#[derive(Clone)]
#[serde(try_from = "String", into = "String")]
pub struct Zone(TimeZone);

impl Zone {
    pub fn read(&self, date: &str) -> Result<Timestamp> {
        let civil = DateTime::strptime(FORMAT, date)
            .map_err(|cause| format!("`{date}` is not a date like `2024-01-31 23:59:00`: {cause}"))?;
        Ok(Timestamp(self.0.to_timestamp(civil)?.as_millisecond()))
    }
}

impl TryFrom<String> for Zone {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        TimeZone::get(&name).map(Self).map_err(|_| "expected the IANA name of a zone, such as `Asia/Jakarta`")
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.0.iana_name().unwrap_or_default().to_owned()
    }
}

/// A setting in RFC 3339.
#[message(json)]
#[derive(Clone, Copy)]
#[serde(try_from = "String")]
pub struct Instant(pub Timestamp);

impl TryFrom<String> for Instant {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let time: jiff::Timestamp = text.parse().map_err(|_| "expected a time such as `2024-01-31T23:59:00Z`")?;
        Ok(Self(Timestamp(time.as_millisecond())))
    }
}
