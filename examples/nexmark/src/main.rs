//! Runs one of the queries as an application, or prints events for it.

use std::ffi::OsString;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::num::NonZero;
use std::time::SystemTime;

use clap::Parser;
use nexmark_queries::*;
use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

macro_rules! applications {
    ($($app:ident: $name:tt, $id:tt, $query:ident -> $result:ty;)*) => {
        $(
            #[topology(application_id = $id)]
            struct $app {
                #[topic("nexmark.events", value = Json, timestamp = time)]
                events: Input<(), Event>,
                #[topic("{application.id}.results")]
                results: Output<u64, $result>,
            }

            impl Topology for $app {
                fn build(self) -> Result<()> {
                    $query(self.events.stream()).to(self.results);
                    Ok(())
                }
            }
        )*

        const QUERIES: &[(&str, fn(Vec<OsString>) -> ExitCode)] = &[$(($name, $app::main_from)),*];
    };
}

applications! {
    Q0: "q0", "nexmark-q0", q0_pass_through -> Offer;
    Q1: "q1", "nexmark-q1", q1_in_euros -> Offer;
    Q2: "q2", "nexmark-q2", q2_selection -> Price;
    Q3: "q3", "nexmark-q3", q3_local_items -> LocalItem;
    Q5: "q5", "nexmark-q5", q5_hot_items -> HotItem;
    Q7: "q7", "nexmark-q7", q7_highest_bids -> Offer;
    Q8: "q8", "nexmark-q8", q8_new_sellers -> NewSeller;
    Q11: "q11", "nexmark-q11", q11_sessions -> Visit;
}

#[derive(Parser)]
#[command(after_help = "Or name a query, and then give any application's arguments: q0, q1, q2, q3, q5, q7, q8 or q11")]
enum Command {
    /// Prints events as lines of JSON. The last is dated about now
    Generate {
        count: u32,
        /// Events in each second of event time
        #[arg(long, default_value = "1000")]
        rate: NonZero<u32>,
    },
}

fn main() -> ExitCode {
    // The query's name stands in for the program's.
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    if let Some((_, main)) = QUERIES.iter().find(|(name, _)| arguments.first().is_some_and(|first| first == name)) {
        return main(arguments);
    }
    let Command::Generate { count, rate } = Command::parse();
    match print_events(count, rate.get()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("error: cannot print the events: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn print_events(count: u32, rate: u32) -> io::Result<()> {
    let start = (Timestamp::from(SystemTime::now()) - secs((count / rate).into())).max(Timestamp(0));
    let mut out = BufWriter::new(io::stdout().lock());
    for event in generate(start, rate as usize).take(count as usize) {
        serde_json::to_writer(&mut out, &event)?;
        out.write_all(b"\n")?;
    }
    out.flush()
}
