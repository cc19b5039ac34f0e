//! This peer's kingdoms at its start, and the code that comes out of its save.

use goal_lang::{Error, Value, Vm, declared_names};
use goal_low::{Datum, UnitId};
use orbi_proc::Shelf;

use crate::members::ME;
use crate::run::Run;
use crate::save::{Needs, Saved, SavedKingdom};
use crate::schedule::Role;
use crate::source::{Source, SourceFile};
use crate::view::Topic;
use crate::wire::{Unit, kingdom_id};
use crate::world::World;

impl World {
    /// Compiles and places this peer's kingdoms, restores what it saved, and queues the top levels. With no
    /// source, it has an empty kingdom.
    pub(crate) fn found(&mut self, vm: &mut Vm, sources: &[Source], saved: Saved) -> Result<(), Vec<String>> {
        let (color, me) = (self.config.color, self.config.peer);
        self.clock.advance(saved.clock);
        if sources.is_empty() {
            let mut name = self.config.name.clone();
            while saved.has_files(kingdom_id(me, &name)) {
                name.push_str("-visiting");
            }
            self.open_home(vm, &name, &saved);
        }
        for source in sources {
            let kingdom = self.open_home(vm, &source.name, &saved);
            if std::mem::replace(&mut self.kingdoms[kingdom].has_files, true) {
                return Err(vec![
                    Error::new(format!("two kingdoms are named {}: rename one", source.name)).render(color),
                ]);
            }
            let compiled = self.compile(vm, kingdom, source.files.clone(), false);
            let main = compiled
                .map_err(|errors| errors.iter().map(|error| error.render(color)).collect::<Vec<_>>())?;
            if !self.config.safe {
                // The same seed at each start gives the top level the same chance.
                let run = Run { seed: self.kingdoms[kingdom].id.0, ..self.own_run(kingdom) };
                let id = vm.start_code(main, Value::NIL, &[]).map_err(|error| vec![error.render(color)])?;
                let ticket = self.tasks.add(vm, id, run, Role::TopLevel);
                self.tasks.queue(ticket);
                self.prompt.await_top_level(ticket);
            }
        }
        // What was built by hand stays, under whatever name its builder comes back.
        for (&id, kingdom) in &saved.kingdoms {
            if kingdom.charter.author == me && !saved.has_files(id) && saved.has_frames(id) {
                self.open_home(vm, &kingdom.charter.name, &saved);
            }
        }
        self.restore(vm, saved);
        Ok(())
    }

    fn open_home(&mut self, vm: &mut Vm, name: &str, saved: &Saved) -> u32 {
        let at = self.kingdoms.entry(vm, self.config.peer, name);
        let (kingdom, config) = (&mut self.kingdoms[at], &self.config);
        if !std::mem::replace(&mut kingdom.is_home, true) {
            let last = saved.kingdoms.get(&kingdom.id);
            // By the calendar too, so that it rises though the save is lost.
            let edition = config.started << 20 | config.session >> 44;
            kingdom.edition = last.map_or(1, |it| it.edition.saturating_add(1)).max(edition);
            kingdom.era =
                last.map_or(if config.fresh { config.started as u32 } else { 0 }, |it| it.charter.era);
            kingdom.is_unsaved = true;
            let id = kingdom.id;
            [Topic::Home(id), Topic::Estate(id)].into_iter().for_each(|topic| _ = self.wish(topic, true));
        }
        at
    }

    pub(crate) fn saved_kingdom(&self, at: u32) -> Option<SavedKingdom> {
        let kingdom = &self.kingdoms[at];
        Some(SavedKingdom {
            charter: self.charter(at, true)?,
            edition: kingdom.edition,
            chain: kingdom.chain.clone(),
        })
    }

