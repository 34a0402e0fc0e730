//! Numbers that describe the present.
//!
//! Their owner writes all of them down afresh from time to time, so those of a task that has moved just vanish.

use std::fmt::Display;
use std::sync::{Arc, Mutex};

use super::{Family, SeriesId, lock};

/// The kind of a [`Family`] whose values go on a [`Sheet`].
pub(crate) enum Gauge {}

/// One owner's gauges at one moment. Equal series add up.
#[derive(Default)]
pub(crate) struct Sheet(pub(super) Vec<(SeriesId, f64)>);

impl Sheet {
    pub fn put<const N: usize>(&mut self, family: &Family<Gauge, N>, labels: [&dyn Display; N], value: f64) {
        self.0.push((family.id(labels), value));
    }
}

/// Shows its owner's latest sheet, until it is dropped.
#[derive(Default)]
pub(crate) struct Board(pub(super) Arc<Mutex<Sheet>>);

impl Board {
    pub fn post(&self, sheet: Sheet) {
        *lock(&self.0) = sheet;
    }
}
