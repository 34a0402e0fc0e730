use super::*;

fn pair(left: Option<&i64>, right: Option<&i64>) -> (Option<i64>, Option<i64>) {
    (left.copied(), right.copied())
}

#[test]
fn an_unmatched_record_goes_out_only_after_its_window_and_grace() -> Result<()> {
    let window = JoinWindow::within(secs(3)).grace(secs(1));
    let mut rig =
        Rig::new(move |a, b| text(a.stream().left_join_within("j", b.stream(), window, |a, b| pair(Some(a), b))))?;
    assert_eq!(rig.a("k", 1, 0)?, NOTHING);
    assert_eq!(rig.b("k", 10, 2000)?, ["k (Some(1), Some(10))"]);
    assert_eq!(rig.a("k", 2, 10_000)?, NOTHING);
    rig.0.restart()?;
    assert_eq!(rig.b("k", 20, 14_000)?, NOTHING);
    assert_eq!(rig.b("k", 30, 14_001)?, ["k (Some(2), None)"]);
    // Having gone out alone, it never goes out in a pair too.
    assert_eq!(rig.b("k", 40, 12_000)?, NOTHING);
    assert_eq!(rig.a("k", 3, 5000)?, ["k (Some(3), None)"]);
    assert_eq!(["matches", "misses", "late"].map(|it| rig.0.counter(&format!("j.{it}"))), [1, 6, 1].map(Some));
    Ok(())
}

#[test]
fn a_window_can_reach_further_one_way() -> Result<()> {
    let window = JoinWindow::around(millis(0), millis(10)).grace(millis(100));
    let mut rig = Rig::new(move |a, b| text(a.stream().outer_join_within("j", b.stream(), window, pair)))?;
    [(1, 111), (2, 110), (3, 99), (4, 100)]
        .into_iter()
        .try_for_each(|(value, time)| rig.b("k", value, time).map(drop))?;
    assert_eq!(rig.a("k", 0, 100)?, ["k (Some(0), Some(4))", "k (Some(0), Some(2))"]);
    rig.0.end_input()?;
    assert_eq!(rig.take()?, ["k (None, Some(3))", "k (None, Some(1))"]);
    Ok(())
}

#[test]
fn a_stream_can_join_itself_and_a_key_can_have_many_records() -> Result<()> {
    let mut rig = Rig::new(|a, _| {
        let stream = a.stream();
        text(stream.clone().join_within("j", stream, JoinWindow::within(millis(20)).grace(secs(0)), |a, b| (*a, *b)))
    })?;
    let pairs = rig.backlog((0..200).map(|index| ("k", index, index / 2)))?;
    let all = (0..200_i64).flat_map(|a| (0..200).map(move |b| (a, b)));
    let expected = all.filter(|(a, b)| (a / 2 - b / 2_i64).abs() <= 20).map(|pair| format!("k {pair:?}"));
    assert_eq!(sorted(pairs), sorted(expected.collect()));
    Ok(())
}

#[test]
fn late_records_of_either_side_can_be_routed() -> Result<()> {
    let mut rig = Rig::new(|a, b| {
        let join = a.stream().within("j", b.stream(), JoinWindow::within(millis(10)).grace(millis(0)));
        labelled("late", text(join.late())).merge(text(join.inner(|a, b| (*a, *b))))
    })?;
    assert_eq!(rig.b("k", 1, 95)?, NOTHING);
    assert_eq!(rig.a("k", 2, 100)?, ["k (2, 1)"]);
    assert_eq!(rig.b("k", 3, 50)?, ["late k Right(3)"]);
    assert_eq!(rig.a("k", 4, 86)?, ["late k Left(4)", "k (4, 1)"]);
    assert_eq!(rig.0.counter("j.late"), Some(2));
    Ok(())
}

#[test]
fn large_records_and_those_after_them_are_matched_or_go_out_alone_across_a_restart() -> Result<()> {
    let window = JoinWindow::within(millis(10)).grace(secs(1));
    let mut rig = Rig::new(move |a, b| {
        let padded = a.stream().map_values(|length| "x".repeat(length as usize));
        text(padded.left_join_within("j", b.stream(), window, |a, b| (a.len(), b.copied())))
    })?;
    for (length, time) in [(1, 0), (2000, 1), (2, 2), (3000, 19), (3, 20)] {
        assert_eq!(rig.a("k", length, time)?, NOTHING);
    }
    rig.0.restart()?;
    assert_eq!(rig.b("k", 7, 30)?, ["k (3, Some(7))"]);
    assert_eq!(rig.b("k", 8, 29)?, ["k (3000, Some(8))", "k (3, Some(8))"]);
    rig.0.end_input()?;
    assert_eq!(rig.take()?, ["k (1, None)", "k (2000, None)", "k (2, None)"]);
    Ok(())
}
