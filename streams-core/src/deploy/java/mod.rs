//! Taking over from Kafka Streams.
//!
//! The group's offsets tell who ran last. Java's topics are only read: its state is copied to our changelogs, unless
//! the bytes are ours already. The last transaction of the copy puts our metadata on the offsets, so until then the
//! takeover has not happened, and the next start does it all again.

mod clocks;
mod copy;
mod estate;
mod metadata;
mod plan;
mod scan;

use std::thread::sleep;
use std::time::{Duration, Instant};

use tracing::{info, warn};

use self::estate::Estate;
use self::metadata::JavaProgress;
use self::plan::Plan;
use super::{Offsets, refuse};
use crate::broker::Kafka;
use crate::cluster::replay::{extents, has_records};
use crate::cluster::{patience, provision, topics};
use crate::config::Settings;
use crate::error::Result;
use crate::task::Progress;
use crate::time::millis;
use crate::topology::{Legacy, Shape};

const REFUSAL: &str = "cannot take over from Kafka Streams";
const ATTEMPTS: usize = 3;
const PAUSE: Duration = millis(100);

/// An application, and the cluster on which it is about to start.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub kafka: &'a Kafka,
    pub shape: &'a Shape,
    pub settings: &'a Settings,
    pub legacy: &'a Legacy,
}

impl Site<'_> {
    /// Does nothing unless Kafka Streams ran last. `last_check` can still refuse, before anything is copied.
    pub fn take_over(self, last_check: &dyn Fn() -> Result<()>) -> Result<()> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let Err(error) = self.attempt(last_check) else { return Ok(()) };
            // Instances that start together all try, and each fences the one before. One that has finished then looks
            // to the others like a Java application that is still running.
            if self.is_done_by_another(error.is_transient())? {
                return Ok(());
            } else if !error.is_transient() || attempts == ATTEMPTS {
                return Err(error);
            }
            warn!(%error, "the takeover from Kafka Streams was interrupted; starting it again");
        }
    }

    /// Says what a takeover would do, if there would be one.
    pub fn rehearse(self) -> Result<Option<String>> {
        let Some(estate) = self.estate()? else { return Ok(None) };
        let plan = Plan::new(self, &estate)?;
        let surveys = scan::survey(self, &plan)?;
        refuse("the state can be inherited from Kafka Streams, but not yet", &estate.obstacles(self)?)?;
        let lines =
            plan.transfers.iter().zip(surveys).map(|(it, survey)| format!("  {it}, {} records\n", survey.records));
        Ok(Some(format!("State: the next start takes over from Kafka Streams\n{}", String::from_iter(lines))))
    }

    fn attempt(self, last_check: &dyn Fn() -> Result<()>) -> Result<()> {
        let Some(estate) = self.estate()? else { return Ok(()) };
        refuse(REFUSAL, &estate.obstacles(self)?)?;
        let plan = Plan::new(self, &estate)?;
        plan.transfers.iter().for_each(|transfer| info!("taking over from Kafka Streams: {transfer}"));
        let surveys = scan::survey(self, &plan)?;
        provision(self.kafka, self.shape, self.settings)?;
        last_check()?;
        // Members that use `group.protocol=streams` are not listed, but the broker knows of them.
        let harmless = topics::ledger(self.settings).name;
        if !patience::until("look up the group", || self.kafka.is_group_empty(&harmless).map(Some))? {
            return refuse(REFUSAL, &[estate::still_running(self.settings, "members")]);
        }
        copy::execute(self, &estate, &plan, &surveys)?;
        info!("took over from Kafka Streams");
        Ok(())
    }

    /// What Kafka Streams has left, if it ran last.
    fn estate(self) -> Result<Option<Estate>> {
        let offsets = self.offsets()?;
        let is_javas = offsets.values().any(|it| JavaProgress::decode(&it.metadata).is_some());
        if !is_javas && are_ours(&offsets) {
            return Ok(None);
        }
        let control = topics::control(self.settings).name;
        if extents(self.kafka, &control)?.iter().any(|(_, offsets)| offsets.end > 0) {
            if is_javas && self.shape.stores.iter().any(|store| store.changelog.is_some()) {
                return Err(format!(
                    "Kafka Streams has committed offsets since this application last ran, so each has state that the \
                     other lacks. To drop ours and take over again, delete topic `{control}`. To keep ours, set the \
                     offsets with Kafka's `kafka-consumer-groups --reset-offsets`"
                )
                .into());
            } else if !is_javas {
                return Ok(None);
            }
        }
        let estate = Estate::find(self, offsets)?;
        if is_javas || !estate.offsets.is_empty() && !estate.stores.is_empty() {
            return Ok(Some(estate));
        }
        refuse(REFUSAL, &Vec::from_iter(estate::java_members(self)?))?;
        self.refuse_state_without_offsets(&estate).map(|()| None)
    }

    /// Without offsets the whole input is read, so state that is not ours does no harm by being left alone.
    fn refuse_state_without_offsets(self, estate: &Estate) -> Result<()> {
        for store in &estate.stores {
            let topic = estate::changelog(self.settings, store);
            let is_declared = self.legacy.declared.values().any(|bequest| bequest.java_store == *store);
            if is_declared || self.shape.store_logged_in(&topic).is_some() {
                return Err(format!(
                    "`{topic}` has state that this application did not write, but the group has no offsets. If Kafka \
                     Streams wrote it, set them with Kafka's `kafka-consumer-groups --reset-offsets` to take it over. \
                     Or start afresh with the `reset` command"
                )
                .into());
            }
            warn!("`{topic}` may be Kafka Streams' state, but the group has no offsets, so this is a fresh start");
        }
        Ok(())
    }

    /// Without the one that asks whether the group is empty.
    fn offsets(self) -> Result<Offsets> {
        let (mut offsets, ledger) = (super::offsets(self.kafka, self.settings)?, topics::ledger(self.settings).name);
        offsets.retain(|partition, _| partition.topic != ledger);
        Ok(offsets)
    }

    /// With `waits`, it waits for as long as somebody's copy shows signs of life.
    fn is_done_by_another(self, waits: bool) -> Result<bool> {
        let (ledger, control) = (topics::ledger(self.settings).name, topics::control(self.settings).name);
        let (mut last_sign, mut since) = (Vec::new(), Instant::now());
        loop {
            let offsets = self.offsets()?;
            let is_javas = offsets.values().any(|it| JavaProgress::decode(&it.metadata).is_some());
            if !is_javas && (are_ours(&offsets) || has_records(self.kafka, &control)?) {
                return Ok(true);
            }
            let sign = extents(self.kafka, &ledger)?;
            if sign != last_sign {
                (last_sign, since) = (sign, Instant::now());
            }
            if !waits || since.elapsed() > 2 * self.settings.transaction_timeout {
                return Ok(false);
            }
            sleep(PAUSE);
        }
    }
}

fn are_ours(offsets: &Offsets) -> bool {
    offsets.values().any(|committed| !matches!(Progress::decode(&committed.metadata), Ok(None)))
}
