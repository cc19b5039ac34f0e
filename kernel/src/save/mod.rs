//! What this peer saves: the frames that it owns or has at home, the code and names that they need, and graves.
//!
//! Each batch is the state between two steps, so no turn that fits a slice is saved in part.

mod restore;

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use goal_lang::{Layout, Value, Vm};
use goal_low::{Datum, FrameId, KingdomId, UnitId};
use orbi_proc::{Key, Shelf};
pub(crate) use restore::{Needs, Saved};
use serde::{Deserialize, Serialize};

use crate::clock::{NEVER, Time};
use crate::frames::{SlotSet, Standing};
use crate::limits::{SAVE_OVERLAP, SAVE_PERIOD, SAVED_DRIFTERS, STEP_FUEL};
use crate::members::ME;
use crate::trust::Seal;
use crate::wire::{self, Charter, Grave, Unit, Whole, hash, mix};
use crate::world::World;

/// On the shelf of kingdoms. That of the world has the clock, and the others what `wire` defines.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedKingdom {
    pub(crate) charter: Charter,
    pub(crate) edition: u64,
    pub(crate) chain: Vec<UnitId>,
    /// For the chain of another's.
    pub(crate) seals: Vec<Seal>,
}

#[derive(Serialize, Deserialize)]
struct SavedValue {
    kingdom: KingdomId,
    name: String,
    serial: u64,
    value: Datum,
}

type Changes = BTreeMap<Key, Option<Vec<u8>>>;

/// A frame as it was when its batch began. To take its values costs little, and to pack them may cost much.
struct Sitting {
    portrait: Whole,
    layout: Rc<Layout>,
    values: Vec<Value>,
    written: SlotSet,
}

/// What came out of the save and cannot be used until some code is back.
#[derive(Default)]
pub(crate) struct Dormant {
    /// Typed lines, with their kingdoms.
    pub(crate) lines: Vec<(u32, Unit)>,
    values: Vec<SavedValue>,
    pub(crate) frames: BTreeMap<FrameId, Whole>,
}

#[derive(Default)]
pub(crate) struct Saving {
    frames: Vec<u32>,
    drifters: VecDeque<u32>,
    changes: Changes,
    /// The batch that is being made, and its frames that are yet to be packed.
    batch: Changes,
    sittings: Vec<Sitting>,
    /// The uptimes at which the next batch begins, and at which one must for the clock's sake.
    due: Time,
    clock_due: Time,
    /// Frames that are another's now, and when they leave the save.
    forsaken: VecDeque<(Time, FrameId)>,
    is_closed: bool,
    pub(crate) dormant: Dormant,
}

impl Saving {
    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        self.sittings.iter().flat_map(|sitting| &sitting.values)
    }
}

impl World {
    pub(crate) fn save(&mut self, shelf: Shelf, key: u64, record: &impl Serialize) {
        if self.config.saves {
            self.saving.changes.insert((shelf, key), Some(wire::encode(record)));
        }
    }

    pub(crate) fn erase(&mut self, shelf: Shelf, key: u64) {
        if self.config.saves {
            self.saving.changes.insert((shelf, key), None);
        }
    }

    pub(crate) fn save_value(&mut self, kingdom: u32, name: &str, serial: u64, value: &Datum) {
        if self.config.saves {
            let saved = SavedValue {
                kingdom: self.kingdoms[kingdom].id,
                name: name.into(),
                serial,
                value: value.clone(),
            };
            self.save(Shelf::Value, mix(saved.kingdom.0, hash(name.as_bytes())), &saved);
        }
    }

    /// A frame's class is not here. If the source made it, that is its end; or else it waits for the class.
    pub(crate) fn keep_classless(&mut self, vm: &mut Vm, whole: Whole) {
        let is_built_here = self.kingdoms.find(whole.kingdom).is_some_and(|at| self.kingdoms[at].is_home);
        if whole.is_sourced && is_built_here {
            let grave = Grave {
                frame: whole.frame,
                kingdom: whole.kingdom,
                life: whole.epoch.life,
                is_lasting: true,
            };
            // It waits for nothing, since no copy is held.
            let _ = self.take_destroyed(vm, ME, grave, &[]);
        } else {
            self.save(Shelf::Frame, whole.frame.0, &whole);
            self.saving.dormant.frames.insert(whole.frame, whole);
        }
    }

    /// An author keeps its kingdom's frames whoever has them, so that a world is whole without its claimers.
    #[inline]
    fn is_kept(&self, tag: u32) -> bool {
        let shared = &self.frames[tag];
        shared.standing == Standing::Held
            && !shared.is_personal
            && (shared.owner == ME || self.kingdoms[shared.kingdom].is_home)
    }

    /// A frame has changed.
    #[inline]
    pub(crate) fn touch(&mut self, tag: u32) {
        if self.config.saves && !self.frames[tag].is_unsaved && self.is_kept(tag) {
            self.frames[tag].is_unsaved = true;
            self.saving.frames.push(tag);
        }
    }

