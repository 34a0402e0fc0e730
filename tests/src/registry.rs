//! A real schema registry of a test's own.

use crate::{Launch, Process, wait_until};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tools/registry/registry");

/// It starts empty, and is killed when dropped.
pub struct PrivateRegistry {
    /// Where Confluent's interface is.
    pub url: String,
    /// To freeze, for example.
    pub process: Process,
}

impl PrivateRegistry {
    /// Starts one, and waits until it can store schemas.
    pub fn start() -> Self {
        let mut process = Launch::new(SCRIPT, &["serve", "0"]).start();
        wait_until("the registry", || {
            assert!(process.is_running(), "the registry has stopped; tools/test installs it");
            process.log().contains("Using In Memory")
        });
        Self { url: format!("{}/apis/ccompat/v6", process.logged_after("Listening on: ").trim()), process }
    }

    /// A Python script's command line, with Confluent's serializers at hand.
    pub fn python(arguments: &[&str]) -> Launch {
        Launch::new(SCRIPT, &["python"]).with(arguments)
    }
}
