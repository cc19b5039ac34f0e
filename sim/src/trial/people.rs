//! The people of a trial: their processes, what they type, and what they are shown.

use std::collections::BTreeMap;
use std::mem::take;

use super::plan::WIDE_VIEW;
use super::{Count, Feature, Trial, Verdict, require};
use crate::Launch;

/// Seconds within which a line that does not wait must end: a few frames of the display.
const PROMPT: f64 = 0.05;

/// Seconds from a start to the first prompt, which waits up to 2 s for a world to arrive.
const STARTING: f64 = 3.0;

/// Seconds that quitting may take. A slow clock may stretch them a little.
const QUITTING: f64 = 2.01;

/// Seconds for a new process, or a mended link, to meet everybody on a good network.
pub(super) const MEETING: f64 = 1.0;

/// How often output is read, and so how exact its times are.
pub(super) const GLANCE: f64 = 0.05;

/// Real clocks are within 100 ppm. This is twenty times worse.
const MAX_DRIFT: f64 = 0.002;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Starting { since: f64 },
    Up,
    Quitting { since: f64 },
    Down,
}

pub(super) struct Person {
    pub(super) name: String,
    pub(super) state: State,
    /// Where the avatar stands in the world, and how far it sees.
    pub(super) place: [f64; 3],
    pub(super) radius: f64,
    /// When each earlier process ended.
    pub(super) ends: Vec<f64>,
    pub(super) process: Process,
}

/// What a restart forgets.
#[derive(Default)]
pub(super) struct Process {
    /// From when on it has surely met everybody, unless there is a cut.
    pub(super) met: f64,
    /// When it was first seen to hold each till. It can name those from then on.
    pub(super) known: BTreeMap<usize, f64>,
    /// The last reading of its clock.
    pub(super) time: f64,
    answer: Option<String>,
}

pub(super) fn name_of(peer: usize) -> String {
    let names = ["ann", "bob", "cat", "dan", "eve", "fay", "gus", "hal"];
    names.get(peer).map_or_else(|| format!("p{peer}"), |&name| name.into())
}

impl Trial {
    /// Adds the next person, and starts their process.
    pub(super) fn admit(&mut self) -> usize {
        let (peer, place) = (self.people.len(), self.some_place());
        let radius = if self.plan.has(Feature::Far) { self.some_radius() } else { WIDE_VIEW };
        let (name, process) = (name_of(peer), Process::default());
        self.people.push(Person { name, state: State::Down, place, radius, ends: Vec::new(), process });
        self.start(peer);
        peer
    }

    pub(super) fn start(&mut self, peer: usize) {
        let kingdom = self.plan.kingdoms.get(peer);
        let mut launch = Launch {
            source: kingdom.map(|kingdom| kingdom.source.as_str()),
            at: kingdom.and_then(|kingdom| kingdom.at),
            ..Launch::default()
        };
        let skew = (MAX_DRIFT * (2.0 * self.chance.f64() - 1.0), self.chance.i64(-100_000..100_000));
        if self.plan.has(Feature::Skew) {
            (launch.drift, launch.wrong_date) = skew;
        }
        let (now, person) = (self.sim.now(), &mut self.people[peer]);
        if person.ends.is_empty() {
            self.sim.launch(&person.name, launch);
        } else {
            self.tally.add(Count::Kilobytes, self.sim[peer].traffic.sent / 1000);
            self.sim.relaunch(peer, launch);
        }
        person.state = State::Starting { since: now };
        person.process = Process { met: now + MEETING + self.plan.slack(), ..Process::default() };
        self.count(Count::Starts);
    }

    pub(super) fn crash(&mut self, peer: usize) {
        self.sim[peer].crash();
        self.end(peer, State::Down);
        self.count(Count::Crashes);
    }

    pub(super) fn quit(&mut self, peer: usize) {
        self.sim[peer].quit();
        self.end(peer, State::Quitting { since: self.now() });
        self.count(Count::Quits);
    }

    fn end(&mut self, peer: usize, state: State) {
        self.disturb();
        self.people[peer].state = state;
        self.people[peer].ends.push(self.sim.now());
        self.claims.forget(peer);
        self.radios.forget(peer);
    }

    pub(super) fn name(&self, peer: usize) -> &str {
        &self.people[peer].name
    }

    /// Whether any process has crashed or quit since then.
    pub(super) fn has_any_ended(&self, since: f64) -> bool {
        self.people.iter().any(|person| person.ends.last().is_some_and(|&end| end >= since))
    }

