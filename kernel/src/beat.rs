//! Behaviours: on each tick, those that are due, in the order of their frames' identities.

use goal_lang::limits::SHORTEST_PERIOD;
use goal_lang::{Behaviour, Frame, Vm};
use goal_low::FrameId;

use crate::clock::{NEVER, SECOND, TICK, Time, from_seconds, tick_of, to_seconds};
use crate::frames::Standing;
use crate::limits::{MAX_LAG, MAX_REPLAY, STEP_FUEL};
use crate::members::ME;
use crate::run::{Kind, Run};
use crate::world::World;

pub(crate) struct Beats {
    /// The frames that have behaviours, by rank and identity, with their tags.
    frames: Vec<(u64, FrameId, u32)>,
    /// Frames have come or gone since the list was last put in order.
    untidy: bool,
    /// The tick that is being run, and how far along the list.
    pass: Option<(Time, usize)>,
    next: Time,
}

impl Default for Beats {
    fn default() -> Self {
        Self { frames: Vec::new(), untidy: false, pass: None, next: NEVER }
    }
}

impl Beats {
    pub(crate) fn next_due(&self) -> Time {
        self.pass.map_or(self.next, |(tick, _)| tick)
    }
}

impl World {
    /// Reads a frame's mode, and schedules its behaviours if they run here.
    pub(crate) fn follow_mode(&mut self, vm: &mut Vm, tag: u32) {
        let (is_live, shared) = (self.is_live(tag), &mut self.frames[tag]);
        vm.set_veiled(shared.frame, shared.owner != ME);
        let mode = shared.mode_slot.and_then(|slot| vm.slots(shared.frame).get(usize::from(slot))?.as_text());
        let ran_here = shared.replicated || shared.owner == ME;
        shared.replicated = mode == Some("replicated");
        let runs_here = (shared.replicated || shared.owner == ME) && is_live;
        if !runs_here || vm.frame_layout(shared.frame).behaviours.is_empty() {
            shared.due = NEVER;
            return;
        }
        if !ran_here && self.run.kind == Kind::Prediction && self.open_runs().next().is_some() {
            // A predicted switch starts from now. The owner's state will name the true tick.
            self.frames[tag].beat = tick_of(self.clock.now);
        }
        let shared = &mut self.frames[tag];
        // Its periods may not be worked out yet, so look again at the next tick.
        shared.due = shared.beat + TICK;
        self.beats.next = self.beats.next.min(shared.due);
        if !std::mem::replace(&mut shared.in_beats, true) {
            self.beats.frames.push((shared.rank, shared.id, tag));
            self.beats.untidy = true;
        }
    }

    pub(crate) fn run_beats(&mut self, vm: &mut Vm) {
        let now = tick_of(self.clock.now);
        let (tick, mut at) = match self.beats.pass.take() {
            Some(pass) => pass,
            None if self.beats.next > now => return,
            None => {
                self.tidy_beats();
                (std::mem::replace(&mut self.beats.next, NEVER).max(now.saturating_sub(MAX_LAG)), 0)
            }
        };
        let limit = self.tasks.spent + STEP_FUEL;
        while let Some(&(_, id, tag)) = self.beats.frames.get(at) {
            if self.tasks.spent >= limit || self.maps.has_a_steps_worth() {
                self.beats.pass = Some((tick, at));
                return;
            }
            (at, self.tasks.spent) = (at + 1, self.tasks.spent + 1);
            let shared = &self.frames[tag];
            if shared.id != id || !shared.is_present() {
                self.beats.untidy = true;
                continue;
            }
            if shared.due <= tick {
                self.beat(vm, tag, tick, false);
            }
            self.beats.next = self.beats.next.min(self.frames[tag].due);
        }
    }

    fn tidy_beats(&mut self) {
        if !std::mem::take(&mut self.beats.untidy) {
            return;
        }
        let frames = &mut self.frames;
        self.beats.frames.retain_mut(|(rank, id, tag)| {
            let shared = &mut frames[*tag];
            if shared.id == *id {
                (*rank, shared.in_beats) = (shared.rank, shared.is_present());
            }
            shared.id == *id && shared.in_beats
        });
        self.beats.frames.sort();
        self.beats.frames.dedup();
    }

