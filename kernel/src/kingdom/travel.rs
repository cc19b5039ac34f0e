//! Code and the first values of names, on their way between peers.

use goal_lang::{Ask, Error, Global, Load, Loaded, Neighbours, Space, Value, Vm};
use goal_low::{Datum, KingdomId, UnitId};

use super::{Kingdom, Kingdoms, link_of};
use crate::inbox::Hold;
use crate::limits::{MAX_KINGDOM_FILES, SOURCE_GROWTH};
use crate::source::SourceFile;
use crate::trust::Seal;
use crate::view::Topic;
use crate::wire::{Link, Message, Unit};
use crate::world::World;

/// Finds foreign names as the code's author did, and else, for a typed line of another edition, in the present one.
struct Recorded<'a>(&'a [Link], &'a Kingdoms, Option<Space>);

impl Neighbours for Recorded<'_> {
    fn answer(&mut self, vm: &Vm, ask: Ask<'_>) -> Result<Option<Space>, Error> {
        let link = self.0.iter().find(|link| (link.kind, link.name.as_str()) == link_of(ask));
        let present =
            self.2.filter(|&space| matches!(ask, Ask::Name { name, .. } if vm.global(space, name).is_some()));
        Ok(link.and_then(|link| self.1.find(link.kingdom)).map(|at| self.1[at].space).or(present))
    }
}

impl World {
    /// Compiles a unit whose top level has run elsewhere, or at another time.
    pub(super) fn load_unit(
        &self,
        vm: &mut Vm,
        space: Space,
        heir_of: Option<Space>,
        unit: &Unit,
    ) -> Result<Loaded, Vec<Error>> {
        let sources: Vec<_> =
            unit.uncut.as_ref().unwrap_or(&unit.files).iter().map(SourceFile::to_goal).collect();
        let (typed, is_edition) = (unit.typed, !unit.typed && heir_of.is_none());
        let is_foreign = unit.author != self.config.peer;
        let load =
            Load { typed, is_foreign, is_edition, runs_here: false, heir_of, ..Load::new(space, &sources) };
        vm.load(load, &mut Recorded(&unit.links, &self.kingdoms, heir_of.filter(|_| unit.typed)))
    }

    pub(crate) fn take_relic(&mut self, vm: &mut Vm, from: u32, unit: Unit) {
        let at = self.kingdoms.find(unit.kingdom_id()).filter(|&at| !self.kingdoms[at].quota.is_exhausted);
        match at {
            _ if !self.is_sealed_by(unit.author, unit.seal, "unit", &unit.digest()) => {
                self.tell_of_forgery(from, "code")
            }
            Some(at) => self.kingdoms[at].quota.memory.during(|| self.load_relic(vm, unit)),
            None => {}
        }
    }

    /// Compiles a unit of another edition for the sake of its functions, apart, so that it redefines nothing.
    pub(super) fn load_relic(&mut self, vm: &mut Vm, unit: Unit) {
        let Some(at) = self.kingdoms.find(unit.kingdom_id()).filter(|_| !self.kingdoms.has_unit(unit.id()))
        else {
            return;
        };
        let space = *self.kingdoms[at].relics.get_or_insert_with(|| vm.add_space());
        if let Ok(loaded) = self.load_unit(vm, space, Some(self.kingdoms[at].space), &unit) {
            self.register(vm, unit, loaded.codes);
        }
    }

