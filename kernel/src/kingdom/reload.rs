//! A new edition of a kingdom that is running. It ends as a restart would, but nothing stops meanwhile.

use goal_lang::{Class, Error, Vm};
use orbi_proc::Offer;

use crate::source::SourceFile;
use crate::wire::{Message, Unit, hash, mix};
use crate::world::World;

impl World {
    /// Unless the user `asked`, what was offered last time is passed over, so one save is one reload.
    pub(crate) fn take_offer(&mut self, vm: &mut Vm, Offer { kingdom, files }: Offer, asked: bool) {
        let known = self.kingdoms.iter().find(|(_, it)| it.has_files && it.name == kingdom);
        let Some((at, _)) = known else { return };
        let files = files
            .map(|files| files.into_iter().map(|(path, text)| SourceFile { path, text }).collect::<Vec<_>>());
        let mark = match &files {
            Ok(files) => mark_of(files),
            Err(errors) => hash(errors.concat().as_bytes()),
        };
        if std::mem::replace(&mut self.kingdoms[at].offered, mark) == mark && !asked {
            return;
        }
        let color = self.config.color;
        let render = |errors: Vec<Error>| errors.iter().map(|error| error.render(color)).collect();
        match files.and_then(|files| self.reload(vm, at, files).map_err(render)) {
            Ok(()) => self.out.notice(format!("reloaded {kingdom}")),
            Err(errors) => {
                errors.into_iter().for_each(|error| self.out.error(error));
                self.out.notice(format!("{kingdom} is not reloaded, and runs as it was"));
            }
        }
    }

    fn reload(&mut self, vm: &mut Vm, at: u32, files: Vec<SourceFile>) -> Result<(), Vec<Error>> {
        let inits = self.inits_in_use(vm, at);
        let (unit, loaded) = self.load_own(vm, at, files, false)?;
        let (main, edition) = (loaded.main, self.kingdoms[at].edition.saturating_add(1));
        self.end_top_level(vm, at);
        self.carry_bindings(at, edition);

        let kingdom = &mut self.kingdoms[at];
        let (chain, values) = (std::mem::take(&mut kingdom.chain), std::mem::take(&mut kingdom.values));
        let has_changed = chain.first() != Some(&unit.id());
        self.kingdoms.begin_edition(at, edition);
        self.publish_unit(vm, at, unit, loaded)?;
        let lines = chain[1..].iter().map(|line| self.kingdoms.units[line].clone()).collect();
        self.retype(vm, at, lines, has_changed);

        // Until the top level gives them new ones.
        for (global, (serial, value)) in values {
            let (space, name) = vm.global_name(global);
            let stands = vm.global(space, name) == Some(global) && vm.is_state(global);
            if stands && !self.kingdoms[at].values.contains_key(&global) {
                let index = self.keep_value(vm, at, global, serial, value);
                self.send_all(&self.global_message(vm, at, index));
            }
        }
        self.wake_dormant(vm);
        self.shelve_classless(vm, at);
        self.tell_of_inits(vm, inits);
        self.forget_repeats();
        if !self.config.safe {
            self.start_top_level(vm, at, main).map_err(|error| vec![error])?;
        }
        Ok(())
    }

    /// What was declared at the prompt follows the files.
    fn retype(&mut self, vm: &mut Vm, at: u32, mut lines: Vec<Unit>, has_changed: bool) {
        lines.retain(|line| self.still_stands(vm, at, line, has_changed));
        for line in lines {
            if let Err(errors) = self.revive_unit(vm, at, &line) {
                self.tell_of_dormant_line(at, &line, &errors);
                self.saving.dormant.lines.push((at, line));
            }
        }
    }

    /// Whether a kingdom of this peer's has declared the class, or one of its parents, and does so no longer.
    pub(crate) fn is_retired(&self, vm: &Vm, class: Class) -> bool {
        vm.lineage(class).any(|class| {
            let space = vm.class_space(class);
            let is_own = self.kingdoms.of_space(space).is_some_and(|at| self.kingdoms[at].is_home);
            is_own
                && vm.global(space, vm.class_name(class)).is_none_or(|global| !vm.names_class(global, class))
        })
    }

    /// What the source made goes with its class. Other frames lie in the save until that comes back.
    fn shelve_classless(&mut self, vm: &mut Vm, at: u32) {
        let mut classes: Vec<_> = self.frames.by_class().map(|(class, _)| class).collect();
        classes.retain(|&class| self.is_retired(vm, class));
        let (mut changed, dormant) = (0, self.saving.dormant.frames.len());
        for tag in self.frames.tags(|it| it.is_mine() && classes.contains(&vm.declared_class(it.frame))) {
            let shared = &self.frames[tag];
            if shared.is_sourced && shared.kingdom == at {
                changed += usize::from(!shared.acts.entries().is_empty());
                self.bury(vm, tag);
            } else {
                let (whole, audience) = (self.whole_for(vm, tag, true), self.audience_for(tag));
                self.send_on(audience, &Message::Lapse { frames: vec![whole.frame] });
                self.release(vm, tag, false);
                self.keep_classless(vm, whole);
            }
        }
        self.tell_of_unmade(changed);
        if self.saving.dormant.frames.len() > dormant {
            self.tell_of_classless();
        }
    }

    fn inits_in_use(&self, vm: &Vm, at: u32) -> Vec<(Class, Option<String>)> {
        let classes = self.frames.by_class().filter(|(_, frames)| frames.len() > 0).map(|(class, _)| class);
        let own = classes.filter(|&class| vm.class_space(class) == self.kingdoms[at].space);
        own.map(|class| (class, vm.init_text(class))).collect()
    }

    /// An author who edits an `init` sees nothing happen, and is owed the reason.
    fn tell_of_inits(&mut self, vm: &Vm, before: Vec<(Class, Option<String>)>) {
        let words = |text: Option<String>| text.map(|text| text.split_whitespace().collect::<String>());
        let changed = before.into_iter().filter_map(|(class, text)| {
            (words(text) != words(vm.init_text(class)) && !self.is_retired(vm, class))
                .then(|| vm.class_name(class))
        });
        let names = changed.take(5).collect::<Vec<_>>().join(", ");
        if !names.is_empty() {
            self.out.notice(format!(
                "`init` has changed for {names}, but runs once in a frame's life: `destroy` one and `:reload`, or \
                 `reset()` the kingdom"
            ));
        }
    }
}

pub(super) fn mark_of(files: &[SourceFile]) -> u64 {
    files.iter().fold(0, |mark, file| mix(mix(mark, hash(file.path.as_bytes())), hash(file.text.as_bytes())))
}
