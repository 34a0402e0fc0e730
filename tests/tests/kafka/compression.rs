//! Each compression codec, from Java's producer and to Java's consumer.

use streams_tests::{Scenario, java_program, succeed};

#[test]
fn every_codec_is_read_from_java_and_written_for_it() {
    let mut java = java_program("Compression");
    java.arg(Scenario::shared().bootstrap);
    let _running = ["gzip", "snappy", "lz4", "zstd"].map(|codec| {
        let scenario = Scenario::shared();
        scenario.create(&["in", "out"], 1);
        java.args([codec, &scenario.id]);
        (scenario.app("copy", "disk").set("compression.type", codec).start(), scenario)
    });
    let report = succeed(&mut java);
    let percentages = report.lines().map(|line| line.split_once(' ').unwrap().1.parse::<u32>().unwrap());
    assert_eq!(percentages.filter(|percentage| (1..40).contains(percentage)).count(), 8, "{report}");
}