    /// Compiles another's code, if it is the next that is lacking.
    pub(crate) fn take_unit(
        &mut self,
        vm: &mut Vm,
        from: u32,
        unit: Unit,
        (edition, index, seal): (u64, u32, Seal),
    ) {
        let known = self.kingdoms.find(unit.kingdom_id()).map(|at| &self.kingdoms[at]);
        if known.is_some_and(|it| it.is_home || it.edition == edition && (index as usize) < it.chain.len()) {
            return;
        }
        let (digest, size) = (unit.digest(), unit.files.iter().map(|file| file.text.len()).sum::<usize>());
        let is_sound = (1..=MAX_KINGDOM_FILES).contains(&unit.files.len())
            && self.is_sealed_by(unit.author, seal, "place", &(digest, edition, index))
            && self.is_sealed_by(unit.author, unit.seal, "unit", &digest);
        if !is_sound {
            return self.tell_of_forgery(from, "code");
        }
        let Some(at) = self.admit_kingdom(vm, unit.author, &unit.kingdom) else { return };
        let (is_authors, known) = (self.members[from as usize].id == unit.author, self.kingdoms[at].edition);
        if known != edition && (is_authors || known < edition && self.host_of(at).is_none()) {
            self.kingdoms.begin_edition(at, edition);
            self.kingdoms[at].quota.is_exhausted = false;
        }
        let (most, quota) = (self.config.memory, &mut self.kingdoms[at].quota);
        quota.is_exhausted |= quota.memory.bytes() + size * SOURCE_GROWTH > most;
        self.review_halts(vm);
        let Kingdom { space, ref chain, ref quota, .. } = self.kingdoms[at];
        if self.kingdoms[at].edition != edition || quota.is_exhausted {
            return;
        }
        match (index as usize == chain.len())
            .then(|| quota.memory.during(|| self.load_unit(vm, space, None, &unit)))
        {
            Some(Ok(loaded)) => {
                self.install(vm, at, (unit, Some(seal)), loaded);
                self.wake_dormant(vm);
            }
            Some(Err(errors)) if unit.links.is_empty() => {
                let cause = errors.first().map(|error| error.render(false)).unwrap_or_default();
                if self.may_speak(from, &cause) {
                    self.out.notice(format!("{} does not compile here: {cause}", self.title(at)));
                }
            }
            // It builds on code that has not come yet.
            _ => self.ask_for_code(from),
        }
    }

    /// Asks once for each state of this peer's code, so that code which never compiles is not asked for again.
    pub(crate) fn ask_for_code(&mut self, from: u32) {
        let held: Vec<_> = self.kingdoms.iter().map(|(_, it)| it.holding()).collect();
        let inbox = &mut self.members[from as usize].inbox;
        if inbox.may_ask(self.kingdoms.compiled) {
            let missing = inbox.missing;
            self.send_to(from, &Message::WantCode { held, missing });
        }
    }

    /// With the charters and first values of others' kingdoms, whose authors may have left.
    pub(crate) fn send_code(
        &mut self,
        vm: &Vm,
        to: u32,
        held: &[(KingdomId, u64, u32)],
        missing: Option<UnitId>,
    ) {
        let has = |kingdom: &Kingdom| {
            held.iter().find(|it| (it.0, it.1) == (kingdom.id, kingdom.edition)).map_or(0, |it| it.2)
        };
        self.send_units(to, |kingdom, index| has(kingdom) <= index);
        let is_lacking = |it: &Kingdom| !it.is_home && has(it) < it.holding().2;
        for at in self.kingdoms.iter().filter(|(_, it)| is_lacking(it)).map(|it| it.0).collect::<Vec<_>>() {
            self.send_facts(vm, to, at);
        }
        let relics = missing.map(|unit| self.relics_up_to(unit)).unwrap_or_default();
        self.send_to(to, &Message::CodeSent { relics });
    }

    /// A unit, after the lines of its kingdom that it may build on, which the asker's edition may lack.
    fn relics_up_to(&self, last: UnitId) -> Vec<Unit> {
        let Some((end, _, last)) = self.kingdoms.units.get_full(&last) else { return Vec::new() };
        let is_before = |unit: &&Unit| last.typed && unit.typed && unit.kingdom_id() == last.kingdom_id();
        self.kingdoms.units.values().take(end).filter(is_before).chain([last]).cloned().collect()
    }

    fn send_units(&mut self, to: u32, wanted: impl Fn(&Kingdom, u32) -> bool) {
        for (at, index) in self.kingdoms.order.clone() {
            if wanted(&self.kingdoms[at], index) {
                self.send_to(to, &self.code_message(at, index));
            }
        }
    }

    pub(super) fn code_message(&self, at: u32, index: u32) -> Message {
        let Kingdom { edition, chain, seals, .. } = &self.kingdoms[at];
        let (unit, seal) = (self.kingdoms.units[&chain[index as usize]].clone(), seals[index as usize]);
        Message::Code { unit, edition: *edition, index, seal }
    }

