//! `jsonContentFilter`.

use regex::Regex;

use super::paths::Paths;
use super::{VERSION, setting};
use crate::pipeline::message::Messages;
use crate::pipeline::{Registration, Site, Wiring};
use crate::record::Record;
use crate::topology::edge;

inventory::submit!(Registration {
    name: "jsonContentFilter",
    version: VERSION,
    description: "Passes the JSON messages whose fields all match.",
    settings: &[
        setting("field.N.path", "String", None, "Names with dots between. N counts from 1."),
        setting("field.N.expression", "String", None, "A regular expression for the whole trimmed text."),
        setting("field.N.type", "Option<String>", None, "Unneeded."),
    ],
    wiring: Wiring::Direct(wire),
});

fn wire(messages: Messages, site: &Site) -> Messages {
    let (paths, expressions) =
        Paths::read(site, "expression", |field| expression(site, &format!("{field}.expression")));
    let passed: Messages = messages.child("filter");
    passed.declare(site.id, |_| ());
    let (outlet, id) = (passed.outlet.clone(), site.id.to_owned());
    messages.outlet.attach(move |task| {
        // A clone of an expression has its own scratch space, so threads do not contend for it.
        let (mut next, paths, expressions, id) = (outlet.build(task)?, paths.clone(), expressions.clone(), id.clone());
        let if_absent = Vec::from_iter(expressions.iter().map(|expression| expression.is_match("")));
        let mut matches = if_absent.clone();
        Ok(edge(move |record: Record<_, Vec<u8>>, out| {
            if record.value.is_empty() {
                return Ok(());
            }
            matches.copy_from_slice(&if_absent);
            paths
                .find(&record.value, &mut |field, text| matches[field] = expressions[field].is_match(text.trim()))
                .map_err(|error| error.context(format_args!("in `{id}`")))?;
            if matches.contains(&false) { Ok(()) } else { next.push(record, out) }
        }))
    });
    passed
}

fn expression(site: &Site, name: &str) -> Option<Regex> {
    let text: String = site.required(name).and_then(|_| site.setting(name, None))?;
    // On its own first, or a stray bracket could pair with the one added here.
    let whole = Regex::new(&text).and_then(|_| Regex::new(&format!(r"\A(?:{text})\z")));
    let explain = |error: &regex::Error| {
        // The lines before the last quote the expression.
        let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        site.refuse(name, format_args!("expected a regular expression: {cause}"));
    };
    whole.inspect_err(explain).ok()
}
