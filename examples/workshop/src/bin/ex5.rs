//! Lists the prescriptions for each disease, while their doctor and their disease exist.
//!
//! Its inputs are a database's tables as Kafka Connect writes them, with or without its envelope.

use std::collections::BTreeSet;

use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Every topic's key, and all that matters here of a doctor or a disease.
#[message(connect)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Id {
    id: i64,
}

/// Sorts by its id.
#[message(connect)]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Prescription {
    id: i64,
    doctorid: i64,
    diseaseid: i64,
    medicinename: String,
}

#[message(json)]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "camelCase")]
struct Treatment {
    doctor_id: i64,
    medicine_name: String,
}

#[topology(application_id = "ex5")]
struct App {
    #[topic("ex5-doctors")]
    doctors: Input<Id, Option<Id>>,
    #[topic("ex5-diseases")]
    diseases: Input<Id, Option<Id>>,
    #[topic("ex5-prescriptions")]
    prescriptions: Input<Id, Option<Prescription>>,
    #[topic("ex5-output", value = Json)]
    output: Output<i64, Option<Vec<Treatment>>>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let keep = |prescription: &Prescription, _: &Id| prescription.clone();
        self.prescriptions
            .table()
            .join_on("doctor", &self.doctors.table(), |prescription| Id { id: prescription.doctorid }, keep)
            .join_on("disease", &self.diseases.table(), |prescription| Id { id: prescription.diseaseid }, keep)
            .group_by(|_, prescription| prescription.diseaseid)
            .aggregate("by-disease", BTreeSet::new, |all, new| _ = all.insert(new), |all, old| _ = all.remove(&old))
            .filter(|_, all| !all.is_empty())
            .map_values(treatments)
            .to_stream()
            .to(self.output);
        Ok(())
    }
}

/// Of equal treatments, only the first stays.
fn treatments(prescriptions: BTreeSet<Prescription>) -> Vec<Treatment> {
    let mut seen = BTreeSet::new();
    let all = prescriptions.into_iter().map(|it| Treatment { doctor_id: it.doctorid, medicine_name: it.medicinename });
    all.filter(|treatment| seen.insert(treatment.clone())).collect()
}

fn main() -> ExitCode {
    App::main()
}

#[cfg(test)]
mod tests {
    use super::*;

    type Driver = TestDriver<App>;

    fn prescribe(driver: &mut Driver, id: i64, doctorid: i64, medicine: &str) -> Result<()> {
        driver.send(
            App::PRESCRIPTIONS,
            Id { id },
            Prescription { id, doctorid, diseaseid: 7, medicinename: medicine.into() },
        )
    }

    /// The last list for disease 7, as doctors and medicines.
    fn last(driver: &mut Driver) -> Result<Option<String>> {
        let (disease, list) = driver.take(App::OUTPUT)?.pop().ok_or("nothing was written")?;
        assert_eq!(disease, 7);
        Ok(list.map(|list| list.iter().map(|it| format!("{}{}", it.doctor_id, it.medicine_name)).collect()))
    }

    /// The five records of a start, from the one at `first` round to the one before it.
    fn started(first: usize) -> Result<Driver> {
        let steps: [fn(&mut Driver) -> Result<()>; 5] = [
            |driver| driver.send(App::DOCTORS, Id { id: 1 }, Id { id: 1 }),
            |driver| {
                let key = br#"{"schema":{"type":"struct"},"payload":{"id":2}}"#;
                let row = br#"{"schema":{"type":"struct"},"payload":{"id":2,"name":"Who"}}"#;
                driver.send_bytes(App::DOCTORS, Some(key), Some(row))
            },
            |driver| driver.send(App::DISEASES, Id { id: 7 }, Id { id: 7 }),
            |driver| prescribe(driver, 11, 2, "B"),
            |driver| prescribe(driver, 10, 1, "C"),
        ];
        let mut driver = Driver::new()?;
        steps.iter().cycle().skip(first).take(steps.len()).try_for_each(|step| step(&mut driver))?;
        Ok(driver)
    }

    #[test]
    fn the_order_of_arrival_does_not_matter() -> Result<()> {
        for first in 0..5 {
            assert_eq!(last(&mut started(first)?)?.as_deref(), Some("1C2B"));
        }
        Ok(())
    }

    #[test]
    fn changes_and_deletes_update_the_list() -> Result<()> {
        let mut driver = started(0)?;
        prescribe(&mut driver, 11, 2, "A")?;
        prescribe(&mut driver, 12, 1, "C")?;
        assert_eq!(last(&mut driver)?.as_deref(), Some("1C2A"));
        driver.send(App::PRESCRIPTIONS, Id { id: 10 }, None)?;
        assert_eq!(last(&mut driver)?.as_deref(), Some("2A1C"));
        driver.restart()?;
        driver.send(App::DOCTORS, Id { id: 2 }, None)?;
        assert_eq!(last(&mut driver)?.as_deref(), Some("1C"));
        driver.send(App::DISEASES, Id { id: 7 }, None)?;
        assert_eq!(last(&mut driver)?, None);
        Ok(())
    }
}
