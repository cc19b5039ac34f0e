//! Why a command ends with a non-zero status.

use std::fmt::Display;
use std::io::{self, Write};

/// Messages that are ready for standard error. There are none where the reason has been shown already.
#[derive(Debug, Default)]
pub struct Failure(pub Vec<String>);

impl Failure {
    pub fn new(reason: impl Display) -> Self {
        Self(vec![format!("error: {}", orbi_term::printable(&reason.to_string()))])
    }

    /// The system refused something that every peer needs, such as a thread.
    pub fn to_start(error: impl Display) -> Self {
        Self::new(format!("cannot start: {error}"))
    }

    /// A reader that has seen enough, as `head` has, is no failure.
    pub fn of_output(error: io::Error) -> Result<(), Self> {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Ok(()),
            _ => Err(Self::new(format!("cannot write to standard output: {error}"))),
        }
    }

    /// No failure hides another.
    pub fn of_all(outcomes: impl IntoIterator<Item = Result<(), Self>>) -> Result<(), Self> {
        let failures = outcomes.into_iter().filter_map(Result::err);
        failures.reduce(|all, next| Self([all.0, next.0].concat())).map_or(Ok(()), Err)
    }

    pub fn report(&self) {
        for message in &self.0 {
            let _ = writeln!(io::stderr(), "{}", message.trim_end_matches('\n'));
        }
    }
}
