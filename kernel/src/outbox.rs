//! What waits for the modules. It is posted only into room that they have acknowledged.

use std::collections::VecDeque;

use orbi_proc::{
    Audience, Closure, Display, MAILBOX_SIZE, MAX_UNRELIABLE, Module, Net, Post, Priority, Quality, Route,
    Term,
};

use crate::clock::Time;
use crate::limits::{NET_BACKLOG, TERM_BACKLOG};
use crate::wire::{self, HEADER};

/// A reliable payload is closed at this size, so that its receiver can start on it.
const PAYLOAD: usize = 8 << 10;

/// Posts in flight to the terminal or the display. With few, what comes meanwhile is merged.
const IN_FLIGHT: usize = 2;

/// What one line or payload costs beside its bytes.
const OVERHEAD: usize = 32;

enum Say {
    Print(String),
    Value(String),
    Notice(String),
    Error(String),
    Ready,
    Completions(u64, usize, Vec<String>),
}

#[derive(Default)]
pub(crate) struct Outbox {
    /// By `Module`.
    unacknowledged: [usize; 4],
    sayings: Vec<Say>,
    said_bytes: usize,
    dropped_lines: usize,
    /// Payloads that more messages may join, and those that are closed.
    open: Vec<(Audience, Quality, Vec<u8>)>,
    sealed: VecDeque<(Audience, Quality, Vec<u8>)>,
    net_bytes: usize,
    wants_report: bool,
    picture: Option<Closure<dyn Display>>,
}

impl Outbox {
    fn say(&mut self, text: String, as_what: fn(String) -> Say) {
        if self.said_bytes > TERM_BACKLOG[1] {
            self.dropped_lines += 1;
            return;
        }
        self.said_bytes += text.len() + OVERHEAD;
        self.sayings.push(as_what(text));
    }

    /// True if the printer should be held back.
    pub(crate) fn print(&mut self, line: String) -> bool {
        self.say(line, Say::Print);
        self.said_bytes > TERM_BACKLOG[0]
    }

    pub(crate) fn value(&mut self, text: String) {
        self.say(text, Say::Value);
    }

    pub(crate) fn notice(&mut self, text: String) {
        self.say(text, Say::Notice);
    }

    pub(crate) fn error(&mut self, rendered: String) {
        self.say(rendered, Say::Error);
    }

    pub(crate) fn ready(&mut self) {
        self.sayings.push(Say::Ready);
    }

    pub(crate) fn completions(&mut self, ticket: u64, start: usize, words: Vec<String>) {
        self.sayings.push(Say::Completions(ticket, start, words));
    }

    pub(crate) fn ask_report(&mut self) {
        self.wants_report = true;
    }

    /// Adds an encoded message to a payload. False if it is too large to go unreliably.
    pub(crate) fn send(&mut self, to: Audience, quality: Quality, message: &[u8], now: Time) -> bool {
        let room = if quality == Quality::Ordered { PAYLOAD } else { MAX_UNRELIABLE };
        if quality == Quality::Unreliable && HEADER + message.len() > room {
            return false;
        }
        if quality == Quality::Unreliable && self.is_net_congested() {
            return true;
        }
        let mut at = self.open.iter().position(|open| open.0 == to && open.1 == quality);
        // What one peer is told follows what all were told before, and precedes what they are told after.
        let is_out_of_turn = |at: usize| {
            quality == Quality::Ordered
                && self.open[at + 1..]
                    .iter()
                    .any(|it| it.1 == quality && (to == Audience::World || it.0 == Audience::World))
        };
        if let Some(full) =
            at.take_if(|at| self.open[*at].2.len() + message.len() > room || is_out_of_turn(*at))
        {
            match quality {
                Quality::Ordered => self.seal(now),
                _ => self.sealed.push_back(self.open.remove(full)),
            }
        }
        let at = at.unwrap_or_else(|| {
            self.open.push((to, quality, wire::header(now).collect()));
            self.net_bytes += HEADER;
            self.open.len() - 1
        });
        self.open[at].2.extend(message);
        self.net_bytes += message.len();
        true
    }

    pub(crate) fn seal(&mut self, now: Time) {
        for (to, quality, mut payload) in self.open.drain(..) {
            payload.splice(..HEADER, wire::header(now));
            self.sealed.push_back((to, quality, payload));
        }
    }

    pub(crate) fn net_backlog(&self) -> usize {
        self.net_bytes
    }

    pub(crate) fn is_net_congested(&self) -> bool {
        self.net_bytes > NET_BACKLOG[0]
    }

    pub(crate) fn is_congested(&self) -> bool {
        self.is_net_congested() || self.said_bytes > TERM_BACKLOG[0]
    }

    pub(crate) fn can_draw(&self) -> bool {
        self.picture.is_none() && self.unacknowledged[Module::Display as usize] < IN_FLIGHT
    }

    pub(crate) fn draw(&mut self, picture: Closure<dyn Display>) {
        self.picture = Some(picture);
    }

    pub(crate) fn acknowledge(&mut self, module: Module, count: usize) {
        let unacknowledged = &mut self.unacknowledged[module as usize];
        *unacknowledged = unacknowledged.saturating_sub(count);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sayings.is_empty() && self.open.is_empty() && self.sealed.is_empty() && self.picture.is_none()
    }

    pub(crate) fn poll(&mut self) -> Option<Post> {
        let [term, net, ..] = self.unacknowledged;
        let (module, post) = if net < MAILBOX_SIZE && (!self.sealed.is_empty() || self.wants_report) {
            (Module::Net, Post::Net(self.transmission()))
        } else if term < IN_FLIGHT && !self.sayings.is_empty() {
            (Module::Term, Post::Term(self.speech()))
        } else {
            (Module::Display, Post::Display(self.picture.take()?))
        };
        self.unacknowledged[module as usize] += 1;
        Some(post)
    }

    fn transmission(&mut self) -> Closure<dyn Net> {
        let mut size = 0;
        let fits = |payload: &&(_, _, Vec<u8>)| {
            size += payload.2.len();
            size - payload.2.len() < 8 * PAYLOAD
        };
        let count = self.sealed.iter().take_while(fits).count();
        let payloads: Vec<_> = self.sealed.drain(..count).collect();
        self.net_bytes -= payloads.iter().map(|payload| payload.2.len()).sum::<usize>();
        let report = std::mem::take(&mut self.wants_report);
        Box::new(move |net| {
            payloads.into_iter().for_each(|(to, quality, payload)| {
                net.send(Route { to, quality, priority: Priority::Normal }, payload)
            });
            if report {
                net.report();
            }
        })
    }

    fn speech(&mut self) -> Closure<dyn Term> {
        let (sayings, dropped) = (std::mem::take(&mut self.sayings), std::mem::take(&mut self.dropped_lines));
        self.said_bytes = 0;
        Box::new(move |term| {
            for saying in sayings {
                match saying {
                    Say::Print(line) => term.print(&line),
                    Say::Value(text) => term.value(&text),
                    Say::Notice(text) => term.notice(&text),
                    Say::Error(rendered) => term.error(&rendered),
                    Say::Ready => term.ready(),
                    Say::Completions(ticket, start, words) => term.completions(ticket, start, words),
                }
            }
            if dropped > 0 {
                term.notice(&format!(
                    "{dropped} lines of output were dropped, because nothing was reading them"
                ));
            }
        })
    }
}
