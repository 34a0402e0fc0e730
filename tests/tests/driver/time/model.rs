//! Windows of random shapes against their definitions, with late records, backlogs and restarts.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;

/// Times and values, for one key. Each value is its own bit, so a sum says which records are in it.
type History = Vec<(i64, i64)>;

fn history(random: &mut Rng) -> History {
    (0..60).map(|index| ((index * 4 - random.i64(0..25)).max(0), 1 << index)).collect()
}

/// The results, as last updated and as closed. Both must be the same.
fn run(definition: Windows, history: &History, random: &mut Rng) -> Result<Vec<String>> {
    let reads_updates = random.bool();
    let mut rig = Rig::new(move |a, _| {
        let sums = a.stream().group_by_key().windowed_by(definition).sum("sums", |it| *it);
        let closed = windows(sums.on_close());
        if reads_updates { closed.merge(labelled("open", windows(sums.updates()))) } else { closed }
    })?;
    let mut results = Vec::new();
    for backlog in history.chunks(random.usize(1..20)) {
        results.extend(rig.backlog(backlog.iter().map(|&(time, value)| ("k", value, time)))?);
        if random.u8(..10) == 0 {
            rig.0.restart()?;
        }
    }
    rig.0.end_input()?;
    results.extend(rig.take()?);
    let updates = results.iter().filter_map(|result| result.strip_prefix("open ")?.rsplit_once(' '));
    let last = BTreeMap::from_iter(updates).into_iter().map(|(window, sum)| format!("{window} {sum}")).collect();
    let closed = sorted(results.iter().filter(|result| !result.starts_with("open")).cloned().collect());
    assert!(!reads_updates || sorted(last) == closed, "{results:?}");
    Ok(closed)
}

/// The records that have come by the time that the highest timestamp reaches `closing`.
fn before(history: &History, closing: i64) -> &[(i64, i64)] {
    &history[..history.iter().position(|&(time, _)| time >= closing).unwrap_or(history.len())]
}

fn result(records: &[(i64, i64)], start: i64, end: i64, last: i64) -> Option<String> {
    let sum: i64 = records.iter().filter(|(time, _)| (start..=last).contains(time)).map(|(_, value)| value).sum();
    (sum > 0).then(|| format!("k {start}..{end} {sum}"))
}

#[test]
fn hopping_windows_hold_what_came_before_they_closed() -> Result<()> {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let (history, size, grace) = (history(random), random.i64(1..40), random.i64(0..15));
        let advance = random.i64(1..=size);
        let starts = (0..300).step_by(advance as usize);
        let expected = starts
            .filter_map(|start| result(before(&history, start + size + grace), start, start + size, start + size - 1));
        let definition = Windows::hopping(millis(size as u64), millis(advance as u64)).grace(millis(grace as u64));
        assert_eq!(run(definition, &history, random)?, sorted(expected.collect()), "seed {seed}");
    }
    Ok(())
}

#[test]
fn sliding_windows_hold_what_came_before_they_closed() -> Result<()> {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let (history, size, grace) = (history(random), random.i64(0..30), random.i64(0..15));
        let expected = (0..300).filter_map(|start| {
            let records = before(&history, start + size + grace + 1);
            let starts = BTreeSet::from_iter(records.iter().flat_map(|(time, _)| [(time - size).max(0), time + 1]));
            result(records, start, start + size, start + size).filter(|_| starts.contains(&start))
        });
        let definition = Windows::sliding(millis(size as u64)).grace(millis(grace as u64));
        assert_eq!(run(definition, &history, random)?, sorted(expected.collect()), "seed {seed}");
    }
    Ok(())
}
