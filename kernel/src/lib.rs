//! MMK, orbi's micro-kernel: tasks and behaviours, owners and runs, kingdoms and their code.
//!
//! It is pure. Time and input go in through [`Core`], closures for the modules come out, and
//! `orbi-proc` runs it in real time.

mod acting;
mod agent;
mod assets;
mod beat;
mod builtins;
mod check;
mod clock;
mod components;
mod convoy;
mod copy;
mod errands;
mod exec;
mod forward;
mod frames;
mod history;
mod inbox;
mod kingdom;
mod life;
mod limits;
mod maps;
mod members;
mod outbox;
mod overlay;
mod owners;
mod pack;
mod physics;
mod publish;
mod receipts;
mod record;
mod reference;
mod relations;
mod remake;
mod rules;
mod run;
mod save;
mod scene;
mod schedule;
mod send;
mod solids;
mod source;
mod state;
mod tell;
mod terminal;
mod timers;
mod traffic;
mod trust;
mod view;
mod voice;
mod window;
mod wire;
mod words;
mod workbench;
mod world;

use std::time::Duration;

pub use assets::{NamedFile, named_files};
pub use check::{Checker, Entry, Members};
pub use ed25519_dalek::SigningKey;
pub use exec::{Exec, exec};
use goal_lang::Vm;
use goal_low::PeerId;
pub use limits::KINGDOM_MEMORY;
use orbi_proc::{Core, Input, Post, Records};
pub use reference::reference;
pub use source::{Source, SourceFile};
pub use wire::messages_in;

use crate::save::Saved;
use crate::terminal::Desk;
use crate::world::World;

pub struct Config {
    pub peer: PeerId,
    /// The secret half of `peer`, with which it signs its kingdoms.
    pub identity: SigningKey,
    pub name: String,
    /// Differs at each start. All of the kernel's chance comes from it.
    pub session: u64,
    pub world: String,
    /// Where the first kingdom lies, if its author chose.
    pub at: Option<[f64; 2]>,
    /// Whether anything serves the display's mailbox.
    pub display: bool,
    /// Whether the network reaches this machine's LAN, and whether it has links to other sites.
    pub lan: bool,
    pub links: bool,
    /// Bytes that another's kingdom may hold, as `orbi-meter` counts them.
    pub memory: usize,
    /// Whether diagnostics may use colour.
    pub color: bool,
    /// Whether anything serves the store's mailbox.
    pub saves: bool,
    /// Whether scripts are off.
    pub safe: bool,
    /// Whether the user has set the save aside, so that what others have kept of this peer's kingdoms goes too.
    pub fresh: bool,
    /// Whether it offers to host sectors.
    pub hosts: bool,
    pub tape: Tape,
    /// Seconds since 1970, at the start.
    pub started: u64,
}

/// What serves the recorder's mailbox.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tape {
    #[default]
    None,
    Recording,
    Replay,
}

#[derive(Debug)]
pub enum StartError {
    /// The kingdoms' errors, ready to print.
    Code(Vec<String>),
    /// A record that cannot be read, in a few words.
    Save(String),
}

pub struct Kernel {
    vm: Vm,
    world: World,
}

impl Kernel {
    /// Compiles this peer's kingdoms. Their top levels run from the first step on.
    pub fn new(config: Config, kingdoms: Vec<Source>, saved: Records) -> Result<Self, StartError> {
        let saved = Saved::read(saved).map_err(StartError::Save)?;
        let (mut vm, mut world) = World::boot(config);
        world.found(&mut vm, &kingdoms, saved).map_err(StartError::Code)?;
        Ok(Self { vm, world })
    }
}

impl Core for Kernel {
    fn handle(&mut self, now: Duration, input: Input) {
        let Self { vm, world } = self;
        world.clock.read(now);
        match input {
            Input::Line { text, echo } => world.take_line(vm, Desk::Terminal, text, echo),
            Input::Interrupt => world.interrupt(vm, Desk::Terminal),
            Input::Complete { ticket, text } => {
                let (start, words) = world.complete(vm, &text);
                world.out.completions(ticket, start, words);
            }
            Input::Window(request) => world.serve_window(vm, request),
            Input::Instruction(instruction) => world.perform(vm, instruction),
            Input::Drop { path, at } => world.take_drop(path, at),
            Input::Assets(event) => world.take_asset_event(vm, event),
            Input::Playback(playback) => world.play_back(vm, playback),
            Input::Net(event) => world.hear(vm, event),
            Input::Worlds(worlds) => world.list_worlds(worlds),
            Input::Notice(text) => world.out.notice(text),
            Input::Ack(module, count) => world.out.acknowledge(module, count),
            Input::Quit => world.quitting = true,
        }
    }

    fn step(&mut self, now: Duration) -> Option<Duration> {
        self.world.clock.read(now);
        self.world.step(&mut self.vm).map(|time| self.world.clock.uptime_at(time))
    }

    fn poll_post(&mut self) -> Option<Post> {
        self.world.out.poll()
    }

    fn wants_net_input(&self) -> bool {
        self.world.inbox_has_room()
    }

    fn is_loading(&self) -> bool {
        self.world.prompt.awaits_top_level() || self.world.is_loading()
    }

    fn has_ended(&self) -> bool {
        self.world.quitting
            && !self.world.prompt.awaits_top_level()
            && self.world.is_published()
            && self.world.is_saved()
            && self.world.is_recorded()
            && self.world.scene.is_posted()
            && self.world.out.is_empty()
    }
}
