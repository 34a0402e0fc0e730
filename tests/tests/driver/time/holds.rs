//! A record that is on time in its partition is on time behind an operator that held it.

use super::*;

const DISORDER: u64 = 50;

fn disordered(input: Source) -> Stream<String, i64> {
    input.with_watermark(|_, time| time - millis(DISORDER + 1)).stream()
}

fn counted(stream: Stream<String, i64>) -> Text {
    let windows = Windows::tumbling(millis(5)).grace(millis(0));
    text(stream.group_by_key().windowed_by(windows).count("counts").on_close().select_key(|_, _| String::new()))
}

fn total(results: Vec<String>) -> usize {
    results.iter().map(|count| count.trim().parse::<usize>().unwrap()).sum()
}

fn time(index: i64, random: &mut fastrand::Rng) -> i64 {
    100 + index * 3 - random.i64(0..DISORDER as i64)
}

#[test]
fn suppression_keeps_disordered_records_on_time() -> Result<()> {
    let mut rig = Rig::new(|a, _| counted(disordered(a).suppress("thin", millis(20))))?;
    let mut random = fastrand::Rng::with_seed(1);
    let closed = rig.backlog((0..600).map(|index| (random.u8(..20).to_string(), 0, time(index, &mut random))))?;
    assert!(total(closed) > 100);
    assert_eq!(rig.0.counter("counts.late"), Some(0));
    Ok(())
}

#[test]
fn a_foreign_key_join_keeps_rows_on_time_while_they_await_their_partner() -> Result<()> {
    let mut rig = Rig::new(|a, b| {
        let rows = disordered(a).group_by_key().every_update().reduce("rows", |_, new| new);
        let partners = b.stream().group_by_key().reduce("partners", |_, new| new);
        counted(rows.join_on("joined", &partners, |partner| Some(partner.to_string()), |_, value| *value).updates())
    })?;
    let mut random = fastrand::Rng::with_seed(1);
    (0..10).try_for_each(|partner| rig.b(&partner.to_string(), 0, 1).map(drop))?;
    // Each backlog's rows all wait for the same new partner, and so only they hold the watermark.
    let mut closed = 0;
    for partner in 0..10 {
        let rows = (60 * partner..60 * (partner + 1)).map(|row| (row.to_string(), partner, time(row, &mut random)));
        closed += total(rig.backlog(rows)?);
    }
    assert!(closed > 100, "{closed}");
    rig.0.end_input()?;
    assert_eq!((closed + total(rig.take()?), rig.0.counter("counts.late")), (600, Some(0)));
    Ok(())
}
