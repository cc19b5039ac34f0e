//! What waits for the modules. It is posted only into room that they have acknowledged.

use std::collections::VecDeque;

use goal_lang::OrderedMap;
use goal_low::{Datum, PeerId};
use orbi_proc::{
    Assets, Closure, Display, Key, MAILBOX_SIZE, MAX_UNRELIABLE, Module, Net, Post, Priority, Quality,
    Recorder, Route, Term,
};

use crate::clock::Time;
use crate::limits::{MAX_REPLIES, NET_BACKLOG, TERM_BACKLOG};
use crate::terminal::Desk;
use crate::wire::{self, HEADER};

/// A reliable payload is closed at this size, so that its receiver can start on it.
const PAYLOAD: usize = 8 << 10;

/// Posts in flight to the terminal or the display. With few, what comes meanwhile is merged.
const IN_FLIGHT: usize = 2;

/// What one line or payload costs beside its bytes.
const OVERHEAD: usize = 32;

/// Lines that may wait for the window's console, and the bytes of one. The oldest give way, so that a window never
/// holds back a task.
const WINDOW_LINES: usize = 1000;
const WINDOW_LINE: usize = 12_000;

type Cue = (&'static str, Vec<Datum>);

/// What waits for the window. It is posted once one has opened, and the kernel does not stay for it.
#[derive(Default)]
pub(crate) struct ForWindow {
    pub(crate) is_expected: bool,
    pub(crate) is_open: bool,
    lines: VecDeque<Cue>,
    /// The latest of each name, which is never dropped.
    news: Vec<Cue>,
}

impl ForWindow {
    /// `is_answer`: the window's own line led to it.
    fn line(&mut self, kind: &'static str, text: &str, is_answer: bool) {
        if self.is_expected {
            self.lines.drain(..(self.lines.len() + 1).saturating_sub(WINDOW_LINES));
            let text = Datum::Text(text[..text.floor_char_boundary(WINDOW_LINE)].into());
            self.lines.push_back((kind, vec![text, Datum::Bool(is_answer)]));
        }
    }

    pub(crate) fn tell(&mut self, name: &'static str, args: Vec<Datum>) {
        self.news.retain(|old| old.0 != name);
        self.news.push((name, args));
    }

    fn post(&mut self) -> Option<Closure<dyn Display>> {
        if !self.is_open || self.lines.is_empty() && self.news.is_empty() {
            return None;
        }
        let cues: Vec<_> = self.lines.drain(..).chain(self.news.drain(..)).collect();
        Some(Box::new(move |display| cues.iter().for_each(|(name, args)| display.cue(name, args))))
    }
}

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
    unacknowledged: [usize; 6],
    sayings: Vec<Say>,
    said_bytes: usize,
    dropped_lines: usize,
    /// Payloads that more messages may join. By `Priority`: those that are closed, and the bytes of both.
    open: Vec<(Route, Vec<u8>)>,
    sealed: [VecDeque<(Route, Vec<u8>)>; 3],
    net_bytes: [usize; 3],
    batches: VecDeque<Vec<(Key, Option<Vec<u8>>)>>,
    wants_report: bool,
    /// The members whose messages the network is to keep back, or to let through again.
    withheld: OrderedMap<PeerId, bool>,
    filings: VecDeque<Closure<dyn Assets>>,
    recordings: VecDeque<Closure<dyn Recorder>>,
    picture: Option<Closure<dyn Display>>,
    pub(crate) window: ForWindow,
    pub(crate) agents_error: Option<String>,
    replies: Vec<Datum>,
}

impl Outbox {
    /// To one desk, or with none, to all.
    fn say(&mut self, desk: Option<Desk>, text: String, kind: &'static str, as_what: fn(String) -> Say) {
        let desk = desk.filter(|&desk| desk != Desk::Agent);
        if desk != Some(Desk::Terminal) {
            self.window.line(kind, &text, desk.is_some());
        }
        if desk.is_some_and(|desk| desk != Desk::Terminal) {
            return;
        } else if self.said_bytes > TERM_BACKLOG[1] {
            self.dropped_lines += 1;
            return;
        }
        self.said_bytes += text.len() + OVERHEAD;
        self.sayings.push(as_what(text));
    }

