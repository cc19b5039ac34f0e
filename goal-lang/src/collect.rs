//! Reclaims frames, a little at a time. Lists, maps and strings are counted instead: being values,
//! they can form a cycle only through a frame.
//!
//! A collection keeps all that was reachable when it began, and all that is made while it runs. For that,
//! a frame is scanned before it is changed, and a task before it runs. A list that waits to be scanned is
//! held here, so a script that changes it changes a copy.
//!
//! A living frame with a tag is a root. A host that [forgets](Host::forgets) lets go of its other frames,
//! but can still come upon one that nothing reaches, in any phase: see [`Vm::revive`].

use crate::OrderedSet;
use crate::frame::Life;
use crate::host::Host;
use crate::value::{Frame, Value, View};
use crate::vm::{Task, Vm};

/// New frames before the first collection, and the least between two.
const LEAST_GROWTH: usize = 8_192;

/// A step of `STEP_WORK` follows every `STEP_FRAMES` new frames, which outruns any allocation.
const STEP_FRAMES: usize = 256;
const STEP_WORK: usize = 8_192;

/// Few frames can hold much memory, so fuel starts a collection too: this much per unit of the last
/// one's work.
const FUEL_PER_WORK: usize = 256;

/// What one [`Vm::tidy`] counts as, so that a little garbage in an idle machine goes after some hundreds.
const TIDY_FUEL: usize = STEP_WORK;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Resting,
    Tasks,
    Frames,
    Sweeping,
}

#[derive(Default)]
pub(crate) struct Collector {
    phase: Phase,
    cycle: u32,
    /// The next task or frame that the phase looks at.
    cursor: usize,
    /// Values to scan, each with how far its scan has come.
    grey: Vec<(Value, usize)>,
    /// Frames made, and fuel used, since the last collection or step.
    made: usize,
    fuel: usize,
    /// The frames that the last collection left, and the work that it took.
    survivors: usize,
    work: usize,
    /// Tagged frames that this collection keeps though they may be garbage: growth toward the next.
    spared: usize,
    /// What the host said when this collection began.
    forgets: bool,
    pub(crate) freed_tags: OrderedSet<u32>,
}

impl Collector {
    /// Counts a new frame, and gives the mark that keeps it through this collection.
    #[inline]
    pub(crate) fn allocated(&mut self) -> bool {
        self.made += 1;
        self.mark()
    }

    /// Counts a tagged frame that is now without life, and so may be garbage.
    pub(crate) fn lapsed(&mut self) {
        self.made += 1;
        self.spare();
    }

    pub(crate) fn spare(&mut self) {
        self.spared += 1;
    }

    /// A task that starts now counts as scanned in this. What it is given is kept anyway, and scanning
    /// each of a stream of short tasks would keep a collection from ever ending.
    pub(crate) fn cycle(&self) -> u32 {
        self.cycle
    }

    fn mark(&self) -> bool {
        self.cycle % 2 == 1
    }

    #[inline]
    pub(crate) fn is_marking(&self) -> bool {
        matches!(self.phase, Phase::Tasks | Phase::Frames)
    }

    #[inline]
    pub(crate) fn is_due(&mut self, fuel: usize) -> bool {
        self.fuel = self.fuel.saturating_add(fuel);
        match self.phase {
            Phase::Resting => {
                self.made > (self.survivors / 2).max(LEAST_GROWTH)
                    || self.made > 0 && self.fuel / FUEL_PER_WORK > self.work.max(STEP_WORK)
            }
            _ => self.made > STEP_FRAMES || self.fuel > 4 * STEP_WORK,
        }
    }

    fn reach(&mut self, value: &Value) {
        if value.as_frame().is_some() || value.visit(self.cycle) {
            self.grey.push((value.clone(), 0));
        }
    }

    /// Must come before `task` runs.
    #[inline]
    pub(crate) fn scan_task(&mut self, task: &mut Task) -> usize {
        if !self.is_marking() || std::mem::replace(&mut task.scanned, self.cycle) == self.cycle {
            return 0;
        }
        task.stack.iter().for_each(|value| self.reach(value));
        task.stack.len()
    }
}

impl Vm {
    /// Frames in use or not yet reclaimed.
    pub fn frame_count(&self) -> usize {
        self.frames.len() - self.free_frames.len()
    }

    /// Must come before any change to what `frame` holds.
    #[inline]
    pub(crate) fn shade(&mut self, frame: Frame) {
        if self.collector.is_marking() {
            self.scan_frame(frame.index);
        }
    }

    /// Keeps a frame that the host has found by its own means through the collection in progress, if any.
    /// False if it is too late: its tag is then among [`Vm::take_freed_tags`], or has been.
    pub fn revive(&mut self, frame: Frame) -> bool {
        let (mark, data) = (self.collector.mark(), self.data(frame));
        if data.generation != frame.generation || data.life == Life::Free {
            return false;
        } else if data.mark == mark {
            return true;
        } else if self.collector.phase == Phase::Sweeping && data.life == Life::Alive {
            // A plain frame that nothing reached: what it holds may be gone already.
            return false;
        }
        self.collector.spared += usize::from(data.life != Life::Alive);
        self.scan_frame(frame.index);
        true
    }

