//! From a save back to a world.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use goal_lang::Vm;
use goal_low::{Datum, KingdomId, UnitId};
use orbi_proc::{Records, Shelf};
use serde::de::DeserializeOwned;

use super::{Dormant, SavedKingdom, SavedValue};
use crate::clock::{NEVER, Time, tick_of};
use crate::history::Tenure;
use crate::members::ME;
use crate::owners::Company;
use crate::run::Kind;
use crate::state::Fill;
use crate::trust::Mutes;
use crate::wire::{Grave, Unit, Whole, hash, mix};
use crate::world::World;

#[derive(Default)]
pub(crate) struct Saved {
    pub(crate) clock: Time,
    pub(crate) kingdoms: BTreeMap<KingdomId, SavedKingdom>,
    pub(crate) units: BTreeMap<UnitId, Unit>,
    values: Vec<SavedValue>,
    frames: Vec<Whole>,
    graves: Vec<Grave>,
    company: Company,
    mutes: Mutes,
}

/// The kingdoms and the units that some saved things mention.
#[derive(Default)]
pub(crate) struct Needs {
    pub(crate) kingdoms: BTreeSet<KingdomId>,
    pub(crate) units: BTreeSet<UnitId>,
}

impl Needs {
    fn add(&mut self, datum: &Datum) {
        match datum {
            Datum::List(items) => items.iter().for_each(|item| self.add(item)),
            Datum::Map(entries) => {
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|it| self.add(it))
            }
            Datum::Class(kingdom, _) => _ = self.kingdoms.insert(*kingdom),
            Datum::Function(code, captures) => {
                self.units.insert(code.unit);
                captures.iter().for_each(|item| self.add(item));
            }
            _ => {}
        }
    }
}

fn add_texts<'a>(datum: &'a Datum, texts: &mut BTreeSet<&'a str>) {
    match datum {
        Datum::Text(text) => _ = texts.insert(text),
        Datum::List(items) | Datum::Function(_, items) => items.iter().for_each(|it| add_texts(it, texts)),
        Datum::Map(entries) => {
            entries.iter().flat_map(|it| [&it.0, &it.1]).for_each(|it| add_texts(it, texts))
        }
        _ => {}
    }
}

fn read<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::take_from_bytes(bytes).ok().filter(|(_, rest)| rest.is_empty()).map(|(record, _)| record)
}

impl Saved {
    pub(crate) fn read(records: Records) -> Result<Self, String> {
        let mut saved = Self::default();
        for ((shelf, key), bytes) in records {
            let is_read = match shelf {
                Shelf::World if key == Company::KEY => read(&bytes).map(|it| saved.company = it),
                Shelf::World if key == Mutes::KEY => read(&bytes).map(|it| saved.mutes = it),
                Shelf::World => {
                    read(&bytes).filter(|&clock| clock < NEVER / 4).map(|clock| saved.clock = clock)
                }
                Shelf::Kingdom => read(&bytes).map(|it| _ = saved.kingdoms.insert(KingdomId(key), it)),
                Shelf::Code => read(&bytes)
                    .map(|(unit, uncut)| _ = saved.units.insert(UnitId(key), Unit { uncut, ..unit })),
                Shelf::Value => read(&bytes).map(|it| saved.values.push(it)),
                Shelf::Frame => read(&bytes).map(|it| saved.frames.push(it)),
                Shelf::Grave => read(&bytes).map(|it| saved.graves.push(it)),
            };
            is_read.ok_or_else(|| format!("a record on its shelf {shelf:?} cannot be read"))?;
        }
        saved.frames.sort_by_key(|whole| (whole.rank, whole.frame));
        Ok(saved)
    }

    /// Whether a kingdom has files, and was not only built at a terminal.
    pub(crate) fn has_files(&self, kingdom: KingdomId) -> bool {
        let first = self.kingdoms.get(&kingdom).and_then(|it| self.units.get(it.chain.first()?));
        first.is_some_and(|unit| !unit.typed)
    }

    pub(crate) fn has_frames(&self, kingdom: KingdomId) -> bool {
        self.frames.iter().any(|whole| whole.kingdom == kingdom)
    }

