//! The watermark of some of a task's inputs. Nearly every task has one stage, for all of them.

use std::cell::Cell;
use std::rc::Rc;

use super::origins::Origins;
use crate::component::{Kept, Mark, Watermarks};
use crate::time::Timestamp;

pub(super) struct Stage {
    pub number: usize,
    pub origins: Origins,
    pub watermark: Rc<Cell<Timestamp>>,
    mark: Rc<Mark>,
    /// [`Origins::lowest`], so that a record need not work it out.
    lowest: (Timestamp, Option<Timestamp>),
}

impl Stage {
    pub fn new(number: usize, origins: Origins, marks: &Watermarks) -> Self {
        let (watermark, mark) = (marks.keep(Kept::Stage(number)), marks.inputs(number));
        mark.time.set(watermark.get());
        Self { number, lowest: origins.lowest(), origins, watermark, mark }
    }

    /// Call after its origins have changed.
    pub fn reckon(&mut self) {
        self.lowest = self.origins.lowest();
    }

    /// `own` is the watermark of the user's topics, if the task reads any.
    #[inline]
    pub fn derive(&self, own: Option<Timestamp>) -> Timestamp {
        let (upstream, lifted) = self.lowest;
        upstream.min(own.max(lifted).unwrap_or(Timestamp::MAX))
    }

    /// Says whether that was a rise.
    #[inline]
    pub fn raise(&self, watermark: Timestamp) -> bool {
        let rises = watermark > self.watermark.get();
        if rises {
            self.watermark.set(watermark);
            self.mark.time.set(watermark);
        }
        rises
    }
}