    /// The tags of the frames reclaimed since the last call, but for those given to another frame since.
    pub fn take_freed_tags(&mut self) -> Vec<u32> {
        std::mem::take(&mut self.collector.freed_tags).into_iter().collect()
    }

    /// Does one bounded step of collection, if one is in progress or due. Within a run it does nothing.
    pub fn tidy(&mut self, host: &dyn Host) {
        if self.runs == 0 && (self.collector.is_due(TIDY_FUEL) || self.is_collecting()) {
            self.collect(&mut Task::default(), host);
        }
    }

    /// Makes a collection due, unless one is in progress.
    pub fn collect_soon(&mut self) {
        if !self.is_collecting() {
            self.collector.made = usize::MAX / 2;
        }
    }

    /// True while [`Vm::tidy`] is sure to have work.
    pub fn is_collecting(&self) -> bool {
        self.collector.phase != Phase::Resting
    }

    fn scan_frame(&mut self, index: u32) -> usize {
        let (collector, data) = (&mut self.collector, &mut self.frames[index as usize]);
        if std::mem::replace(&mut data.mark, collector.mark()) == collector.mark() {
            return 0;
        }
        data.slots.iter().for_each(|value| collector.reach(value));
        if let Some(extras) = data.has_extras.then(|| self.extras.get(&index)).flatten() {
            extras.variations.iter().for_each(|(_, value)| collector.reach(value));
            extras.watchers.iter().for_each(|watcher| collector.reach(&watcher.function));
        }
        data.slots.len()
    }

    /// Does one bounded step. `running` is the task that is out of the table just now.
    #[cold]
    pub(crate) fn collect(&mut self, running: &mut Task, host: &dyn Host) {
        if self.collector.phase == Phase::Resting {
            // The journal of a rehearsal holds values that no root does.
            if self.journal.is_some() {
                return;
            }
            self.begin_collection(running, host);
        }
        (self.collector.made, self.collector.fuel) = (0, 0);
        let mut work = 0;
        while work < STEP_WORK && self.collector.phase != Phase::Resting {
            work += 1 + match self.collector.grey.pop() {
                Some((value, cursor)) => self.scan_value(value, cursor),
                None => self.advance(),
            };
        }
        self.collector.work += work;
        self.guarded = self.collector.is_marking() || self.journal.is_some();
    }

    fn begin_collection(&mut self, running: &mut Task, host: &dyn Host) {
        let collector = &mut self.collector;
        // Never 0, and always of the other parity.
        collector.cycle = collector.cycle.checked_add(1).unwrap_or(2);
        (collector.phase, collector.cursor, collector.work) = (Phase::Tasks, 0, 0);
        (collector.spared, collector.forgets) = (0, host.forgets());
        collector.scan_task(running);
        let defaults = self.classes.iter().flat_map(|class| &class.layout.defaults);
        self.globals.iter().chain(defaults).for_each(|value| collector.reach(value));
        host.roots(&mut |value| collector.reach(value));
    }

    fn scan_value(&mut self, value: Value, cursor: usize) -> usize {
        const PIECE: usize = 256;
        let collector = &mut self.collector;
        match value.view() {
            View::Frame(frame) => return self.scan_frame(frame.index),
            View::List(items) | View::Function(_, items) => {
                let end = items.len().min(cursor + PIECE);
                if end < items.len() {
                    collector.grey.push((value.clone(), end));
                }
                items[cursor..end].iter().for_each(|item| collector.reach(item));
                return end - cursor;
            }
            View::Map(map) => {
                if let Some((cursor, key, item)) = map.next(cursor) {
                    collector.grey.push((value.clone(), cursor));
                    collector.reach(key);
                    collector.reach(item);
                }
            }
            _ => {}
        }
        1
    }

    /// With nothing grey: takes the next root, or sweeps the next frame.
    fn advance(&mut self) -> usize {
        let at = self.collector.cursor;
        self.collector.cursor += 1;
        let next = match self.collector.phase {
            Phase::Tasks => match self.tasks.get_mut(at) {
                Some(task) => return task.as_mut().map_or(0, |task| self.collector.scan_task(task)),
                None => Phase::Frames,
            },
            Phase::Frames => match self.frames.get(at) {
                Some(data) => {
                    let is_root =
                        data.tag().is_some() && (data.life == Life::Alive || !self.collector.forgets);
                    return if is_root { self.scan_frame(at as u32) } else { 0 };
                }
                None => Phase::Sweeping,
            },
            Phase::Sweeping if at < self.frames.len() => return self.sweep(at),
            Phase::Sweeping | Phase::Resting => {
                self.collector.survivors = self.frame_count();
                self.collector.made = if self.collector.forgets { self.collector.spared } else { 0 };
                Phase::Resting
            }
        };
        (self.collector.phase, self.collector.cursor) = (next, 0);
        0
    }

    fn sweep(&mut self, at: usize) -> usize {
        let data = &mut self.frames[at];
        if data.mark == self.collector.mark() || data.life == Life::Free {
            return 0;
        }
        if data.has_extras {
            self.extras.remove(&(at as u32));
        }
        self.collector.freed_tags.extend(data.take_tag());
        (data.life, data.key, data.write_key, data.has_extras) = (Life::Free, 0, 0, false);
        data.generation = data.generation.wrapping_add(1);
        self.free_frames.push(at as u32);
        2 + std::mem::take(&mut data.slots).len()
    }
}
