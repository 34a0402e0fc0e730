use super::*;

/// Words of different partitions can come in any order, so they are sorted; each word's counts keep theirs.
fn counts_after(driver: &mut TestDriver<App>, line: &str) -> Result<Vec<String>> {
    driver.send(App::LINES, None, line)?;
    let mut counts = driver.take(App::COUNTS)?;
    counts.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(counts.iter().map(|(word, count)| format!("{word} {count}")).collect())
}

#[test]
fn every_word_gives_an_update_and_keeps_its_case() -> Result<()> {
    let mut driver = TestDriver::new()?;
    assert_eq!(counts_after(&mut driver, "Hello World Hello")?, ["Hello 1", "Hello 2", "World 1"]);
    assert_eq!(counts_after(&mut driver, "hello")?, ["hello 1"]);
    Ok(())
}

#[test]
fn extra_spaces_are_not_words() -> Result<()> {
    assert_eq!(counts_after(&mut TestDriver::new()?, " yo  yo yo ")?, ["yo 1", "yo 2", "yo 3"]);
    Ok(())
}

#[test]
fn counts_survive_a_restart() -> Result<()> {
    let mut driver = TestDriver::new()?;
    counts_after(&mut driver, "hello world hello")?;
    counts_after(&mut driver, "world world")?;
    driver.restart()?;
    assert_eq!(counts_after(&mut driver, "world world")?, ["world 4", "world 5"]);
    assert_eq!(driver.get::<Counts>("world")?, Some(5));
    Ok(())
}
