//! This peer's kingdoms at its start, and the code that comes out of its save.

use goal_lang::{Error, Vm, declared_names};
use goal_low::Datum;

use crate::members::ME;
use crate::save::{Needs, Saved, SavedKingdom};
use crate::source::{Source, SourceFile};
use crate::trust::Seal;
use crate::view::Topic;
use crate::wire::{Unit, kingdom_id};
use crate::world::World;

/// So that a byte holds the position of each.
pub(super) const MAX_HOMES: usize = 255;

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
        if sources.len() > MAX_HOMES {
            return Err(vec![Error::new(format!("a peer may run {MAX_HOMES} kingdoms")).render(color)]);
        }
        for source in sources {
            let kingdom = self.open_home(vm, &source.name, &saved);
            if std::mem::replace(&mut self.kingdoms[kingdom].has_files, true) {
                return Err(vec![
                    Error::new(format!("two kingdoms are named {}: rename one", source.name)).render(color),
                ]);
            }
            self.kingdoms[kingdom].offered = super::reload::mark_of(&source.files);
            let compiled = self.compile(vm, kingdom, source.files.clone(), false);
            let main = compiled
                .map_err(|errors| errors.iter().map(|error| error.render(color)).collect::<Vec<_>>())?;
            if !self.config.safe {
                self.start_top_level(vm, kingdom, main).map_err(|error| vec![error.render(color)])?;
            }
        }
        // What was built by hand stays, under whatever name its builder comes back.
        for (&id, kingdom) in &saved.kingdoms {
            if kingdom.charter.law.terms.author == me && !saved.has_files(id) && saved.has_frames(id) {
                self.open_home(vm, &kingdom.charter.law.terms.name, &saved);
            }
        }
        self.restore(vm, saved);
        Ok(())
    }

    pub(super) fn open_home(&mut self, vm: &mut Vm, name: &str, saved: &Saved) -> u32 {
        let at = self.kingdoms.entry(vm, self.config.peer, name);
        let (kingdom, config) = (&mut self.kingdoms[at], &self.config);
        if !std::mem::replace(&mut kingdom.is_home, true) {
            let last = saved.kingdoms.get(&kingdom.id);
            // By the calendar too, so that it rises though the save is lost.
            let edition = config.started << 20 | config.session >> 44;
            kingdom.edition = last.map_or(1, |it| it.edition.saturating_add(1)).max(edition);
            kingdom.era = last
                .map_or(if config.fresh { config.started as u32 } else { 0 }, |it| it.charter.law.terms.era);
            kingdom.is_unsaved = true;
            let id = kingdom.id;
            self.renew_law(at, last.map(|it| it.charter.law.terms.clone()));
            [Topic::Home(id), Topic::Estate(id)].into_iter().for_each(|topic| _ = self.wish(topic, true));
        }
        at
    }

    /// Lines that lie dormant go first, so that no later one is overridden by them.
    pub(crate) fn saved_kingdom(&self, at: u32) -> Option<SavedKingdom> {
        let kingdom = &self.kingdoms[at];
        let (files, lines) = kingdom.chain.split_at(usize::from(kingdom.has_files).min(kingdom.chain.len()));
        let dormant = self.saving.dormant.lines.iter().filter(|line| line.0 == at).map(|line| line.1.id());
        let chain = files.iter().copied().chain(dormant).chain(lines.iter().copied()).collect();
        let seals = if kingdom.is_home { Vec::new() } else { kingdom.seals.clone() };
        Some(SavedKingdom { charter: self.charter(at, true)?, edition: kingdom.edition, chain, seals })
    }

    /// Compiles others' kingdoms as they were, and the lines that were typed into this peer's.
    pub(crate) fn restore_code(&mut self, vm: &mut Vm, saved: &Saved, needs: &Needs) {
        let (mut chains, mut lines) = (Vec::new(), Vec::new());
        for kingdom in needs.kingdoms.iter().filter_map(|id| saved.kingdoms.get(id)) {
            let known = self.kingdoms.find(kingdom.charter.kingdom_id());
            let Some(at) = known.or_else(|| self.take_charter(vm, ME, &kingdom.charter)) else { continue };
            let units = kingdom.chain.iter().filter_map(|id| saved.units.get(id));
            if self.kingdoms[at].is_home {
                let has_changed =
                    self.kingdoms[at].chain.first().is_some_and(|first| Some(first) != kingdom.chain.first());
                lines.extend(
                    units
                        .filter(|it| it.typed && self.still_stands(vm, at, it, has_changed))
                        .map(|it| (at, it)),
                );
            } else {
                self.kingdoms[at].edition = kingdom.edition;
                chains.push((at, units.zip(kingdom.seals.iter().copied()).peekable()));
            }
        }
        // A unit may need another kingdom's, so each chain goes as far as it can, until none can go on.
        let mut before = None;
        while before.replace(self.kingdoms.compiled) != Some(self.kingdoms.compiled) {
            for (at, chain) in &mut chains {
                while chain
                    .next_if(|&(unit, seal)| self.revive_sealed(vm, *at, unit, Some(seal)).is_ok())
                    .is_some()
                {}
            }
            self.retry_lines(vm);
            for (at, line) in std::mem::take(&mut lines) {
                if self.revive_unit(vm, at, line).is_err() {
                    self.saving.dormant.lines.push((at, line.clone()));
                }
            }
        }
        // Another's chain is of no use past a gap, so it gives way to any edition.
        chains.into_iter().for_each(|(at, mut rest)| _ = rest.next().map(|_| self.kingdoms[at].edition = 0));
        for (at, line) in self.saving.dormant.lines.clone() {
            let errors = self.revive_unit(vm, at, &line).err().unwrap_or_default();
            self.tell_of_dormant_line(at, &line, &errors);
        }
        needs
            .units
            .iter()
            .filter_map(|id| saved.units.get(id))
            .for_each(|unit| self.load_relic(vm, unit.clone()));
    }

    pub(super) fn revive_unit(&mut self, vm: &mut Vm, at: u32, unit: &Unit) -> Result<(), Vec<Error>> {
        self.revive_sealed(vm, at, unit, None)
    }

    fn revive_sealed(
        &mut self,
        vm: &mut Vm,
        at: u32,
        unit: &Unit,
        seal: Option<Seal>,
    ) -> Result<(), Vec<Error>> {
        let loaded = self.load_unit(vm, self.kingdoms[at].space, None, unit)?;
        self.install(vm, at, (unit.clone(), seal), loaded);
        if self.audience > 0 {
            self.send_all(&self.code_message(at, self.kingdoms[at].chain.len() as u32 - 1));
        }
        Ok(())
    }

    /// A dormant line gives way to whatever has declared one of its names since.
    pub(crate) fn retry_lines(&mut self, vm: &mut Vm) {
        for (at, line) in std::mem::take(&mut self.saving.dormant.lines) {
            if self.still_stands(vm, at, &line, true) && self.revive_unit(vm, at, &line).is_err() {
                self.saving.dormant.lines.push((at, line));
            }
        }
    }

    /// A line that declared nothing is needed only by a stored function. With `gives_way`, so is one that
    /// declared a name which is declared already.
    pub(super) fn still_stands(&mut self, vm: &Vm, at: u32, line: &Unit, gives_way: bool) -> bool {
        let names = declared_names(&line.files.iter().map(SourceFile::to_goal).collect::<Vec<_>>());
        let shadowed =
            names.iter().find(|name| gives_way && vm.global(self.kingdoms[at].space, name).is_some());
        if let Some(name) = shadowed {
            self.tell_of_line(at, line, &format!("gives way to a newer `{name}`"));
        }
        !names.is_empty() && shadowed.is_none()
    }

    pub(super) fn tell_of_dormant_line(&mut self, at: u32, line: &Unit, errors: &[Error]) {
        let why = errors.first().map_or("", Error::message);
        self.tell_of_line(at, line, &format!("stays in the save until it compiles again ({why})"));
    }

    fn tell_of_line(&mut self, at: u32, line: &Unit, fate: &str) {
        let text = line.files.first().map_or("", |file| file.text.trim());
        self.out.notice(format!("a line that was typed into {} {fate}:\n  {text}", self.title(at)));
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
            let index = self.kingdoms[at].values.insert_full(global, (serial, value.clone())).0;
            if self.audience > 0 {
                self.send_all(&self.global_message(vm, at, index));
            }
        }
        true
    }
}