    pub(super) fn those(&self, test: impl Fn(State) -> bool) -> Vec<usize> {
        (0..self.people.len()).filter(|&peer| test(self.people[peer].state)).collect()
    }

    /// Those who can type now.
    pub(super) fn active(&self) -> Vec<usize> {
        let mut up = self.those(|state| state == State::Up);
        up.retain(|&peer| !self.sim[peer].is_paused());
        up
    }

    /// Types a line that does not wait, and gives its value.
    pub(super) fn ask(&mut self, peer: usize, line: &str) -> Verdict<String> {
        self.count(Count::Lines);
        let value = self.sim.enter_within(peer, line, PROMPT);
        require!(
            self,
            NeverFrozen,
            value.is_some(),
            "{} had no answer in {PROMPT} s to: {line}",
            self.name(peer)
        );
        self.listen(peer)?;
        Ok(value.unwrap_or_default())
    }

    /// The whole text of a value, which the prompt would cut short.
    pub(super) fn read(&mut self, peer: usize, expression: &str) -> Verdict<String> {
        self.ask(peer, &format!("print(\"=\", {expression})"))?;
        let answer = self.people[peer].process.answer.take();
        require!(
            self,
            NeverFrozen,
            answer.is_some(),
            "{} printed nothing for: {expression}",
            self.name(peer)
        );
        Ok(answer.unwrap_or_default())
    }

    /// Lets time pass, with nobody at work.
    pub(super) fn pass(&mut self, seconds: f64) -> Verdict {
        let steps = (seconds / GLANCE).ceil().max(1.0);
        for _ in 0..steps as usize {
            self.sim.run(seconds.max(0.0) / steps);
            for peer in 0..self.people.len() {
                self.listen(peer)?;
                self.attend(peer)?;
            }
        }
        Ok(())
    }

    /// Lets time pass until no process is starting, quitting or paused.
    pub(super) fn await_prompts(&mut self) -> Verdict {
        while self.active().len() + self.those(|state| state == State::Down).len() < self.people.len() {
            self.pass(GLANCE)?;
        }
        Ok(())
    }

    fn attend(&mut self, peer: usize) -> Verdict {
        match self.people[peer].state {
            State::Starting { .. } if self.sim[peer].is_idle() => {
                self.people[peer].state = State::Up;
                self.take_place(peer)?;
            }
            State::Starting { since } => {
                let (name, waited) = (self.name(peer), self.now() - since);
                require!(self, NeverFrozen, waited < STARTING, "{name} has no prompt after {waited:.2} s");
            }
            State::Quitting { .. } if !self.sim[peer].is_running() => self.people[peer].state = State::Down,
            State::Quitting { since } => {
                let (name, waited) = (self.name(peer), self.now() - since);
                require!(self, NeverFrozen, waited < QUITTING, "{name} has not quit after {waited:.2} s");
            }
            State::Up | State::Down => {}
        }
        Ok(())
    }

    /// Takes in what the peer has shown since it was last asked.
    fn listen(&mut self, peer: usize) -> Verdict {
        let record = &self.sim[peer].record;
        if record.printed.is_empty() && record.notices.is_empty() && record.errors.is_empty() {
            return Ok(());
        }
        let record = &mut self.sim.peers[peer].record;
        let (printed, notices, errors) =
            (take(&mut record.printed), take(&mut record.notices), take(&mut record.errors));
        for error in errors {
            let is_report = self.hear_report(peer, &error)?;
            require!(self, NoErrors, is_report, "{} was shown:\n{error}", self.name(peer));
        }
        for notice in notices {
            self.hear_report(peer, &notice)?;
            let is_stray = ["cannot understand", "does not compile"].iter().any(|it| notice.contains(it));
            require!(self, NoErrors, !is_stray, "{} was shown: {notice}", self.name(peer));
        }
        printed.iter().try_for_each(|line| self.hear_line(peer, line))
    }

    fn hear_line(&mut self, peer: usize, line: &str) -> Verdict {
        if let Some(answer) = line.strip_prefix("= ") {
            self.people[peer].process.answer = Some(answer.into());
            return Ok(());
        }
        let words: Vec<_> = line.split(' ').collect();
        let id = words.get(2).and_then(|id| id.parse().ok()).unwrap_or(0);
        match words[..] {
            [_, "takes", _] => self.hear_effect(peer, id),
            [_, "beeps", _] => self.hear_beep(peer, id),
            [_, "claim", _, outcome @ ("true" | "false")] => self.hear_claim(id, outcome == "true"),
            _ => Err(self.breach(super::Promise::NoErrors, format!("{} printed: {line}", self.name(peer)))),
        }
    }
}
