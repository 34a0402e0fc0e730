//! Reads one topic as a stream and as a table.

use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[topology(application_id = "ex1")]
struct App {
    #[topic("ex1-input")]
    input: Input<i64, Option<String>>,
    #[topic("ex1-stream-output")]
    stream_output: Output<i64, Option<String>>,
    #[topic("ex1-table-output")]
    table_output: Output<i64, Option<String>>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.input.stream().to(self.stream_output);
        self.input.table().to_stream().to(self.table_output);
        Ok(())
    }
}

fn main() -> ExitCode {
    App::main()
}

#[test]
fn both_outputs_get_every_update() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    let records = [(1, Some("test")), (2, Some("test")), (3, Some("test")), (1, Some("test-update")), (2, None)];
    let records = records.map(|(key, value)| (key, value.map(String::from)));
    records.iter().try_for_each(|(key, value)| driver.send(App::INPUT, *key, value.clone()))?;
    assert_eq!(driver.take(App::STREAM_OUTPUT)?, records);
    assert_eq!(driver.take(App::TABLE_OUTPUT)?, records);
    Ok(())
}
