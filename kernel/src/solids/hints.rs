//! Telling a mover that its move has yielded: once for each encounter, however long it leans on the other.

use std::collections::VecDeque;

use goal_lang::{Call, FastMap, Result, Value, Vm};

use super::MEMORY;
use crate::clock::{SECOND, Time};
use crate::frames::Standing;
use crate::limits::STEP_FUEL;
use crate::members::ME;
use crate::run::{Kind, Run};
use crate::schedule::Role;
use crate::world::World;

/// A move that is blocked this soon after the last, by the same Solid, is the same encounter.
const ENCOUNTER: Time = SECOND / 2;

/// The least time between two notices to a person who drags.
const QUIET: Time = 3 * SECOND;

/// Hints that may wait. Past that they are dropped, which a hint may be.
const MAX_HINTS: usize = 4_096;

#[derive(Default)]
pub(super) struct Hints {
    /// The frame that moved, its part that was blocked, what blocked it, and the member that moved it.
    due: VecDeque<(u32, u32, u32, u32)>,
    /// When each frame was last blocked by another, for each member.
    encounters: FastMap<(u32, u32, u32), Time>,
    /// When this peer's user last moved each frame, and whether by dragging.
    handled: FastMap<u32, (Time, bool)>,
    quiet_until: Time,
}

impl Hints {
    pub(super) fn note(&mut self, now: Time, tag: u32, part: u32, other: u32, mover: u32) {
        let last = self.encounters.insert((tag, other, mover), now);
        if last.is_none_or(|last| last + ENCOUNTER < now) && self.due.len() < MAX_HINTS {
            self.due.push_back((tag, part, other, mover));
        }
    }

    pub(super) fn are_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub(super) fn sweep(&mut self, now: Time) {
        self.encounters.retain(|_, last| *last + ENCOUNTER >= now);
        self.handled.retain(|_, (last, _)| *last + MEMORY >= now);
    }
}

impl World {
    pub(super) fn give_hints(&mut self, vm: &mut Vm) {
        let limit = self.tasks.spent + STEP_FUEL;
        while self.tasks.spent < limit
            && let Some((tag, part, other, mover)) = self.solids.hints.due.pop_front()
        {
            let peer = &self.members[mover as usize];
            if peer.present && [tag, part, other].iter().all(|&it| self.frames[it].standing == Standing::Held)
            {
                let args =
                    [peer.frame, self.frames[tag].frame, self.frames[part].frame, self.frames[other].frame];
                let run = Run { sender: mover, recurs: true, ..self.run_for(tag, Kind::Authority) };
                self.call_prelude(vm, run, "_hint", &args.map(Value::from));
            }
        }
    }

    /// Notes a move that the user's own line or gesture is making. Only this peer can tell.
    pub(super) fn note_hand(&mut self, tag: u32) {
        if self.run.sender != ME || self.run.is_beat || self.run.is_replay {
            return;
        }
        let (mut next, mut first) = (self.tasks.running, None);
        while let Some(task) = next.and_then(|ticket| self.tasks.get(ticket)) {
            (next, first) = (task.sender, Some((task.role, task.run)));
        }
        let Some((role, run)) = first else { return };
        let is_drag = run.recurs && run.subject.is_none();
        if is_drag || matches!(role, Role::Line(_)) {
            self.solids.hints.handled.insert(tag, (self.clock.now, is_drag));
        }
    }

    /// Shows the text if it was the user who moved the frame.
    pub(super) fn say_blocked(&mut self, call: &mut Call<'_>) -> Result<Value> {
        let (hints, now, text) = (&mut self.solids.hints, self.clock.now, call.text(1)?);
        if let Some((time, is_drag)) = call.vm.tag(call.frame(0)?).and_then(|tag| hints.handled.remove(&tag))
            && time + MEMORY >= now
            && (!is_drag || now >= hints.quiet_until)
        {
            hints.quiet_until = now + QUIET;
            self.out.notice(text.into());
        }
        Ok(Value::NIL)
    }
}
