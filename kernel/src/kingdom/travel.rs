//! Code and the first values of names, on their way between peers.

use goal_lang::{Ask, Error, Global, Load, Loaded, Neighbours, Space, Vm};
use goal_low::{Datum, KingdomId, UnitId};

use super::{Kingdom, Kingdoms, link_of};
use crate::inbox::Hold;
use crate::source::SourceFile;
use crate::wire::{Link, Message, Unit};
use crate::world::World;

/// Finds foreign names as the code's author did.
struct Recorded<'a>(&'a [Link], &'a Kingdoms);

impl Neighbours for Recorded<'_> {
    fn answer(&mut self, _: &Vm, ask: Ask<'_>) -> Result<Option<Space>, Error> {
        let link = self.0.iter().find(|link| (link.kind, link.name.as_str()) == link_of(ask));
        Ok(link.and_then(|link| self.1.find(link.kingdom)).map(|at| self.1[at].space))
    }
}

impl World {
    fn load_foreign(&self, vm: &mut Vm, space: Space, unit: &Unit) -> Result<Loaded, Vec<Error>> {
        let sources: Vec<_> = unit.files.iter().map(SourceFile::to_goal).collect();
        let load = Load { typed: unit.typed, runs_here: false, ..Load::new(space, &sources) };
        vm.load(load, &mut Recorded(&unit.links, &self.kingdoms))
    }

    /// Compiles another edition for the sake of its functions, apart, so that it redefines nothing.
    pub(crate) fn take_relic(&mut self, vm: &mut Vm, chain: Vec<Unit>) {
        if chain.last().is_none_or(|unit| self.kingdoms.codes.contains_key(&unit.id())) {
            return;
        }
        let space = vm.add_space();
        for unit in chain {
            let Ok(loaded) = self.load_foreign(vm, space, &unit) else { return };
            if !self.kingdoms.codes.contains_key(&unit.id()) {
                self.kingdoms.register(unit.id(), loaded.codes);
                self.kingdoms.relics.push(unit);
            }
        }
    }

    /// A unit and those before it, if its edition is not the one that both peers have.
    fn relic(&self, wanted: UnitId, held: &[(KingdomId, u64, u32)]) -> Option<Vec<Unit>> {
        let Kingdoms { units, relics, .. } = &self.kingdoms;
        let is_foreign =
            |unit: &&Unit| held.iter().any(|it| it.0 == unit.kingdom_id() && it.1 != unit.edition);
        let last = relics.iter().chain(units.iter().filter(is_foreign)).find(|unit| unit.id() == wanted)?;
        let place = |unit: &Unit| (unit.kingdom_id(), unit.edition, unit.index);
        let link = |index| {
            relics.iter().chain(units).find(|unit| place(unit) == (last.kingdom_id(), last.edition, index))
        };
        (0..=last.index).map(|index| link(index).cloned()).collect()
    }

    /// Compiles another's code, if it is the next that is lacking.
    pub(crate) fn take_unit(&mut self, vm: &mut Vm, from: u32, unit: Unit) {
        if unit.author == self.config.peer {
            return;
        }
        let at = self.kingdoms.entry(vm, unit.author, &unit.kingdom);
        let (kingdom, member) = (&mut self.kingdoms[at], &self.members[from as usize]);
        let is_current = member.id == unit.author && member.session == unit.edition;
        if kingdom.edition != unit.edition && (is_current || kingdom.units == 0) {
            (kingdom.edition, kingdom.units) = (unit.edition, 0);
            kingdom.values.clear();
            let Kingdoms { units, relics, .. } = &mut self.kingdoms;
            relics.extend(units.extract_if(.., |old| old.kingdom_id() == unit.kingdom_id()));
        }
        let Kingdom { edition, units, space, .. } = self.kingdoms[at];
        if edition != unit.edition || unit.index < units {
            return;
        }
        match (unit.index == units).then(|| self.load_foreign(vm, space, &unit)) {
            Some(Ok(loaded)) => self.install(vm, at, unit, loaded),
            Some(Err(errors)) if unit.links.is_empty() => {
                let cause = errors.first().map(|error| error.render(false)).unwrap_or_default();
                self.out.notice(format!("{} does not compile here: {cause}", self.title(at)));
            }
            // It builds on code that has not come yet.
            _ => self.ask_for_code(from),
        }
    }

