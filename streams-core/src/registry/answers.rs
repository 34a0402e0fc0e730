//! A cache whose misses are fetched in the background.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::api::Failure;
use crate::error::{Error, Result};

/// How long "there is none" is believed, from when it is first used. The id could be given out at any time.
const ABSENCE: Duration = Duration::from_secs(1);

pub(super) struct Answers<K, V>(Arc<Mutex<HashMap<K, Slot<V>>>>);

enum Slot<V> {
    /// With why the last request failed.
    Asked(Option<String>),
    Failed(String),
    Known(V),
    Absent {
        used: Option<Instant>,
    },
}

impl<K, V> Default for Answers<K, V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Clone + Eq + Hash + Send + 'static, V: Clone + Send + 'static> Answers<K, V> {
    /// Every error is transient. There is one request for a key at a time.
    pub fn get(
        &self,
        key: K,
        fetch: impl FnOnce() -> Result<Option<V>, Failure> + Send + 'static,
    ) -> Result<Option<V>> {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        slots.retain(|_, slot| !matches!(slot, Slot::Absent { used: Some(used) } if used.elapsed() > ABSENCE));
        let failure = match slots.get_mut(&key) {
            Some(Slot::Known(value)) => return Ok(Some(value.clone())),
            Some(Slot::Absent { used }) => {
                used.get_or_insert_with(Instant::now);
                return Ok(None);
            }
            Some(Slot::Asked(failure)) => return Err(waiting(failure.clone())),
            Some(Slot::Failed(failure)) => Some(failure.clone()),
            None => None,
        };
        let (shared, asked) = (self.0.clone(), key.clone());
        let request = move || {
            let slot = match fetch() {
                Ok(value) => value.map_or(Slot::Absent { used: None }, Slot::Known),
                Err(failure) => Slot::Failed(failure.to_string()),
            };
            shared.lock().unwrap_or_else(PoisonError::into_inner).insert(asked, slot);
        };
        std::thread::Builder::new().name("registry".into()).spawn(request).map_err(Error::transient)?;
        slots.insert(key, Slot::Asked(failure.clone()));
        Err(waiting(failure))
    }
}

fn waiting(failure: Option<String>) -> Error {
    failure.map_or_else(|| Error::awaited("the Schema Registry has yet to answer"), Error::transient)
}
