//! Window and session stores in processors.

use streams_core::Session;

use super::*;

/// Forwards the values that the key has had in the last 10 ms.
#[processor(input = (String, i64), output = (String, Vec<i64>))]
struct Recent {
    #[store]
    seen: Seen,
}

#[state_store(name = "seen", ttl = millis(100))]
struct Seen(WindowStore<String, i64>);

impl Processor for Recent {
    fn process(
        &mut self,
        Record { key, value, timestamp, .. }: Record<String, i64>,
        cx: &mut Context<Self>,
    ) -> Result<()> {
        self.seen.update(key.as_str(), timestamp, |total| *total += value)?;
        let recent = self.seen.fetch(&key, timestamp - millis(10)..=timestamp).map(|entry| Ok(entry?.1));
        let recent = recent.collect::<Result<_>>()?;
        assert_eq!(self.seen.range(key.clone()..=key.clone()).count(), self.seen.fetch(&key, ..).count());
        assert_eq!(self.seen.range(key.clone()..key.clone()).count(), 0);
        cx.forward(key, recent);
        Ok(())
    }
}

#[test]
fn a_window_store_fetches_one_keys_span_of_time_and_forgets_by_its_ttl() -> Result<()> {
    let mut rig = Rig::new(|a, _| text(a.stream().apply("recent", Recent::supplier())))?;
    rig.backlog([("k", 1, 9), ("k", 2, 10), ("k", 3, 21), ("kk", 4, 15), ("k", 5, 10)])?;
    rig.0.restart()?;
    assert_eq!(rig.a("k", 6, 20)?, ["k [7, 6]"]);
    rig.backlog([("k", 8, 500), ("kk", 9, 500)])?;
    assert_eq!(Vec::from_iter(rig.0.entries::<Seen>()?.into_iter().map(|(_, value)| value)), [8, 9]);
    Ok(())
}

/// Adds up records at most 10 ms apart, by hand.
#[processor(input = (String, i64), output = (String, (i64, i64, i64)))]
struct Visits {
    #[store]
    visits: SessionStore<String, i64>,
}

impl Processor for Visits {
    fn process(
        &mut self,
        Record { key, mut value, timestamp, .. }: Record<String, i64>,
        cx: &mut Context<Self>,
    ) -> Result<()> {
        let mut merged = Session { start: timestamp, end: timestamp };
        for session in self.visits.touching(&key, timestamp - millis(10)..=timestamp + millis(10))? {
            value += self.visits.delete(&key, session)?.unwrap_or_default();
            merged = Session { start: merged.start.min(session.start), end: merged.end.max(session.end) };
        }
        self.visits.put(key.clone(), merged, value)?;
        cx.forward(key, (merged.start.0, merged.end.0, value));
        Ok(())
    }
}

#[test]
fn a_session_store_finds_the_sessions_that_a_record_touches() -> Result<()> {
    let mut rig = Rig::new(|a, _| text(a.stream().apply("visits", Visits::supplier())))?;
    rig.backlog([("k", 1, 0), ("k", 2, 20), ("k", 4, 40), ("k", 8, 60)])?;
    rig.0.restart()?;
    assert_eq!(rig.a("k", 16, 30)?, ["k (20, 40, 22)"]);
    Ok(())
}