    /// All that is needed, step by step, by these kingdoms and by the frames of those that pass `is_awake`.
    fn needs(
        &self,
        kingdoms: impl Iterator<Item = KingdomId>,
        is_awake: impl Fn(KingdomId) -> bool,
    ) -> Needs {
        let mut needs = Needs { kingdoms: kingdoms.collect(), ..Needs::default() };
        for whole in self.frames.iter().filter(|whole| is_awake(whole.kingdom)) {
            needs.kingdoms.extend([whole.kingdom, whole.class.0]);
            whole.slots.iter().for_each(|slot| needs.add(&slot.2));
        }
        loop {
            let known = (needs.kingdoms.len(), needs.units.len());
            for value in &self.values {
                if needs.kingdoms.contains(&value.kingdom) {
                    needs.add(&value.value);
                }
            }
            let chains =
                needs.kingdoms.iter().filter_map(|id| self.kingdoms.get(id)).flat_map(|it| &it.chain);
            for unit in
                needs.units.iter().chain(chains).filter_map(|id| self.units.get(id)).collect::<Vec<_>>()
            {
                needs.kingdoms.extend(unit.links.iter().map(|link| link.kingdom).chain([unit.kingdom_id()]));
            }
            if known == (needs.kingdoms.len(), needs.units.len()) {
                return needs;
            }
        }
    }
}

impl World {
    /// A kingdom of this peer's that is not being run lies in the save untouched.
    fn is_awake(&self, saved: &Saved, kingdom: KingdomId) -> bool {
        saved.kingdoms.get(&kingdom).is_some_and(|it| it.charter.law.terms.author != self.config.peer)
            || self.kingdoms.find(kingdom).is_some_and(|at| self.kingdoms[at].is_home)
    }

    /// This peer's kingdoms are compiled, and their top levels have yet to run.
    pub(crate) fn restore(&mut self, vm: &mut Vm, mut saved: Saved) {
        let homes = self.own_kingdoms().into_iter().map(|at| self.kingdoms[at].id);
        let needs = saved.needs(homes, |kingdom| self.is_awake(&saved, kingdom));
        self.weed(&saved);
        self.restore_code(vm, &saved, &needs);
        self.settle_kingdoms(vm, &saved);
        self.recall_company(std::mem::take(&mut saved.company));
        for &grave in &saved.graves {
            self.recall_grave(grave);
        }
        let mut is_binding = self.restore_bindings(&saved).into_iter();
        saved.values.retain(|_| is_binding.next() != Some(true));
        let (values, mut frames) = (std::mem::take(&mut saved.values), std::mem::take(&mut saved.frames));
        frames.retain(|whole| self.is_awake(&saved, whole.kingdom));
        self.restore_state(vm, values, frames);
        self.tell_of_classless();
        self.trust.mutes = std::mem::take(&mut saved.mutes);
        self.review_halts(vm);
    }

    pub(crate) fn tell_of_classless(&mut self) {
        let mut classless = BTreeMap::<_, usize>::new();
        self.saving
            .dormant
            .frames
            .values()
            .for_each(|whole| *classless.entry(&whole.class.1).or_default() += 1);
        for (class, count) in classless {
            self.out.notice(format!(
                "`{class}` is not declared, so {count} saved frames of it stay in the save until it is"
            ));
        }
    }

    /// Gives, for each saved value, whether it was an asset's binding.
    fn restore_bindings(&mut self, saved: &Saved) -> Vec<bool> {
        let texts = LazyCell::new(|| {
            let slots = saved.frames.iter().flat_map(|whole| &whole.slots).map(|slot| &slot.2);
            let mut texts = BTreeSet::new();
            slots.chain(saved.values.iter().map(|it| &it.value)).for_each(|it| add_texts(it, &mut texts));
            texts
        });
        let restore = |SavedValue { kingdom, name, serial, value }: &SavedValue| {
            let is_own =
                saved.kingdoms.get(kingdom).is_some_and(|it| it.charter.law.terms.author == self.config.peer);
            self.restore_binding((*kingdom, is_own), (name, *serial, value), |path| texts.contains(path))
        };
        saved.values.iter().map(restore).collect()
    }