    /// Asks once for each state of this peer's code, so that code which never compiles is not asked for again.
    pub(crate) fn ask_for_code(&mut self, from: u32) {
        let held: Vec<_> = self.kingdoms.iter().map(|(_, it)| (it.id, it.edition, it.units)).collect();
        let inbox = &mut self.members[from as usize].inbox;
        if inbox.may_ask(self.kingdoms.codes.len()) {
            let missing = inbox.missing;
            self.send_to(from, &Message::WantCode { held, missing });
        }
    }

    /// With the first values of the others' kingdoms, whose authors may have left.
    pub(crate) fn send_code(
        &mut self,
        vm: &Vm,
        to: u32,
        held: &[(KingdomId, u64, u32)],
        missing: Option<UnitId>,
    ) {
        self.send_units(to, |unit| {
            !held.iter().any(|it| (it.0, it.1) == (unit.kingdom_id(), unit.edition) && unit.index < it.2)
        });
        if let Some(chain) = missing.and_then(|unit| self.relic(unit, held)) {
            self.send_to(to, &Message::Relic { chain });
        }
        let is_lacking = |it: &Kingdom| {
            it.author != Some(self.config.peer) && !held.contains(&(it.id, it.edition, it.units))
        };
        for at in self.kingdoms.iter().filter(|(_, it)| is_lacking(it)).map(|it| it.0).collect::<Vec<_>>() {
            self.send_values(vm, to, at);
        }
        self.send_to(to, &Message::Code { unit: None, answers: true });
    }

    fn send_units(&mut self, to: u32, wanted: impl Fn(&Unit) -> bool) {
        for unit in self.kingdoms.units.iter().filter(|unit| wanted(unit)).cloned().collect::<Vec<_>>() {
            self.send_to(to, &Message::Code { unit: Some(unit), answers: false });
        }
    }

    /// The start of a snapshot: this peer's code, where it lies, and the first values of its names.
    pub(crate) fn introduce_kingdoms(&mut self, vm: &Vm, to: u32) {
        let me = self.config.peer;
        self.send_units(to, |unit| unit.author == me);
        for at in self.own_kingdoms() {
            self.plot_message(at, false).into_iter().for_each(|plot| self.send_to(to, &plot));
            self.send_values(vm, to, at);
        }
    }

    fn send_values(&mut self, vm: &Vm, to: u32, kingdom: u32) {
        for index in 0..self.kingdoms[kingdom].values.len() {
            self.send_to(to, &self.global_message(vm, kingdom, index));
        }
    }

    fn global_message(&self, vm: &Vm, kingdom: u32, index: usize) -> Message {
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
        if self.config.world.is_empty() || self.measure(vm, &value).is_err() {
            self.kingdoms[at].values.shift_remove(&global);
            return;
        }
        self.kingdoms.last_serial += 1;
        let entry = (self.kingdoms.last_serial, self.pack(vm, &value));
        let (index, _) = self.kingdoms[at].values.insert_full(global, entry);
        if self.audience > 0 {
            self.send_all(&self.global_message(vm, at, index));
        }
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
        let author = self.member_of(self.kingdoms[at].author);
        // Another's word counts only while the author cannot give its own.
        let is_relayed = author != Some(from);
        let is_current = self.kingdoms[at].edition == edition;
        if is_relayed && (!is_current || author.is_some_and(|it| self.members[it as usize].present)) {
            return Ok(());
        } else if !is_current {
            return Err(Hold::Code);
        }
        let global = vm.global(self.kingdoms[at].space, name).ok_or(Hold::Code)?;
        let is_newer = self.kingdoms[at].values.get(&global).is_none_or(|known| known.0 < serial);
        if is_newer && vm.is_state(global) {
            let unpacked = self.unpack(vm, from, value)?;
            vm.set(global, unpacked);
            self.kingdoms[at].values.insert(global, (serial, value.clone()));
        }
        Ok(())
    }
}
