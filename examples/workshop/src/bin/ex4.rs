//! Joins each clinic with its doctor, by foreign key.

use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[message(json)]
#[derive(Clone)]
#[serde(rename_all = "camelCase")]
struct Doctor {
    id: i64,
    speciality_code: String,
}

#[message(json)]
#[derive(Clone)]
#[serde(rename_all = "camelCase")]
struct Clinic {
    id: i64,
    doctor_id: Option<i64>,
}

#[topology(application_id = "ex4")]
struct App {
    #[topic("ex4-doctors")]
    doctors: Input<i64, Option<Doctor>>,
    #[topic("ex4-clinics")]
    clinics: Input<i64, Option<Clinic>>,
    #[topic("ex4-output")]
    output: Output<i64, String>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.clinics
            .table()
            .join_on("clinic-doctor", &self.doctors.table(), |clinic| clinic.doctor_id, describe)
            // Clinics share their doctor's key, so a delete would seem to remove them all.
            .updates()
            .map(|_, (doctor, description)| (doctor, description))
            .to(self.output);
        Ok(())
    }
}

fn describe(clinic: &Clinic, doctor: &Doctor) -> (i64, String) {
    (doctor.id, format!("{}-{}-{}", doctor.id, doctor.speciality_code, clinic.id))
}

fn main() -> ExitCode {
    App::main()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn doctor(driver: &mut TestDriver<App>, id: i64, code: &str) -> Result<()> {
        driver.send(App::DOCTORS, id, Doctor { id, speciality_code: code.into() })
    }

    fn clinic(driver: &mut TestDriver<App>, id: i64, doctor: i64) -> Result<()> {
        driver.send(App::CLINICS, id, Clinic { id, doctor_id: Some(doctor) })
    }

    fn sorted(driver: &mut TestDriver<App>) -> Result<Vec<(i64, String)>> {
        let mut results = driver.take(App::OUTPUT)?;
        results.sort();
        Ok(results)
    }

    #[test]
    fn either_side_may_arrive_first() -> Result<()> {
        for mut order in [[1, 10, 11], [10, 1, 11], [11, 10, 1]].map(IntoIterator::into_iter) {
            let mut driver = TestDriver::<App>::new()?;
            order
                .try_for_each(|id| if id == 1 { doctor(&mut driver, 1, "CRD") } else { clinic(&mut driver, id, 1) })?;
            assert_eq!(sorted(&mut driver)?, [(1, "1-CRD-10".into()), (1, "1-CRD-11".into())]);
        }
        Ok(())
    }

    #[test]
    fn a_changed_doctor_emits_each_clinic_again_and_deletes_emit_nothing() -> Result<()> {
        let mut driver = TestDriver::<App>::new()?;
        [10, 11, 12].into_iter().try_for_each(|id| clinic(&mut driver, id, 2))?;
        assert_eq!(sorted(&mut driver)?, []);
        doctor(&mut driver, 2, "CRD")?;
        assert_eq!(sorted(&mut driver)?.len(), 3);
        driver.send(App::CLINICS, 12, None)?;
        doctor(&mut driver, 2, "ENT")?;
        driver.send(App::DOCTORS, 2, None)?;
        assert_eq!(sorted(&mut driver)?, [(2, "2-ENT-10".into()), (2, "2-ENT-11".into())]);
        Ok(())
    }
}
