//! The history in words. Each line is printed as it happens, so a panic or a hang loses none.

use std::cell::Cell;
use std::fmt::Arguments;
use std::io::Write;
use std::rc::Rc;
use std::time::Duration;

/// Where the text starts, after the time, the peer and the kind.
const MARGIN: usize = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    #[default]
    Silent,
    /// What is typed and shown, and every fault.
    Actions,
    /// Each payload and each write to disk too.
    Traffic,
}

impl Detail {
    pub(crate) fn from_environment() -> Self {
        match std::env::var("ORBI_TRACE").as_deref() {
            Ok("1") => Self::Actions,
            Ok("2") => Self::Traffic,
            _ => Self::Silent,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Trace {
    detail: Detail,
    now: Rc<Cell<Duration>>,
    peer: Rc<str>,
}

impl Trace {
    pub(crate) fn new(detail: Detail) -> Self {
        Self { detail, ..Self::default() }
    }

    pub(crate) fn of(&self, peer: &str) -> Self {
        Self { peer: peer.into(), ..self.clone() }
    }

    pub(crate) fn set_time(&self, now: Duration) {
        self.now.set(now);
    }

    pub(crate) fn note(&self, kind: &str, text: Arguments) {
        if self.detail >= Detail::Actions {
            let text = text.to_string().trim_end().replace('\n', &format!("\n{:MARGIN$}", ""));
            let (time, peer) = (self.now.get().as_secs_f64(), &self.peer);
            // The reader may have had enough, as `head` does.
            _ = writeln!(std::io::stdout(), "{time:9.4} {peer:5} {kind:7} {text}");
        }
    }

    pub(crate) fn note_traffic(&self, kind: &str, text: Arguments) {
        if self.detail >= Detail::Traffic {
            self.note(kind, text);
        }
    }
}
