//! Results must not depend on which partitions records happen to share.

use streams_core::prelude::*;

#[topology(application_id = "placement")]
struct App {
    #[topic("a")]
    a: Input<String, i64>,
    #[topic("b")]
    b: Input<String, i64>,
    #[topic("counts")]
    counts: Output<String, i64>,
    #[topic("left")]
    left: Input<Option<String>, i64>,
    #[topic("right")]
    right: Input<Option<String>, Option<i64>>,
    #[topic("windowed")]
    windowed: Output<Option<String>, String>,
    #[topic("looked-up")]
    looked_up: Output<Option<String>, String>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.a.stream().merge(self.b.stream()).group_by_key().count("counts").updates().to(self.counts);
        let (right, window) =
            (self.right.stream().flat_map_values(|it| it), JoinWindow::within(secs(9)).grace(secs(0)));
        self.left.stream().left_join_within("near", right, window, |a, b| format!("{a} {b:?}")).to(self.windowed);
        self.left.stream().left_join("latest", &self.right.table(), |a, b| format!("{a} {b:?}")).to(self.looked_up);
        Ok(())
    }
}

#[test]
fn counts_after_a_merge_stay_in_the_task_of_their_key() -> Result<()> {
    let (mut driver, keys) = (TestDriver::<App>::new()?, ["a", "b", "c", "d", "e", "f"]);
    driver.batch(|driver| keys.into_iter().try_for_each(|key| driver.send(App::A, key, 0)))?;
    driver.take(App::COUNTS)?;
    keys.into_iter().try_for_each(|key| driver.send(App::B, key, 0))?;
    assert_eq!(driver.take(App::COUNTS)?, keys.map(|key| (key.to_owned(), 2)));
    Ok(())
}

#[test]
fn null_keys_match_nothing() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    (0..3).try_for_each(|_| driver.send(App::RIGHT, None, 7))?;
    driver.send(App::LEFT, None, 1)?;
    assert_eq!(driver.take(App::WINDOWED)?, [(None, "1 None".into())]);
    assert_eq!(driver.take(App::LOOKED_UP)?, [(None, "1 None".into())]);
    Ok(())
}
