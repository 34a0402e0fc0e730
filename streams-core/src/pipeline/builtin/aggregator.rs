//! `jsonContentAggregator`. Only a message's fields are held, as the object that `raw` lists.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Number, Value};

use super::paths::Paths;
use super::{VERSION, setting};
use crate::broker::record_limit;
use crate::error::Result;
use crate::pipeline::message::Messages;
use crate::pipeline::{Registration, Site, Wiring};
use crate::record::Record;

/// No batch of numbers below this can add up to infinity.
const LARGEST_NUMBER: f64 = 1e300;
/// At most what a new entry adds to a document, besides its name.
const ENTRY_BYTES: usize = 24;

inventory::submit!(Registration {
    name: "jsonContentAggregator",
    version: VERSION,
    description: "Sums up each batch of JSON messages as {pid, typ, agr, raw}.",
    settings: &[
        setting("pipelineId", "Option<String>", None, "Becomes `pid`."),
        setting("documentType", "Option<String>", None, "Becomes `typ`."),
        setting("forwardRawData", "bool", Some("true"), "Lists each message's fields in `raw`."),
        setting("field.N.name", "String", None, "Its name in the result. N counts from 1."),
        setting("field.N.path", "String", None, "Names with dots between."),
        setting(
            "field.N.type",
            "Option<String>",
            None,
            "STRING counts each value; anything else gives min, max and sum."
        ),
    ],
    wiring: Wiring::Delayed(wire),
});

struct Field {
    name: String,
    is_text: bool,
}

fn wire(messages: Messages, site: &Site) -> Messages {
    let mut names = BTreeSet::new();
    let (paths, fields) = Paths::read(site, "name", |field| {
        let name = site.required(&format!("{field}.name"))?;
        if !names.insert(name.to_lowercase()) {
            site.refuse(&format!("{field}.name"), "an earlier field has that name");
        }
        let is_text = site.optional(&format!("{field}.type")).is_some_and(|it| it.eq_ignore_ascii_case("STRING"));
        Some(Field { name, is_text })
    });
    let (pid, typ) = (site.optional("pipelineId"), site.optional("documentType"));
    let keeps_raw = site.setting::<Option<bool>>("forwardRawData", None).flatten().unwrap_or(true);
    let (id, limit) = (site.id.to_owned(), record_limit(&site.graph.edit().settings));

    let rows = messages.stateless("fields", move |mut record, next, out| {
        let row = row(&record.value, &paths, &fields, limit / 8);
        record.value = row.map_err(|error| error.context(format_args!("in `{id}`")))?;
        next.push(record, out)
    });
    let results = site.hold(rows).stateless("aggregate", move |batch, next, out| {
        let mut rows = batch.value.iter().peekable();
        while rows.peek().is_some() {
            let mut document = Document { pid: pid.as_deref(), typ: typ.as_deref(), ..Document::default() };
            // A result that Kafka would refuse could never leave, so a large batch gives several.
            while let Some(row) = rows.next_if(|_| document.bytes < limit / 2) {
                document.add(row, keeps_raw)?;
            }
            next.push(Record::new(None, serde_json::to_vec(&document)?, batch.timestamp), out)?;
        }
        Ok(())
    });
    results.declare(site.id, |_| ());
    results
}

/// The fields that a message has, as a JSON object.
fn row(body: &[u8], paths: &Paths, fields: &[Field], most_bytes: usize) -> Result<Vec<u8>> {
    let (mut texts, mut row) = (vec![None; fields.len()], BTreeMap::new());
    if !body.is_empty() {
        paths.find(body, &mut |field, text| texts[field] = Some(text.to_owned()))?;
    }
    for (Field { name, is_text }, text) in fields.iter().zip(texts) {
        match text {
            Some(text) if *is_text => drop(row.insert(name, Value::String(text))),
            Some(text) if !text.trim().is_empty() => {
                row.insert(name, Value::Number(number(name, text.trim())?));
            }
            _ => {}
        }
    }
    let row = serde_json::to_vec(&row)?;
    if row.len() > most_bytes {
        return Err(format!("its fields take more than {most_bytes} bytes, an eighth of `max.request.size`").into());
    }
    Ok(row)
}

