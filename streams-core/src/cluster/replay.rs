//! Reading a stretch of a partition, before anything runs.

use std::ops::{ControlFlow, Range};

use super::patience;
use crate::broker::{Broker, Edge, Fetch};
use crate::error::Result;
use crate::record::{Partition, RawRecord};

pub(crate) struct Replay(Box<dyn Fetch>);

impl Replay {
    pub fn new(broker: &dyn Broker) -> Result<Self> {
        Ok(Self(broker.fetcher(1, patience::unparker())?))
    }

    /// Visits the committed records, with their offsets. It waits for as long as they keep coming.
    pub fn each(
        &mut self,
        partition: &Partition,
        offsets: Range<i64>,
        mut visit: impl FnMut(i64, &RawRecord) -> Result<()>,
    ) -> Result<()> {
        self.read(partition, offsets, |offset, record| visit(offset, record).map(ControlFlow::Continue))
    }

    /// Whether the offsets hold more than transaction markers, aborted records and watermarks.
    pub fn has_data(&mut self, partition: &Partition, offsets: Range<i64>, keyless: Keyless) -> Result<bool> {
        let mut found = false;
        self.read(partition, offsets, |_, record| {
            found = record.key.is_some() || keyless == Keyless::Data;
            Ok(if found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(found)
    }

    fn read(
        &mut self,
        partition: &Partition,
        offsets: Range<i64>,
        mut visit: impl FnMut(i64, &RawRecord) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        if offsets.is_empty() {
            return Ok(());
        }
        let (goal, mut feed) = (format!("read topic `{}`", partition.topic), self.0.open(partition, offsets.start)?);
        let mut flow = ControlFlow::Continue(());
        while flow.is_continue() && feed.position() < offsets.end {
            let before = feed.position();
            flow = patience::until(&goal, || {
                self.0.poll()?;
                while let Some((offset, record)) = feed.next()? {
                    let flow = if offset < offsets.end { visit(offset, &record) } else { Ok(ControlFlow::Break(())) };
                    if !matches!(flow, Ok(ControlFlow::Continue(()))) {
                        return Ok(Some(flow));
                    }
                }
                Ok((feed.position() > before).then_some(Ok(ControlFlow::Continue(()))))
            })??;
        }
        Ok(())
    }
}

/// What a record without a key is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keyless {
    Data,
    Watermark,
}

/// Each partition of a topic, with the offsets that it holds. There are none if the topic does not exist.
pub(crate) fn extents(broker: &dyn Broker, topic: &str) -> Result<Vec<(Partition, Range<i64>)>> {
    let admin = broker.admin();
    patience::until(&format!("read topic `{topic}`"), || {
        let count = admin.describe(&[topic])?.pop().flatten().map_or(0, |info| info.partitions);
        let partitions: Vec<_> = (0..count).map(|number| Partition::new(topic, number)).collect();
        let (starts, ends) = (admin.offsets(&partitions, Edge::Start)?, admin.offsets(&partitions, Edge::End)?);
        Ok(Some(partitions.into_iter().zip(starts.into_iter().zip(ends).map(|(start, end)| start..end)).collect()))
    })
}

pub(crate) fn has_records(broker: &dyn Broker, topic: &str) -> Result<bool> {
    Ok(extents(broker, topic)?.iter().any(|(_, offsets)| !offsets.is_empty()))
}
