//! `orbi._native`: a peer on threads of its own. Requests go in, and events come out; `orbi/_peer.py` does the rest.

mod values;

use std::alloc::System;
use std::ffi::OsString;
use std::sync::RwLock;

use clap::{Args, Command, FromArgMatches};
use crossbeam_channel::{Receiver, bounded};
use orbi_meter::Metered;
use orbi_peer::{Agent, Event, Failure, PeerFlags};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: Metered<System> = Metered(System);

/// Events that may wait for Python before the peer holds back.
const EVENTS: usize = 1024;

#[pyclass(frozen)]
struct Session {
    agent: RwLock<Option<Agent>>,
    events: Receiver<Event>,
}

fn raise(failure: Failure) -> PyErr {
    PyRuntimeError::new_err(failure.0.join("\n"))
}

#[pymethods]
impl Session {
    /// With the flags of `orbi join`.
    #[new]
    fn new(python: Python, arguments: Vec<OsString>) -> PyResult<Self> {
        let matches = PeerFlags::augment_args(Command::new("orbi").no_binary_name(true))
            .try_get_matches_from(arguments);
        let flags = matches.and_then(|it| PeerFlags::from_arg_matches(&it));
        let flags = flags.map_err(|error| {
            PyValueError::new_err(error.to_string().lines().next().unwrap_or_default().to_owned())
        })?;
        let (tell, events) = bounded(EVENTS);
        let agent =
            python.detach(|| Agent::start(Vec::new(), &flags, false, move |event| _ = tell.send(event)));
        Ok(Self { agent: RwLock::new(Some(agent.map_err(raise)?)), events })
    }

    fn request(
        &self,
        python: Python,
        ticket: u32,
        verb: &str,
        name: &str,
        args: Vec<Bound<PyAny>>,
    ) -> PyResult<()> {
        let args = args.iter().map(values::to_goal).collect::<PyResult<_>>()?;
        python.detach(|| {
            self.agent.read().unwrap().as_ref().map(|agent| agent.request(ticket, verb, name, args))
        });
        Ok(())
    }

    /// Waits for a kind, a ticket and a value. `frame` makes Python's frames of their identities.
    fn next_event(&self, python: Python, frame: &Bound<PyAny>) -> PyResult<(&'static str, u32, Py<PyAny>)> {
        let (kind, ticket, text) = match python.detach(|| self.events.recv()).unwrap_or(Event::Ended) {
            Event::Reply(ticket, Ok(value)) => {
                return Ok(("value", ticket, values::to_python(&value, frame, false)?));
            }
            Event::Reply(ticket, Err(text)) => ("fault", ticket, text),
            Event::Ready => ("ready", 0, String::new()),
            Event::Print(text) => ("print", 0, text),
            Event::Notice(text) => ("notice", 0, text),
            Event::Error(text) => ("error", 0, text),
            Event::Ended => ("ended", 0, String::new()),
        };
        Ok((kind, ticket, text.into_py_any(python)?))
    }

    /// Somebody must go on taking events meanwhile.
    fn close(&self, python: Python) -> PyResult<()> {
        let finish = || self.agent.write().unwrap().take().inspect(Agent::quit).map_or(Ok(()), Agent::finish);
        python.detach(finish).map_err(raise)
    }
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Session>()?;
    module.add_class::<values::Code>()
}