    /// One of a frame's slots has been written.
    #[inline]
    pub(crate) fn touch_slot(&mut self, vm: &Vm, tag: u32, slot: usize) {
        let shared = &mut self.frames[tag];
        if !self.config.saves || shared.is_unsaved {
        } else if !vm.frame_layout(shared.frame).slots[slot].prefixes.transient {
            self.touch(tag);
        } else if !std::mem::replace(&mut shared.is_drifting, true) {
            self.saving.drifters.push_back(tag);
        }
    }

    /// A frame's owner has spoken for it.
    pub(crate) fn follow_owner(&mut self, tag: u32) {
        if self.frames[tag].is_saved && !self.is_kept(tag) {
            self.saving.forsaken.push_back((self.clock.uptime() + SAVE_OVERLAP, self.frames[tag].id));
        }
        self.touch(tag);
    }

    /// A frame is being let go of.
    pub(crate) fn unsave(&mut self, tag: u32, destroyed: bool) {
        let shared = &mut self.frames[tag];
        let (id, is_home) = (shared.id, self.kingdoms[shared.kingdom].is_home);
        if destroyed && std::mem::take(&mut shared.is_saved) {
            self.erase(Shelf::Frame, id.0);
        } else if shared.is_saved && !is_home {
            self.saving.forsaken.push_back((self.clock.uptime() + SAVE_OVERLAP, id));
        }
    }

    pub(crate) fn is_saved(&self) -> bool {
        !self.config.saves || self.saving.is_closed && self.saving.batch.is_empty()
    }

    /// Does a step's worth toward the next batch. Gives the uptime at which there is more to do.
    pub(crate) fn tend_save(&mut self, vm: &Vm) -> Time {
        let now = self.clock.uptime();
        let is_last = self.quitting && !self.prompt.awaits_top_level();
        if !self.config.saves {
            return NEVER;
        } else if self.saving.batch.is_empty() {
            if self.saving.is_closed || !is_last && self.out.is_storing() {
                return NEVER;
            } else if !is_last && now < self.saving.due {
                return self.saving.due;
            }
            (self.saving.is_closed, self.saving.due) = (is_last, now + SAVE_PERIOD);
            self.begin_batch(vm);
        }
        let limit = self.tasks.spent + STEP_FUEL;
        while let Some(sitting) = self.saving.sittings.pop_if(|_| self.tasks.spent < limit || is_last) {
            let slots = self.pack_slots(vm, &sitting.layout, &sitting.values, sitting.written, true);
            let (key, bytes) = (sitting.portrait.frame.0, wire::encode(&Whole { slots, ..sitting.portrait }));
            self.tasks.spent += 150 + bytes.len() as i64 / 4;
            self.saving.batch.insert((Shelf::Frame, key), Some(bytes));
        }
        if !self.saving.sittings.is_empty() {
            return now;
        } else if !self.saving.batch.is_empty() {
            self.out.store(std::mem::take(&mut self.saving.batch).into_iter().collect());
        }
        if is_last { now } else { self.saving.due }
    }

    fn begin_batch(&mut self, vm: &Vm) {
        let now = self.clock.uptime();
        while let Some((_, id)) = self.saving.forsaken.pop_front_if(|it| it.0 <= now || self.quitting) {
            let tag = self.frames.find(id);
            if !self.quitting && tag.is_none_or(|tag| !self.is_kept(tag) && !self.frames[tag].is_orphan) {
                tag.into_iter().for_each(|tag| self.frames[tag].is_saved = false);
                self.erase(Shelf::Frame, id.0);
            }
        }
        for at in self.kingdoms.iter().map(|(at, _)| at).collect::<Vec<_>>() {
            if let Some(saved) =
                std::mem::take(&mut self.kingdoms[at].is_unsaved).then(|| self.saved_kingdom(at)).flatten()
            {
                self.save(Shelf::Kingdom, self.kingdoms[at].id.0, &saved);
            }
        }
        for _ in 0..if self.quitting { self.saving.drifters.len() } else { SAVED_DRIFTERS } {
            let Some(tag) = self.saving.drifters.pop_front() else { break };
            self.frames[tag].is_drifting = false;
            self.touch(tag);
        }
        for tag in std::mem::take(&mut self.saving.frames) {
            if std::mem::take(&mut self.frames[tag].is_unsaved) && self.is_kept(tag) {
                self.frames[tag].is_saved = true;
                let shared = &self.frames[tag];
                self.saving.sittings.push(Sitting {
                    portrait: self.portrait(vm, tag),
                    layout: vm.frame_layout(shared.frame).clone(),
                    values: shared.settled(vm).0.to_vec(),
                    written: shared.written,
                });
            }
        }
        let Saving { changes, sittings, clock_due, is_closed, .. } = &self.saving;
        if !changes.is_empty() || !sittings.is_empty() || *clock_due <= now || *is_closed {
            self.saving.clock_due = now + 2 * SAVE_PERIOD;
            self.save(Shelf::World, 0, &{ self.clock.now });
            self.saving.batch = std::mem::take(&mut self.saving.changes);
        }
    }
}
