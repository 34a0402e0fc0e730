//! The applications under test, in one binary since linking is slow. Usage: `apps NAME [ARGUMENT]...`

mod calls;
mod copy;
mod counts;
mod customers;
mod evolving;
mod heir;
mod invoices;
mod joins;
mod kinds;
mod latest;
mod ledger;
mod notes;
mod pairs;
mod schemas;
mod tally;
mod tokens;
mod typed;
mod visits;

use streams_core::prelude::*;
// Links the crate, whose components nothing names.
use streams_test_components as _;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match arguments.first().and_then(|name| name.to_str()) {
        Some("calls") => calls::App::main_from(arguments),
        Some("copy") => copy::App::main_from(arguments),
        Some("counts") => counts::App::main_from(arguments),
        Some("kinds") => kinds::App::main_from(arguments),
        Some("evolving") => evolving::App::main_from(arguments),
        Some("heir") => heir::App::main_from(arguments),
        Some("heir-weights") => heir::Weighted::main_from(arguments),
        Some("heir-words") => heir::Words::main_from(arguments),
        Some("customers") => customers::App::main_from(arguments),
        Some("invoices") => invoices::App::main_from(arguments),
        Some("schemas") => schemas::App::main_from(arguments),
        Some("latest") => latest::App::main_from(arguments),
        Some("notes") => notes::App::main_from(arguments),
        Some("joins") => joins::App::main_from(arguments),
        Some("pairs") => pairs::App::main_from(arguments),
        Some("pipelines") => Pipelines::main_from(arguments),
        Some("ledger") => ledger::App::main_from(arguments),
        Some("tally") => tally::App::main_from(arguments),
        Some("tokens") => tokens::App::main_from(arguments),
        Some("typed") => typed::App::main_from(arguments),
        Some("visits") => visits::App::main_from(arguments),
        other => panic!("no application is named {other:?}"),
    }
}
