//! The source says what exists, and the state says what happened: a top level finds again what it made before.

use goal_lang::{Birth, Class, Symbol, Value, Vm};
use goal_low::FrameId;

use crate::frames::{News, SlotSet};
use crate::run::Kind;
use crate::schedule::Role;
use crate::wire::{hash, mix};
use crate::world::World;

/// The written slots of a frame that is being given its source's values again.
pub(crate) type Kept = Vec<(Symbol, Value)>;

/// Stands for the maker of a frame that a typed line or a gesture has spawned.
pub(crate) const BY_HAND: (FrameId, u32) = (FrameId(0), 0);

impl World {
    /// What `init` makes is made once, so it does not count.
    pub(crate) fn is_top_level_running(&mut self) -> bool {
        let task = self.tasks.running.and_then(|ticket| self.tasks.get(ticket));
        task.is_some_and(|task| task.role == Role::TopLevel)
            && self.run.kind == Kind::Authority
            && !self.run.in_init
    }

    /// A spawned frame is known by its class, and by the top-level name that it is given or else its order.
    pub(crate) fn next_source_id(&mut self, vm: &Vm, class: Class) -> FrameId {
        let (home, name) = self.class_name(vm, class);
        let kingdom = &mut self.kingdoms[self.run.kingdom];
        let mark = vm.holder().map(|holder| hash(vm.symbol_name(holder).as_bytes())).unwrap_or_else(|| {
            let count = kingdom.made.entry(class).or_default();
            *count += 1;
            *count
        });
        FrameId(mix(mix(kingdom.id.0, home.0), mix(hash(name.as_bytes()), mark)))
    }

    /// The frame gets its slots as a new one would, with no `init`. `remake` then puts back what was written.
    pub(crate) fn find_again(&mut self, vm: &Vm, tag: u32) -> Birth {
        let shared = &mut self.frames[tag];
        (shared.is_sourced, shared.is_remade, shared.builder) = (true, true, self.run.builder);
        self.makers.insert((shared.id, shared.epoch.life));
        if !shared.is_mine() {
            return Birth::Known(shared.frame);
        }
        let slots = vm.frame_layout(shared.frame).slots.iter().zip(vm.slots(shared.frame)).enumerate();
        let kept = slots.filter(|(at, (slot, _))| slot.added || shared.written.has(*at));
        self.kept = Some(kept.map(|(_, (slot, value))| (slot.name, value.clone())).collect());
        Birth::Likeness(shared.frame)
    }

    /// A frame that has been made in this session turns out to have had a later life before.
    pub(crate) fn raise_life(&mut self, tag: u32, life: u32) {
        let shared = &mut self.frames[tag];
        let (id, was) = (shared.id, std::mem::replace(&mut shared.epoch.life, life));
        let mut changed = vec![tag];
        if self.makers.swap_remove(&(id, was)) {
            self.makers.insert((id, life));
            changed.extend(self.frames.tags(|it| it.maker.as_deref() == Some(&(id, was))));
            changed[1..].iter().for_each(|&made| self.frames[made].maker = Some(Box::new((id, life))));
        }
        for tag in changed {
            self.have_news(tag, News::Whole);
            self.touch(tag);
        }
    }

    pub(crate) fn remake(&mut self, vm: &mut Vm, tag: u32, kept: Kept) {
        let (frame, mut written) = (self.frames[tag].frame, SlotSet::default());
        for (name, value) in kept {
            if let Ok(at) = vm.ensure_slot(frame, name) {
                vm.poke(frame, at, value);
                written.add(at);
            }
        }
        self.frames[tag].written = written;
        self.read_class(vm, tag);
        (0..vm.slots(frame).len()).for_each(|slot| self.slot_arrived(vm, tag, slot));
        self.have_news(tag, News::Whole);
        self.locate(vm, tag);
    }

    /// A top level has run to its end, so what it did not make this time goes.
    pub(crate) fn finish_building(&mut self, vm: &mut Vm, kingdom: u32) {
        self.kingdoms[kingdom].is_built = true;
        let mut changed = 0;

        for tag in
            self.frames.tags(|it| it.is_mine() && (it.is_sourced && !it.is_remade || it.maker.is_some()))
        {
            let has_state = !self.frames[tag].acts.entries().is_empty();
            changed += usize::from(self.unmake_if_unsourced(vm, tag) && has_state);
        }
        self.tell_of_unmade(changed);
    }

    pub(crate) fn tell_of_unmade(&mut self, changed: usize) {
        if changed > 0 {
            self.out.notice(format!(
                "the source no longer makes {changed} of the frames that people had changed, so they are gone"
            ));
        }
    }

    /// What an `init` made goes when its frame does, or is made anew. Gives whether this one has.
    pub(crate) fn unmake_if_unsourced(&mut self, vm: &mut Vm, tag: u32) -> bool {
        let shared = &self.frames[tag];
        let is_past = |maker: &(FrameId, u32)| *maker != BY_HAND && !self.makers.contains(maker);
        let is_unsourced =
            shared.is_sourced && !shared.is_remade || shared.maker.as_deref().is_some_and(is_past);
        // A later kingdom's top level may make frames by an earlier one's functions.
        let is_building =
            || self.kingdoms.iter().any(|(at, it)| at > shared.kingdom && it.has_files && !it.is_built);
        let goes =
            is_unsourced && shared.is_mine() && self.kingdoms[shared.kingdom].is_built && !is_building();
        if goes {
            self.bury(vm, tag);
        }
        goes
    }
}
