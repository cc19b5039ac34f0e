//! Plays a recording to a kernel.

use std::thread;
use std::time::{Duration, Instant};

use orbi_proc::{Entry, Input, Mailbox, Order, Outlet, Playback, Recorded, Recorder};

use crate::Result;
use crate::file::{Reel, micros};
use crate::stage::Stage;

/// Between steps forward, and between those that are seeks.
const STEP: Duration = Duration::from_millis(15);
const LEAP: Duration = Duration::from_millis(100);

/// Up to this speed every sample is played. Sounds and speech are only at 1.
const FASTEST: f64 = 4.0;

/// Entries in one input, so that the kernel spends no long time on one.
const PIECE: usize = 500;

pub struct Player {
    reel: Reel,
    kernel: Outlet,
    /// What the kernel has been given, and of which time.
    shown: Stage,
    at: i64,
    speed: f64,
    moved: Instant,
    ticket: u32,
}

impl Player {
    /// Gives the kernel the recording's code and files, and its frames as of `seconds`.
    pub fn start(reel: Reel, kernel: Outlet, seconds: f64, speed: f64) -> std::result::Result<Self, String> {
        let mut it =
            Self { reel, kernel, shown: Stage::default(), at: 0, speed, moved: Instant::now(), ticket: 0 };
        let mut begin = || {
            it.give(it.reel.beginning()?);
            it.reel.files(|file| it.give(Playback::File(file)))?;
            it.seek(micros(seconds))
        };
        begin().map_err(|cause| format!("the recording {} is damaged: {cause}", it.reel.path.display()))?;
        it.tell_time();
        Ok(it)
    }

    /// Until the kernel has ended.
    pub fn serve(mut self, mailbox: &Mailbox<dyn Recorder>) {
        let this = thread::current();
        mailbox.on_post(move || this.unpark());
        while !mailbox.is_finished() {
            let pause = if (0.0..=FASTEST).contains(&self.speed) { STEP } else { LEAP };
            if mailbox.try_serve(&mut self) {
            } else if self.speed == 0.0 {
                thread::park();
            } else if self.moved.elapsed() < pause {
                thread::park_timeout(pause.saturating_sub(self.moved.elapsed()));
            } else {
                self.attempt(Self::step);
            }
        }
    }

    fn give(&self, playback: Playback) {
        self.kernel.send(Input::Playback(playback));
    }

    fn give_entries(&self, entries: Vec<Entry>) {
        let mut entries = entries.into_iter();
        while entries.len() > 0 {
            self.give(Playback::Entries(entries.by_ref().take(PIECE).collect()));
        }
    }

    fn tell_time(&self) {
        self.give(Playback::Now { seconds: self.at as f64 / 1e6, speed: self.speed, ticket: self.ticket });
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(cause) = work(self) {
            self.speed = 0.0;
            self.kernel
                .send(Input::Notice(format!("the recording is damaged there, so it is paused: {cause}")));
        }
        self.tell_time();
    }

    fn seek(&mut self, micros: i64) -> Result<()> {
        let [first, last] = self.reel.span;
        let stage = self.reel.stage_at(micros.max(first))?;
        self.give_entries(self.shown.way_to(&stage));
        (self.shown, self.at, self.moved) = (stage, micros.min(last).max(0), Instant::now());
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let passed = std::mem::replace(&mut self.moved, Instant::now()).elapsed().min(Duration::from_secs(1));
        let ([first, last], next) =
            (self.reel.span, self.at.saturating_add(micros(passed.as_secs_f64() * self.speed)));
        if (0.0..=FASTEST).contains(&self.speed) {
            let mut entries = Vec::new();
            self.reel.play([self.at.max(first), next], |it| entries.push(it))?;
            entries.retain(|it| self.speed == 1.0 || !matches!(it, Entry::Cue(_)));
            entries.iter().for_each(|it| self.shown.apply(it.clone()));
            self.give_entries(entries);
            self.at = next.min(last);
        } else {
            self.seek(next)?;
        }
        if self.at == if self.speed > 0.0 { last } else { 0 } {
            self.speed = 0.0;
        }
        Ok(())
    }
}

impl Recorder for Player {
    fn record(&mut self, _: f64, _: Vec<Entry>, bookmarks: Vec<(f64, Recorded)>) {
        if let Err(cause) =
            bookmarks.into_iter().try_for_each(|it| crate::writer::add(&self.reel.file, it.0, it.1))
        {
            self.kernel.send(Input::Notice(format!("that bookmark lasts only for this replay: {cause}")));
        }
    }

    fn obey(&mut self, order: Order) {
        self.attempt(|it| match order {
            Order::Seek(seconds, ticket) => {
                it.ticket = ticket;
                it.seek(micros(seconds))
            }
            Order::Speed(speed, ticket) => {
                (it.speed, it.ticket, it.moved) = (speed, ticket, Instant::now());
                Ok(())
            }
        });
    }
}
