//! A headless peer that a program drives, by requests to the prelude's `control.goal`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use goal_low::{Datum, FrameId};
use orbi_proc::{Asset, Display, Input, Outlet, Request, Term};

use crate::threads::Thread;
use crate::{Failure, Kingdom, Outfit, Peer, PeerFlags, join, spawn_module};

pub enum Event {
    /// Its kingdom has had its first turn, or it has met the world.
    Ready,
    Print(String),
    Notice(String),
    Error(String),
    /// A request's outcome, or a change that it watches, by its ticket.
    Reply(u32, Result<Datum, String>),
    Ended,
}

pub struct Agent {
    peer: Peer,
    outlet: Outlet,
    last_ticket: AtomicU32,
    threads: [Thread<()>; 2],
}

#[derive(Clone)]
struct Listener(Arc<dyn Fn(Event) + Send + Sync>);

impl Agent {
    /// `hear` is called from other threads. While it waits, the peer holds back what would add to its output.
    pub fn start(
        kingdoms: Vec<Kingdom>,
        flags: &PeerFlags,
        color: bool,
        hear: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Self, Failure> {
        let (peer, term, display) = Peer::start(kingdoms, flags, Outfit { color, ..Outfit::default() })?;
        let (outlet, mut listener) = (display.outlet(), Listener(Arc::new(hear)));
        let mut other = listener.clone();
        let speech = spawn_module("term", move || {
            while term.serve(&mut other) {}
            Ok(())
        })?;
        let replies = spawn_module("replies", move || {
            while display.serve(&mut listener) {}
            listener.0(Event::Ended);
            Ok(())
        })?;
        Ok(Self { peer, outlet, last_ticket: AtomicU32::new(0), threads: [speech, replies] })
    }

    pub fn name(&self) -> &str {
        &self.peer.name
    }

    pub fn ticket(&self) -> u32 {
        self.last_ticket.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn request(&self, ticket: u32, verb: &str, name: &str, args: Vec<Datum>) {
        let args = vec![
            Datum::Number(ticket.into()),
            Datum::Text(verb.into()),
            Datum::Text(name.into()),
            Datum::List(args),
        ];
        self.outlet.send(Input::Window(Request::Call { function: "_request", args }));
    }

    pub fn quit(&self) {
        self.outlet.send(Input::Quit);
    }

    /// Waits for its end.
    pub fn finish(self) -> Result<(), Failure> {
        Failure::of_all([self.peer.finish()].into_iter().chain(self.threads.map(join)))
    }
}

impl Term for Listener {
    fn print(&mut self, line: &str) {
        self.0(Event::Print(line.into()));
    }

    fn value(&mut self, _: &str) {}

    fn notice(&mut self, text: &str) {
        self.0(Event::Notice(text.into()));
    }

    fn error(&mut self, rendered: &str) {
        self.0(Event::Error(rendered.into()));
    }

    fn ready(&mut self) {
        self.0(Event::Ready);
    }

    fn completions(&mut self, _: u64, _: usize, _: Vec<String>) {}
}

impl Display for Listener {
    fn show(&mut self, _: FrameId, _: Vec<(Arc<str>, Datum)>) {}

    fn hide(&mut self, _: FrameId) {}

    fn inhabit(&mut self, _: FrameId) {}

    fn cue(&mut self, _: &str, replies: &[Datum]) {
        for reply in replies {
            let Datum::List(parts) = reply else { continue };
            match &parts[..] {
                [Datum::Number(ticket), Datum::Text(fault), _] => {
                    self.0(Event::Reply(*ticket as u32, Err(fault.clone())))
                }
                [Datum::Number(ticket), _, value] => self.0(Event::Reply(*ticket as u32, Ok(value.clone()))),
                _ => {}
            }
        }
    }

    fn asset(&mut self, _: &str, _: Asset) {}
}
