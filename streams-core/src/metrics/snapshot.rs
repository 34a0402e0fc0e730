//! All metrics at one moment, and their text for Prometheus.

use std::collections::BTreeMap;
use std::fmt;

use super::{Series, SeriesId};

/// One line of Prometheus's text.
#[derive(serde::Serialize)]
pub(crate) struct Sample {
    pub name: String,
    pub labels: BTreeMap<&'static str, String>,
    pub value: f64,
}

struct Section {
    help: &'static str,
    kind: &'static str,
    samples: Vec<Sample>,
}

#[derive(Default)]
pub(crate) struct Snapshot(BTreeMap<&'static str, Section>);

impl Snapshot {
    pub(super) fn add_gauge(&mut self, id: &SeriesId, value: f64) {
        self.add(id, "gauge", "", value);
    }

    pub(super) fn add_series(&mut self, id: &SeriesId, series: &Series) {
        match series {
            Series::Counter(counter) => drop(self.add(id, "counter", "", counter.get() as f64)),
            Series::Stopwatch(stopwatch) => drop(self.add(id, "counter", "", stopwatch.seconds())),
            Series::Histogram(histogram) => {
                let mut total = 0.0;
                for (bound, count) in histogram.buckets() {
                    total = count as f64;
                    let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".into() };
                    self.add(id, "histogram", "_bucket", total).labels.insert("le", bound);
                }
                self.add(id, "histogram", "_sum", histogram.seconds());
                self.add(id, "histogram", "_count", total);
            }
        }
    }

    fn add(&mut self, id: &SeriesId, kind: &'static str, suffix: &str, value: f64) -> &mut Sample {
        let section = self.0.entry(id.name).or_insert(Section { help: id.help, kind, samples: Vec::new() });
        let labels = id.labels.iter().cloned().collect();
        section.samples.push_mut(Sample { name: format!("{}{suffix}", id.name), labels, value })
    }

    /// Adds another application's metrics, with a label that tells them apart.
    pub fn absorb(&mut self, other: Self, label: &'static str, text: &str) {
        for (name, Section { help, kind, mut samples }) in other.0 {
            samples.iter_mut().for_each(|sample| drop(sample.labels.insert(label, text.to_owned())));
            self.0.entry(name).or_insert(Section { help, kind, samples: Vec::new() }).samples.extend(samples);
        }
    }

    pub fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.0.values().flat_map(|section| &section.samples)
    }

    /// The sum of the samples that have this name and these labels, if there are any.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let has =
            |sample: &Sample, (label, value): (&str, &str)| sample.labels.get(label).is_some_and(|it| it == value);
        let chosen = self.samples().filter(|it| it.name == name && labels.iter().all(|&label| has(it, label)));
        chosen.map(|sample| sample.value).reduce(|a, b| a + b)
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, Section { help, kind, samples }) in &self.0 {
            writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}")?;
            for Sample { name, labels, value } in samples {
                f.write_str(name)?;
                for (index, (label, text)) in labels.iter().enumerate() {
                    let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
                    write!(f, "{}{label}=\"{text}\"", if index == 0 { '{' } else { ',' })?;
                }
                writeln!(f, "{} {value}", if labels.is_empty() { "" } else { "}" })?;
            }
        }
        Ok(())
    }
}