    /// True if the printer should be held back.
    pub(crate) fn print(&mut self, desk: Option<Desk>, line: String) -> bool {
        self.say(desk, line, "print", Say::Print);
        desk != Some(Desk::Console) && self.said_bytes > TERM_BACKLOG[0]
    }

    pub(crate) fn value(&mut self, desk: Desk, text: String) {
        self.say(Some(desk), text, "value", Say::Value);
    }

    pub(crate) fn notice(&mut self, text: String) {
        self.notice_at(None, text);
    }

    pub(crate) fn notice_at(&mut self, desk: Option<Desk>, text: String) {
        self.say(desk, text, "notice", Say::Notice);
    }

    pub(crate) fn error(&mut self, rendered: String) {
        self.error_at(None, rendered);
    }

    pub(crate) fn error_at(&mut self, desk: Option<Desk>, rendered: String) {
        match desk {
            Some(Desk::Inspector) => self.window.tell("misfit", vec![Datum::Text(rendered)]),
            Some(Desk::Agent) => _ = self.agents_error.get_or_insert(rendered),
            _ => self.say(desk, rendered, "error", Say::Error),
        }
    }

    pub(crate) fn ready(&mut self, desk: Desk) {
        match desk {
            Desk::Terminal => self.sayings.push(Say::Ready),
            Desk::Console => self.window.tell("ready", Vec::new()),
            Desk::Inspector | Desk::Agent => {}
        }
    }

    pub(crate) fn completions(&mut self, ticket: u64, start: usize, words: Vec<String>) {
        self.sayings.push(Say::Completions(ticket, start, words));
    }

    /// For a program that stands in the display's place. False if too many wait.
    pub(crate) fn reply(&mut self, message: Datum) -> bool {
        let has_room = self.replies.len() < MAX_REPLIES;
        self.replies.extend(has_room.then_some(message));
        has_room
    }

    pub(crate) fn ask_report(&mut self) {
        self.wants_report = true;
    }

    pub(crate) fn withhold(&mut self, peer: PeerId, is_withheld: bool) {
        self.withheld.insert(peer, is_withheld);
    }

    /// Adds an encoded message to a payload. False if it is too large for its quality.
    pub(crate) fn send(&mut self, route: Route, message: &[u8], now: Time) -> bool {
        let is_small = matches!(route.quality, Quality::Unreliable | Quality::Latest(_));
        let (room, lane) = (if is_small { MAX_UNRELIABLE } else { PAYLOAD }, route.priority as usize);
        if is_small && HEADER + message.len() > room {
            return false;
        } else if route.quality == Quality::Unreliable && self.net_bytes[lane] > NET_BACKLOG[0] {
            return true;
        }
        // Ordered messages keep their order whoever they are for, so one such payload is open at a time.
        let is_rival = |open: &Route| {
            (open.quality, open.priority) == (route.quality, route.priority)
                && (route.quality == Quality::Ordered || open.to == route.to)
        };
        let mut at = self.open.iter().rposition(|open| is_rival(&open.0));
        if let Some(last) =
            at.take_if(|&mut at| self.open[at].0 != route || self.open[at].1.len() + message.len() > room)
        {
            let payload = self.open.remove(last);
            self.sealed[lane].push_back(payload);
        }
        let at = at.unwrap_or_else(|| {
            self.open.push((route.clone(), wire::header(now).collect()));
            self.net_bytes[lane] += HEADER;
            self.open.len() - 1
        });
        let payload = &mut self.open[at].1;
        if matches!(route.quality, Quality::Latest(_)) {
            self.net_bytes[lane] -= payload.drain(HEADER..).len();
        }
        payload.extend(message);
        self.net_bytes[lane] += message.len();
        true
    }

    pub(crate) fn seal(&mut self, now: Time) {
        // A glimpse builds on the commits before it.
        self.open.sort_by_key(|(route, _)| route.quality != Quality::Ordered);
        for (route, mut payload) in self.open.drain(..) {
            payload.splice(..HEADER, wire::header(now));
            self.sealed[route.priority as usize].push_back((route, payload));
        }
    }