fn number(name: &str, text: &str) -> Result<Number> {
    let refusal = |what: &str| format!("the field `{name}` is {what}; for text, make its type STRING");
    let number = text.parse::<Number>().ok().filter(|it| Amount::of(it).float().abs() < LARGEST_NUMBER);
    let number = number.ok_or_else(|| refusal("not a number below 1e300"))?;
    // The parser rounds these to floats. It makes a float of -0 too, which loses nothing.
    if number.is_f64() && text != "-0" && !text.contains(['.', 'e', 'E']) {
        return Err(refusal("a whole number of more than 64 bits").into());
    }
    Ok(number)
}

#[derive(Default, Serialize)]
struct Document<'a> {
    pid: Option<&'a str>,
    typ: Option<&'a str>,
    agr: BTreeMap<String, BTreeMap<String, Amount>>,
    raw: Vec<&'a RawValue>,
    /// Roughly its size as JSON.
    #[serde(skip)]
    bytes: usize,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Cell {
    Text(String),
    Number(Number),
}

impl<'a> Document<'a> {
    fn add(&mut self, row: &'a [u8], keeps_raw: bool) -> Result<()> {
        let cells: BTreeMap<String, Cell> = serde_json::from_slice(row)?;
        if keeps_raw && !cells.is_empty() {
            self.raw.push(serde_json::from_slice(row)?);
            self.bytes += row.len() + 1;
        }
        for (name, cell) in cells {
            match cell {
                Cell::Text(text) if text.trim().is_empty() => {}
                Cell::Text(text) => self.fold(&name, &text.trim().to_lowercase(), Amount::Whole(1), Amount::plus)?,
                Cell::Number(number) => {
                    let amount = Amount::of(&number);
                    self.fold(&name, "min", amount, |a, b| if b.is_below(a) { b } else { a })?;
                    self.fold(&name, "max", amount, |a, b| if a.is_below(b) { b } else { a })?;
                    self.fold(&name, "sum", amount, Amount::plus)?;
                }
            }
        }
        Ok(())
    }

    fn fold(&mut self, field: &str, entry: &str, amount: Amount, combine: fn(Amount, Amount) -> Amount) -> Result<()> {
        let entries = self.agr.entry(field.to_lowercase()).or_default();
        match entries.get_mut(entry) {
            Some(total) => *total = combine(*total, amount),
            None => {
                self.bytes += serde_json::to_string(entry)?.len() + ENTRY_BYTES;
                entries.insert(entry.to_owned(), amount);
            }
        }
        Ok(())
    }
}

/// Whole numbers stay exact.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
enum Amount {
    Whole(i128),
    Float(f64),
}

impl Amount {
    fn of(number: &Number) -> Self {
        number.as_i128().map_or_else(|| Self::Float(number.as_f64().unwrap_or(f64::INFINITY)), Self::Whole)
    }

    fn float(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Float(float) => float,
        }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => Self::Whole(a + b),
            _ => Self::Float(self.float() + other.float()),
        }
    }

    fn is_below(self, other: Self) -> bool {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => a < b,
            _ => self.float() < other.float(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::number;

    #[test]
    fn a_whole_number_is_exact_or_refused() {
        for text in ["18446744073709551615", "-9223372036854775808"] {
            assert_eq!(number("n", text).unwrap().to_string(), text);
        }
        for text in ["-0", "1e30", "18446744073709551616.0"] {
            number("n", text).unwrap();
        }
        for text in ["18446744073709551616", "-9223372036854775809"] {
            let error = number("n", text).unwrap_err().to_string();
            assert!(error.contains("more than 64 bits"), "{error}");
        }
    }
}
