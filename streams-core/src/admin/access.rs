//! The ACLs that an application needs, as arguments of `kafka-acls.sh`.

use super::Inventory;
use super::inventory::Purpose::{Changelog, Control, Ledger, Repartition};
use super::inventory::Usage;
use crate::config::{Guarantee, Settings};

/// Read and Write imply Describe.
pub(crate) fn access_rules(inventory: &Inventory, settings: &Settings) -> String {
    let id = &*settings.application_id;
    let users = |wanted: fn(&Usage) -> bool| {
        Vec::from_iter(inventory.users.iter().filter(|(_, usage)| wanted(usage)).map(|(name, _)| &**name))
    };
    let internal = inventory.names_for(&[Repartition, Changelog, Control, Ledger]);
    let mut to_run = vec![
        rule(&["Read"], "topic", &users(|usage| usage.is_read())),
        rule(&["Write"], "topic", &users(|usage| usage.written || usage.fed)),
        rule(&["Read", "Write"], "topic", &internal),
        // Processed records are purged.
        rule(&["Delete"], "topic", &inventory.names_for(&[Repartition])),
        rule(&["DescribeConfigs"], "topic", &inventory.names_for(&[Changelog])),
        rule(&["Read"], "group", &[id]),
    ];
    let by_pattern = |pattern| Some(format!("--operation Read --topic NAME, for each NAME that matches {pattern}"));
    to_run.extend(inventory.patterns.iter().map(by_pattern));
    if settings.guarantee == Guarantee::ExactlyOnce {
        let writers = rule(&["Write"], "transactional-id", &[&format!("{id}-")]);
        to_run.push(writers.map(|rule| rule + " --resource-pattern-type prefixed"));
    }
    let to_create = vec![rule(&["Create"], "topic", &internal)];
    let to_reset =
        vec![rule(&["Delete"], "topic", &inventory.names_for(&[Changelog, Ledger])), rule(&["Delete"], "group", &[id])];
    let sections = [
        ("ACLs to run. Each line completes `kafka-acls.sh --add --allow-principal User:NAME`", to_run),
        ("Further ACLs to create the internal topics", to_create),
        ("Further ACLs to reset", to_reset),
    ];
    let section = |(title, rules): (&str, Vec<Option<String>>)| {
        format!("\n{title}\n{}", String::from_iter(rules.into_iter().flatten().map(|rule| format!("  {rule}\n"))))
    };
    sections.map(section).concat()
}

fn rule(operations: &[&str], kind: &str, names: &[&str]) -> Option<String> {
    let operations = operations.iter().map(|operation| format!("--operation {operation}"));
    let words: Vec<_> = operations.chain(names.iter().map(|name| format!("--{kind} {name}"))).collect();
    (!names.is_empty()).then(|| words.join(" "))
}
