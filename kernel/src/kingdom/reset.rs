//! A top level's beginning and end, and `reset()`: what `--fresh` does at a start, while the kingdom runs.

use goal_lang::{Call, Error, Flow, Result, Space, Value, Vm};

use crate::clock::{SECOND, Time};
use crate::frames::{Shared, Standing};
use crate::run::Run;
use crate::schedule::{Pause, Role};
use crate::wire::Message;
use crate::world::World;

/// Between two resets, so that a top level which resets itself does not flood the world with graves.
const REST: Time = SECOND;

impl World {
    /// The calling task ends with the kingdom's others, unless it is a typed line.
    pub(crate) fn reset(&mut self, call: &mut Call<'_>) -> Result<Flow> {
        let (vm, at, now) = (&mut *call.vm, self.run.in_charge(), self.clock.now);
        let kingdom = &mut self.kingdoms[at];
        let Some(main) = kingdom.main else {
            return Err(Error::new(format!("{} runs no source, so it cannot be reset", kingdom.name)));
        };
        if kingdom.last_reset.is_some_and(|last| now < last + REST) {
            return Err(Error::new(format!("{} was reset less than a second ago", kingdom.name)));
        }
        kingdom.last_reset = Some(now);
        self.end_top_level(vm, at);

        let frames = self.frames.tags(|it| it.kingdom == at && it.is_present() && !it.is_personal);
        vm.charge(200 * frames.len());
        let era = frames.iter().map(|&tag| self.frames[tag].epoch.life).fold(self.kingdoms[at].era, u32::max);
        self.kingdoms[at].era = era.saturating_add(1);
        self.renew_law(at, None);
        self.end_activity(vm, at);
        for tag in frames {
            if self.frames[tag].is_mine() {
                self.bury(vm, tag);
            } else if self.frames[tag].is_copy() {
                self.release(vm, tag, false);
            }
        }
        // Before anything of the new era, since the others let go of what they have when they hear it.
        self.amend_charter(at, false);
        self.charter(at, true).into_iter().for_each(|charter| self.send_all(&Message::Charter(charter)));
        self.start_top_level(vm, at, main)?;

        let running = self.tasks.running.and_then(|ticket| self.tasks.get(ticket));
        if running.is_some_and(|task| matches!(task.role, Role::Plain | Role::TopLevel)) {
            self.tasks.pause = Pause::End;
            return Ok(Flow::Pause);
        }
        Ok(Flow::Return(Value::NIL))
    }

    /// Ends what a kingdom has going on this peer outside its shared frames: tasks, rules and private frames.
    pub(crate) fn end_activity(&mut self, vm: &mut Vm, at: u32) {
        self.end_matching(vm, |run| run.kingdom == at, |shared| shared.kingdom == at);
    }

    /// Ends what the top level has set going, which would be doubled if it ran again, and forgets what it has made.
    pub(super) fn end_top_level(&mut self, vm: &mut Vm, at: u32) {
        self.end_matching(vm, |run| run.builder() == at, |shared| u32::from(shared.builder) == at);
        vm.end_watches_of(at);
        self.call_prelude_later(vm, self.own_run(0), "_unobserve-all", &[f64::from(at).into()]);
        self.call_prelude_later(vm, self.own_run(0), "_close-links-of", &[f64::from(at).into()]);
        for tag in self.frames.tags(|it| u32::from(it.builder) == at) {
            let shared = &mut self.frames[tag];
            (shared.builder, shared.is_remade) = (0, false);
            self.makers.swap_remove(&(shared.id, shared.epoch.life));
        }
        let kingdom = &mut self.kingdoms[at];
        (kingdom.made, kingdom.is_built, kingdom.timers) = Default::default();
    }

    fn end_matching(&mut self, vm: &mut Vm, runs: impl Fn(&Run) -> bool, frames: impl Fn(&Shared) -> bool) {
        let tasks = self.tasks.iter().filter(|it| runs(&it.run) && !matches!(it.role, Role::Line(_)));
        for ticket in tasks.map(|task| task.ticket).collect::<Vec<_>>() {
            self.kill(vm, ticket);
        }
        self.rules.end_those(runs);
        for tag in self.frames.tags(|it| frames(it) && it.standing == Standing::Private) {
            let shared = &self.frames[tag];
            let is_preludes =
                shared.plain.is_some() && vm.class_space(vm.declared_class(shared.frame)) == Space::LIBRARY;
            if !is_preludes {
                self.release(vm, tag, true);
            }
        }
    }

    pub(super) fn start_top_level(&mut self, vm: &mut Vm, at: u32, main: goal_lang::Code) -> Result<()> {
        self.kingdoms[at].main = Some(main);
        // The same seed at each start gives the top level the same chance.
        let run = Run { seed: self.kingdoms[at].id.0, builder: at as u8, ..self.own_run(at) };
        let id = vm.start_code(main, Value::NIL, &[])?;
        let ticket = self.tasks.add(vm, id, run, Role::TopLevel);
        self.tasks.queue(ticket);
        self.prompt.await_top_level(ticket);
        Ok(())
    }
}
