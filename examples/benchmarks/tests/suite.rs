//! The suite at a tiny scale. Its figures mean nothing there, so only its results are looked at.

use std::process::Command;

use streams_tests::succeed;

/// Each row's words, and its number of results.
fn rows(arguments: &[&str]) -> Vec<(String, usize)> {
    let table = succeed(Command::new(env!("CARGO_BIN_EXE_benchmarks")).args(arguments));
    let lines = table.lines().skip(1).take_while(|line| !line.is_empty());
    let cells = lines.map(|line| line.split_whitespace().collect::<Vec<_>>());
    cells.map(|cells| (cells[..3].join(" "), cells[10].parse().unwrap())).collect()
}

#[test]
fn every_case_gives_results() {
    let rows =
        [rows(&["batch", "small", "--scale=0.02"]), rows(&["query/", "driver", "small", "--scale=0.01"])].concat();
    assert!(rows.len() > 50 && rows.iter().all(|(_, results)| *results > 0), "{rows:?}");
}

#[test]
fn each_way_in_gives_the_same_results() {
    let bootstrap = std::env::var("KAFKA_BOOTSTRAP").expect("set KAFKA_BOOTSTRAP, or run tools/test");
    let rows =
        rows(&["stream/repartition,query/range,pipeline/copy", "large", "--scale=0.01", "--bootstrap", &bootstrap]);
    let expected = [
        ("stream/repartition batch large", 40),
        ("stream/repartition driver large", 40),
        ("stream/repartition local large", 40),
        ("query/range driver large", rows[3].1),
        ("pipeline/copy local large", 40),
        ("stream/repartition kafka large", 40),
        ("query/range kafka large", rows[3].1),
        ("query/range http large", rows[3].1),
        ("pipeline/copy kafka large", 40),
    ];
    assert_eq!(rows, expected.map(|(words, results)| (words.to_owned(), results)));
    assert!(rows[3].1 > 0);
}
