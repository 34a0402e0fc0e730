//! The error that user code returns, and the one that the host program receives.

use std::fmt;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// What processors, mappers and codecs return.
///
/// It is not a [`std::error::Error`], so that `?` accepts every error type, boxed errors and strings.
pub struct Error(Box<Report>);

struct Report {
    cause: Cause,
    /// Innermost first.
    contexts: Vec<String>,
    transient: bool,
    awaited: bool,
}

/// The default parameter keeps `Result<T, E>` usable under a glob import.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An outage, not a bad record: the record leaves no trace, and is tried again with back-off.
    /// It is never dead-lettered.
    #[cold]
    pub fn transient(cause: impl Into<Self>) -> Self {
        let mut error = cause.into();
        error.0.transient = true;
        error
    }

    pub(crate) fn from_panic(payload: Box<dyn std::any::Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        format!("panicked: {}", text.unwrap_or("no message")).into()
    }

    /// Transient, and nothing is wrong: an answer is on its way. So it is neither logged nor counted.
    pub(crate) fn awaited(what: &str) -> Self {
        let mut error = Self::transient(what);
        error.0.awaited = true;
        error
    }

    pub(crate) fn is_awaited(&self) -> bool {
        self.0.awaited
    }

    pub(crate) fn is_transient(&self) -> bool {
        self.0.transient
    }

    /// Says what was being done. The text is printed before the cause.
    #[cold]
    #[must_use]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.contexts.push(context.to_string());
        self
    }
}

impl<E: Into<Cause>> From<E> for Error {
    #[cold]
    fn from(cause: E) -> Self {
        Self(Box::new(Report { cause: cause.into(), contexts: Vec::new(), transient: false, awaited: false }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for context in self.0.contexts.iter().rev() {
            write!(f, "{context}: ")?;
        }
        let mut shown = self.0.cause.to_string();
        f.write_str(&shown)?;
        for source in std::iter::successors(self.0.cause.source(), |cause| cause.source()) {
            let text = source.to_string();
            // Many errors print their source as well as returning it.
            if !shown.contains(&text) {
                write!(f, ": {text}")?;
            }
            shown = text;
        }
        Ok(())
    }
}

/// Prints like `Display`, since this is what a failing test or `main` shows.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why an application could not start or has stopped, or why a query has no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StreamsError {
    /// The application has failed, and processes nothing more.
    #[error("{0}")]
    Failed(Error),
    /// Another instance has a partition that the query needs.
    #[error("the partition is on {owner}{}", String::from_iter(standbys.iter().map(|it| format!("; a standby is on {it}"))))]
    NotLocal {
        /// Its active owner: the shard or the instance, and its HTTP address if it has one.
        owner: String,
        /// Those that have standbys, named in the same way.
        standbys: Vec<String>,
    },
    /// A partition that the query needs is starting, moving or restoring. Ask again soon.
    #[error("the partition is starting, moving or restoring; ask again soon")]
    Restoring,
    /// The query cannot be answered as it was put.
    #[error("{0}")]
    Query(Error),
}

impl From<Error> for StreamsError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
