//! Joins each doctor with their clinic, while both change.

use streams_core::prelude::*;

#[message(json)]
#[derive(Clone)]
#[serde(rename_all = "camelCase")]
struct Doctor {
    id: i64,
    clinic_id: i64,
    speciality_code: String,
}

#[message(json)]
#[derive(Clone)]
struct Clinic {
    id: i64,
    name: String,
}

#[topology(application_id = "fk-join")]
pub struct App {
    #[topic("{application.id}.in")]
    doctors: Input<i64, Option<Doctor>>,
    #[topic("{application.id}.side")]
    clinics: Input<i64, Option<Clinic>>,
    #[topic("{application.id}.out")]
    postings: Output<i64, Option<String>>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let describe =
            |doctor: &Doctor, clinic: &Clinic| format!("{}-{}-{}", doctor.id, doctor.speciality_code, clinic.name);
        let postings =
            self.doctors.table().join_on("clinic", &self.clinics.table(), |doctor| doctor.clinic_id, describe);
        postings.to_stream().to(self.postings);
        Ok(())
    }
}