    /// Ends a preempted behaviour of a frame that has gone.
    pub(crate) fn stop_beating(&mut self, vm: &mut Vm, tag: u32) {
        if let Some(ticket) = self.frames[tag].beating {
            self.kill(vm, ticket);
        }
    }

    /// Runs one frame's behaviours up to `end`, ahead of the others.
    pub(crate) fn catch_up(&mut self, vm: &mut Vm, tag: u32, end: Time, is_replay: bool) {
        while self.frames[tag].due <= end && self.frames[tag].is_present() {
            self.beat(vm, tag, self.frames[tag].due.max(end.saturating_sub(MAX_REPLAY)), is_replay);
        }
    }

    /// Runs the behaviours that a frame has on `tick`.
    fn beat(&mut self, vm: &mut Vm, tag: u32, tick: Time, is_replay: bool) {
        let shared = &mut self.frames[tag];
        let (frame, born, last) = (shared.frame, shared.born, std::mem::replace(&mut shared.beat, tick));
        let layout = vm.frame_layout(frame).clone();
        let mut due = NEVER;
        for (index, behaviour) in layout.behaviours.iter().enumerate() {
            let (seconds, period) = period(vm, frame, behaviour);
            let (runs, next) = if period == TICK {
                (1, tick + TICK)
            } else {
                let done = tick.saturating_sub(born) / period;
                // Ticks that were skipped are not made up for.
                let runs = done.saturating_sub(last.saturating_sub(born) / period).min(TICK.div_ceil(period));
                (runs, (born + (done + 1) * period).next_multiple_of(TICK))
            };
            due = due.min(next);
            for count in 0..runs {
                self.behave(vm, tag, behaviour, seconds, tick + (count << 8) + index as u64, is_replay);
            }
        }
        let shared = &mut self.frames[tag];
        shared.due = if shared.replicated || shared.owner == ME { due } else { NEVER };
        if shared.replicated && self.audience > 0 && shared.standing == Standing::Held {
            // Each frame's last beat in a second of its own, so that checks do not come all at once.
            let second = |time: Time| (time + shared.id.0 % 60 * TICK) / SECOND;
            if second(due) != second(tick) {
                self.check_replica(vm, tag);
            }
        }
    }

    #[inline]
    fn behave(&mut self, vm: &mut Vm, tag: u32, behaviour: &Behaviour, dt: f64, salt: u64, is_replay: bool) {
        let shared = &mut self.frames[tag];
        let kind = match shared.standing {
            _ if shared.is_passive || shared.beating.is_some() && !is_replay => return,
            Standing::Private => shared.plain.unwrap_or(Kind::Private),
            Standing::Held if shared.owner == ME => Kind::Authority,
            Standing::Held => Kind::Prediction,
            _ => return,
        };
        self.run = Run {
            kind,
            subject: Some(tag),
            version: shared.version as u32,
            sender: if kind == Kind::Prediction { shared.owner } else { ME },
            kingdom: shared.kingdom,
            time: shared.beat,
            // Whatever is drawn from it is hashed.
            seed: shared.id.0 ^ salt.wrapping_mul(0x9E37_79B9_7F4A_7C15),
            is_beat: true,
            is_foreseen: shared.replicated,
            recurs: true,
            ..Run::default()
        };
        match vm.start_code(behaviour.code, shared.frame.into(), &[dt.into()]) {
            Ok(id) if is_replay => self.replay(vm, id, self.run),
            Ok(id) => {
                if kind == Kind::Private {
                    vm.show_variations(id);
                } else if shared.is_wholly_mine() {
                    vm.trust(shared.frame);
                }
                self.beat_turn(vm, id, tag);
            }
            Err(error) => self.report(&self.run.clone(), &error),
        }
    }
}

#[inline]
fn period(vm: &Vm, frame: Frame, behaviour: &Behaviour) -> (f64, Time) {
    let seconds = vm.period(frame, behaviour).unwrap_or(f64::INFINITY).max(SHORTEST_PERIOD);
    (seconds, if seconds == to_seconds(TICK) { TICK } else { from_seconds(seconds) })
}