    pub(crate) fn backlog(&self, priority: Priority) -> usize {
        self.net_bytes[priority as usize]
    }

    /// Whether frames' states must wait.
    pub(crate) fn is_net_congested(&self) -> bool {
        self.backlog(Priority::Normal) > NET_BACKLOG[0]
    }

    /// Whether no more may be added at another peer's wish.
    pub(crate) fn is_overflowing(&self) -> bool {
        self.backlog(Priority::Normal) > NET_BACKLOG[1] / 2
    }

    pub(crate) fn is_congested(&self) -> bool {
        self.net_bytes.iter().any(|&bytes| bytes > NET_BACKLOG[0]) || self.said_bytes > TERM_BACKLOG[0]
    }

    pub(crate) fn is_storing(&self) -> bool {
        !self.batches.is_empty() || self.unacknowledged[Module::Store as usize] > 0
    }

    pub(crate) fn store(&mut self, batch: Vec<(Key, Option<Vec<u8>>)>) {
        self.batches.push_back(batch);
    }

    pub(crate) fn can_file(&self) -> bool {
        self.filings.is_empty()
    }

    pub(crate) fn file(&mut self, job: Closure<dyn Assets>) {
        self.filings.push_back(job);
    }

    pub(crate) fn can_record(&self) -> bool {
        self.recordings.is_empty()
    }

    pub(crate) fn record(&mut self, post: Closure<dyn Recorder>) {
        self.recordings.push_back(post);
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
        self.sayings.is_empty()
            && self.net_bytes == [0; 3]
            && self.picture.is_none()
            && self.batches.is_empty()
            && self.filings.is_empty()
            && self.recordings.is_empty()
    }

    pub(crate) fn poll(&mut self) -> Option<Post> {
        let [term, net, .., assets, recorder] = self.unacknowledged;
        // The mailbox keeps its order, so the less urgent leave room in it.
        let lane = (0..3).rev().find(|&lane| {
            !self.sealed[lane].is_empty() && net < [IN_FLIGHT, MAILBOX_SIZE / 2, MAILBOX_SIZE][lane]
        });
        let (module, post) =
            if lane.is_some() || (self.wants_report || !self.withheld.is_empty()) && net < MAILBOX_SIZE {
                (Module::Net, Post::Net(self.transmission(lane)))
            } else if term < IN_FLIGHT && !self.sayings.is_empty() {
                (Module::Term, Post::Term(self.speech()))
            } else if let Some(batch) = self.batches.pop_front() {
                (Module::Store, Post::Store(Box::new(move |store| store.write(batch))))
            } else if let Some(job) = self.filings.pop_front_if(|_| assets < MAILBOX_SIZE) {
                (Module::Assets, Post::Assets(job))
            } else if let Some(post) = self.recordings.pop_front_if(|_| recorder < MAILBOX_SIZE) {
                (Module::Recorder, Post::Recorder(post))
            } else if !self.replies.is_empty() && self.can_draw() {
                let replies = std::mem::take(&mut self.replies);
                (Module::Display, Post::Display(Box::new(move |display| display.cue("replies", &replies))))
            } else {
                let has_room = self.can_draw();
                let post = self.picture.take().or_else(|| has_room.then(|| self.window.post())?);
                (Module::Display, Post::Display(post?))
            };
        self.unacknowledged[module as usize] += 1;
        Some(post)
    }

    fn transmission(&mut self, lane: Option<usize>) -> Closure<dyn Net> {
        let (mut payloads, mut size) = (Vec::new(), 0);
        while let Some((lane, payload)) =
            lane.and_then(|lane| Some((lane, self.sealed[lane].pop_front_if(|_| size < 8 * PAYLOAD)?)))
        {
            size += payload.1.len();
            self.net_bytes[lane] -= payload.1.len();
            payloads.push(payload);
        }
        let (report, withheld) = (std::mem::take(&mut self.wants_report), std::mem::take(&mut self.withheld));
        Box::new(move |net| {
            withheld.into_iter().for_each(|(peer, is_withheld)| net.withhold(peer, is_withheld));
            payloads.into_iter().for_each(|(route, payload)| net.send(route, payload));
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
