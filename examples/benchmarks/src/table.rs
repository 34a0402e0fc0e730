//! Prints the measures, and flags what grows faster than its job.

use std::time::Duration;

use streams_core::prelude::*;

use crate::meter::Measure;
use crate::suite::{GROWTH, Row};

/// How much dearer a record may be in the larger run. Caches alone explain some of it.
const TOLERANCE: f64 = 2.0;
/// Less than these is noise.
const LEAST_CPU: Duration = millis(20);
const LEAST_MEMORY: u64 = 4 << 20;

pub struct Table {
    flagged: Vec<String>,
    failures: usize,
}

impl Table {
    pub fn start() -> Self {
        let figures = ["n", "µs at n", "at 10n", "ratio", "MiB at n", "at 10n", "ratio", "results"];
        println!("{}", line(["case", "way", "input"].map(String::from), figures.map(String::from)));
        Self { flagged: Vec::new(), failures: 0 }
    }

    pub fn add(&mut self, row: &Row, measures: Result<[Measure; 2]>) {
        let [smaller, larger] = match measures {
            Ok(measures) => measures,
            Err(error) => {
                self.failures += 1;
                return println!("{} failed: {error}", row.words().join(" "));
            }
        };
        let Growth { cpu, memory, flags } = Growth::of(smaller, larger);
        let mebibytes = |measure: Measure| measure.memory as f64 / f64::from(1 << 20);
        let figures = [
            smaller.units.to_string(),
            format!("{:.2}", microseconds(smaller)),
            format!("{:.2}", microseconds(larger)),
            format!("{cpu:.2}"),
            format!("{:.1}", mebibytes(smaller)),
            format!("{:.1}", mebibytes(larger)),
            format!("{memory:.2}"),
            larger.results.to_string(),
        ];
        let text = line(row.words(), figures) + &flags;
        println!("{text}");
        self.flagged.extend((!flags.is_empty()).then_some(text));
    }

    pub fn finish(self) -> Result<()> {
        println!("\nRows that grow faster than their job: {}", self.flagged.len());
        self.flagged.iter().for_each(|text| println!("{text}"));
        if self.failures == 0 { Ok(()) } else { Err(format!("{} rows failed", self.failures).into()) }
    }
}

/// The cost of one record in the larger run, over that in the smaller.
struct Growth {
    cpu: f64,
    memory: f64,
    flags: String,
}

impl Growth {
    fn of(smaller: Measure, larger: Measure) -> Self {
        let cpu = microseconds(larger) / microseconds(smaller);
        let memory = larger.memory as f64 / smaller.memory.max(LEAST_MEMORY) as f64 / GROWTH as f64;
        let flags = [(cpu > TOLERANCE && larger.cpu > LEAST_CPU, "  CPU!"), (memory > TOLERANCE, "  MEMORY!")];
        Self { cpu, memory, flags: flags.iter().filter(|(is_raised, _)| *is_raised).map(|(_, flag)| *flag).collect() }
    }
}

fn microseconds(measure: Measure) -> f64 {
    measure.cpu.as_secs_f64() * 1e6 / measure.units as f64
}

fn line([case, way, input]: [String; 3], figures: [String; 8]) -> String {
    format!("{case:24}{way:8}{input:6}{}", figures.map(|figure| format!("{figure:>10}")).concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_outgrows_its_job_is_flagged() {
        let smaller = Measure { units: 100, results: 0, cpu: millis(10), memory: 8 << 20 };
        let flags = |cpu, memory| Growth::of(smaller, Measure { units: 1000, cpu, memory, ..smaller }).flags;
        assert_eq!(flags(millis(120), 90 << 20), "");
        assert_eq!(flags(millis(1000), 90 << 20), "  CPU!");
        assert_eq!(flags(millis(120), 800 << 20), "  MEMORY!");
    }
}