    /// Some code has come, which may be what saved lines and frames were waiting for.
    pub(crate) fn wake_dormant(&mut self, vm: &mut Vm) {
        if !self.saving.dormant.frames.is_empty() || !self.saving.dormant.lines.is_empty() {
            self.retry_lines(vm);
            let Dormant { values, frames, .. } = &mut self.saving.dormant;
            let (values, mut frames) =
                (std::mem::take(values), Vec::from_iter(std::mem::take(frames).into_values()));
            frames.sort_by_key(|whole| (whole.rank, whole.frame));
            self.restore_state(vm, values, frames);
        }
    }

    fn restore_state(&mut self, vm: &mut Vm, values: Vec<SavedValue>, frames: Vec<Whole>) {
        for saved in values {
            let Some(at) = self.kingdoms.find(saved.kingdom) else { continue };
            if self.restore_value(vm, at, &saved.name, saved.serial, &saved.value) {
            } else if self.saving.dormant.lines.iter().any(|line| line.0 == at) {
                self.saving.dormant.values.push(saved);
            } else {
                self.erase(Shelf::Value, mix(saved.kingdom.0, hash(saved.name.as_bytes())));
            }
        }
        let mut tags = Vec::new();
        for whole in frames {
            let era = self.kingdoms.find(whole.kingdom).map_or(0, |at| self.kingdoms[at].era);
            if whole.epoch.life < era
                || self.graves.find(whole.frame).is_some_and(|it| whole.epoch.life <= it.life)
            {
                self.erase(Shelf::Frame, whole.frame.0);
            } else if self.frames.held(whole.frame).is_some() {
                // Somebody has brought it meanwhile.
            } else if let Some(tag) = self.restore_frame(vm, &whole) {
                tags.push(tag);
            } else {
                self.keep_classless(vm, whole);
            }
        }
        for tag in tags.into_iter().filter(|_| !self.config.safe).collect::<Vec<_>>() {
            self.drop_dead_relations(vm, self.frames[tag].frame);
            self.resume_timers(vm, tag);
            // Those that the top level makes get theirs from it.
            let shared = &self.frames[tag];
            let slots = vm.frame_layout(shared.frame).slots.iter().enumerate();
            let unset = slots
                .filter(|(at, slot)| !shared.is_sourced && !slot.prefixes.local && !shared.written.has(*at));
            let unset: Vec<_> = unset.filter(|(_, slot)| slot.is_computed()).map(|(at, _)| at).collect();
            let started = vm.start_defaults(shared.frame, &unset);
            self.queue_task(vm, self.run_for(tag, Kind::Authority), started);
        }
    }

    fn restore_frame(&mut self, vm: &mut Vm, whole: &Whole) -> Option<u32> {
        let contents = self.read_whole(vm, ME, whole).ok().filter(|it| !self.is_retired(vm, it.class))?;
        let tag = self.entry(vm, whole.frame).ok().filter(|&tag| !self.frames[tag].is_mine())?;
        self.hold(vm, tag, ME, whole, contents, Fill::Own);
        self.frames[tag].departures = self.witnessed_since(tag);
        let shared = &mut self.frames[tag];
        (shared.is_restored, shared.is_saved) = (true, true);
        (shared.committed, shared.beat) = (shared.version, tick_of(self.clock.now));
        self.follow_mode(vm, tag);
        self.own(vm, tag, Tenure::Heir);
        Some(tag)
    }

    /// Erases the code of others' kingdoms, and of earlier editions, that nothing in the save needs.
    fn weed(&mut self, saved: &Saved) {
        let own = saved
            .kingdoms
            .iter()
            .filter(|(_, it)| it.charter.law.terms.author == self.config.peer)
            .map(|(id, _)| *id);
        let mut needs = saved.needs(own, |_| true);
        for (id, kingdom) in &saved.kingdoms {
            match needs.kingdoms.contains(id) {
                true => needs.units.extend(&kingdom.chain),
                false => self.erase(Shelf::Kingdom, id.0),
            }
        }
        for id in saved.units.keys().filter(|id| !needs.units.contains(id)) {
            if !self.kingdoms.has_unit(*id) {
                self.erase(Shelf::Code, id.0);
            }
        }
        for value in saved.values.iter().filter(|value| !needs.kingdoms.contains(&value.kingdom)) {
            self.erase(Shelf::Value, mix(value.kingdom.0, hash(value.name.as_bytes())));
        }
    }
}