    /// The start of a meeting: the kingdoms that this peer runs, and those that it keeps for an absent author.
    pub(crate) fn introduce_kingdoms(&mut self, vm: &Vm, to: u32) {
        let is_kept = |at: u32, it: &Kingdom| {
            it.is_home || self.members[0].interest.has(Topic::Estate(it.id)) && self.host_of(at).is_none()
        };
        let kept: Vec<_> =
            self.kingdoms.iter().filter(|(at, it)| is_kept(*at, it)).map(|(at, it)| (at, it.id)).collect();
        self.send_units(to, |kingdom, _| kept.iter().any(|it| it.1 == kingdom.id));
        kept.into_iter().for_each(|(at, _)| self.send_facts(vm, to, at));
    }

    fn send_facts(&mut self, vm: &Vm, to: u32, kingdom: u32) {
        self.charter(kingdom, false)
            .into_iter()
            .for_each(|charter| self.send_to(to, &Message::Charter(charter)));
        for index in 0..self.kingdoms[kingdom].values.len() {
            self.send_to(to, &self.global_message(vm, kingdom, index));
        }
        self.send_bindings(to, kingdom);
    }

    pub(super) fn global_message(&self, vm: &Vm, kingdom: u32, index: usize) -> Message {
        let Kingdom { id, edition, values, .. } = &self.kingdoms[kingdom];
        let (global, (serial, value)) = values.get_index(index).expect("the index is one of them");
        Message::Global {
            kingdom: *id,
            edition: *edition,
            name: vm.global_name(*global).1.into(),
            serial: *serial,
            value: value.clone(),
        }
    }

    /// A value that cannot be shared, such as a plain frame, stays here.
    pub(crate) fn announce_global(&mut self, vm: &mut Vm, global: Global) {
        let Some((at, value)) = self.kingdoms.of_space(vm.global_name(global).0).zip(vm.get(global).cloned())
        else {
            return;
        };
        if !self.has_network() || self.measure(vm, &value).is_err() {
            self.kingdoms[at].values.shift_remove(&global);
            return;
        }
        self.kingdoms.last_serial += 1;
        let index = self.keep_value(vm, at, global, self.kingdoms.last_serial, self.pack(vm, &value));
        if self.audience > 0 {
            self.send_all(&self.global_message(vm, at, index));
        }
    }

    pub(super) fn keep_value(
        &mut self,
        vm: &Vm,
        at: u32,
        global: Global,
        serial: u64,
        value: Datum,
    ) -> usize {
        self.save_value(at, vm.global_name(global).1, serial, &value);
        self.kingdoms[at].values.insert_full(global, (serial, value)).0
    }

    /// Empties the top-level names of a kingdom that has been halted.
    pub(crate) fn forget_values(&mut self, vm: &mut Vm, at: u32) {
        let space = self.kingdoms[at].space;
        let globals: Vec<_> = vm.names(space).filter_map(|name| vm.global(space, name)).collect();
        for global in globals {
            if vm.is_state(global) && vm.get(global).is_some_and(|value| value.as_frame().is_none()) {
                vm.set(global, Value::NIL);
            }
        }
        self.kingdoms[at].values.clear();
    }

    pub(crate) fn take_global(
        &mut self,
        vm: &mut Vm,
        from: u32,
        (kingdom, edition): (KingdomId, u64),
        name: &str,
        serial: u64,
        value: &Datum,
    ) -> Result<(), Hold> {
        let at = self.kingdoms.find(kingdom).ok_or(Hold::Code)?;
        // Another's word counts only while the author cannot give its own.
        let is_relayed = self.member_of(self.kingdoms[at].author) != Some(from);
        let is_current = self.kingdoms[at].edition == edition;
        let is_unheeded = !is_current || self.host_of(at).is_some() || !self.may_inherit(from, at);
        if is_relayed && is_unheeded || self.kingdoms[at].quota.is_halted {
            return Ok(());
        } else if !is_current {
            return Err(Hold::Code);
        }
        let global = vm.global(self.kingdoms[at].space, name).ok_or(Hold::Code)?;
        let is_newer = self.kingdoms[at].values.get(&global).is_none_or(|known| known.0 < serial);
        if is_newer && vm.is_state(global) {
            let unpacked = self.unpack(vm, from, value)?;
            vm.set(global, unpacked);
            self.keep_value(vm, at, global, serial, value.clone());
        }
        Ok(())
    }
}