    /// Compiles others' kingdoms as they were, and the lines that were typed into this peer's.
    pub(crate) fn restore_code(&mut self, vm: &mut Vm, saved: &Saved, needs: &Needs) {
        let mut chains = Vec::new();
        for kingdom in needs.kingdoms.iter().filter_map(|id| saved.kingdoms.get(id)) {
            let known = self.kingdoms.find(kingdom_id(kingdom.charter.author, &kingdom.charter.name));
            let mut chain: Vec<_> = kingdom.chain.iter().filter_map(|id| saved.units.get(id)).collect();
            let Some(at) = known.or_else(|| self.take_charter(vm, ME, &kingdom.charter)) else { continue };
            if self.kingdoms[at].is_home {
                let has_changed =
                    self.kingdoms[at].chain.first().is_some_and(|first| Some(first) != kingdom.chain.first());
                chain.retain(|unit| unit.typed && self.still_stands(vm, at, unit, has_changed));
            } else {
                self.kingdoms[at].edition = kingdom.edition;
            }
            chain.reverse();
            chains.push((at, chain));
        }
        // A unit may need another kingdom's, so each chain goes as far as it can, until none can go on.
        while chains.iter().any(|(_, chain)| !chain.is_empty()) {
            let (before, mut stuck) = (self.kingdoms.compiled, None);
            for (index, (at, chain)) in chains.iter_mut().enumerate() {
                while let Some(&unit) = chain.last() {
                    match self.load_unit(vm, self.kingdoms[*at].space, None, unit) {
                        Ok(loaded) => self.install(vm, *at, unit.clone(), loaded),
                        Err(errors) => {
                            stuck.get_or_insert((index, errors));
                            break;
                        }
                    }
                    chain.pop();
                }
            }
            if let Some((index, errors)) = stuck.filter(|_| self.kingdoms.compiled == before) {
                let (at, chain) = &mut chains[index];
                let why = format!("no longer compiles: {}", errors.first().map_or("", Error::message));
                chain.pop().into_iter().for_each(|unit| self.set_unit_aside(*at, unit, &why));
                // Another's chain is of no use past a gap, and gives way to any edition.
                if !self.kingdoms[*at].is_home {
                    self.kingdoms[*at].edition = 0;
                }
            }
        }
        needs
            .units
            .iter()
            .filter_map(|id| saved.units.get(id))
            .for_each(|unit| self.take_relic(vm, unit.clone()));
    }

    /// A line that declared nothing is needed only by a stored function. One that redefined a name of the
    /// files gives way to them once they are edited.
    fn still_stands(&mut self, vm: &Vm, at: u32, line: &Unit, have_files_changed: bool) -> bool {
        let names = declared_names(&line.files.iter().map(SourceFile::to_goal).collect::<Vec<_>>());
        let shadowed = names
            .iter()
            .find(|name| have_files_changed && vm.global(self.kingdoms[at].space, name).is_some());
        if let Some(name) = shadowed {
            self.set_unit_aside(at, line, &format!("gives way to the `{name}` of its edited source"));
        }
        !names.is_empty() && shadowed.is_none()
    }

    fn set_unit_aside(&mut self, at: u32, unit: &Unit, why: &str) {
        let UnitId(key) = unit.id();
        self.save(Shelf::Aside, key, unit);
        let text = unit
            .files
            .first()
            .filter(|_| unit.typed)
            .map_or(String::new(), |line| format!("\n  {}", line.text.trim()));
        self.out.notice(format!("saved code of {} {why}{text}", self.title(at)));
    }

    /// Until its top level gives it another. False if the kingdom has no such name any more.
    pub(crate) fn restore_value(
        &mut self,
        vm: &mut Vm,
        at: u32,
        name: &str,
        serial: u64,
        value: &Datum,
    ) -> bool {
        let Some(global) = vm.global(self.kingdoms[at].space, name).filter(|&global| vm.is_state(global))
        else {
            return false;
        };
        if let Some(unpacked) =
            self.unpack(vm, ME, value).ok().filter(|_| !self.kingdoms[at].values.contains_key(&global))
        {
            vm.set(global, unpacked);
            self.kingdoms.last_serial = self.kingdoms.last_serial.max(serial.min(u64::MAX / 2));
            self.kingdoms[at].values.insert(global, (serial, value.clone()));
        }
        true
    }
}
