//! Tasks' turns. A task that uses up its slice is demoted, so that short ones go first.

mod report;
mod tasks;

use std::collections::VecDeque;

use goal_lang::{Exit, TaskId, Value, Vm};
pub(crate) use tasks::{Pause, Role, State, Tasks, Ticket};

use crate::limits::{MAX_SEND_DEPTH, SLICE, STEP_FUEL, TURN_COST};
use crate::run::Run;
use crate::world::World;

impl World {
    /// Runs what is due, up to a step's fuel of each kind. Gives how many demoted tasks had a slice.
    pub(crate) fn work(&mut self, vm: &mut Vm) -> u64 {
        if self.tasks.has_held() && !self.is_congested() {
            let tasks = &mut self.tasks;
            tasks.demoted[0].extend(tasks.held.drain(..));
        }
        self.tasks.wake(self.clock.now);
        let limit = self.tasks.spent + STEP_FUEL;
        while let Some(ticket) = self.tasks.ready.pop_front() {
            self.turn(vm, ticket);
            if self.tasks.spent >= limit {
                break;
            }
        }
        self.run_beats(vm);
        self.unpark(vm);
        // Never twice in a row, or a talkative user would starve them.
        self.tasks.hurried = std::mem::take(&mut self.tasks.hurry) && !self.tasks.hurried;
        if self.tasks.hurried {
            return 0;
        }
        let waiting = self.tasks.demoted.each_mut().map(VecDeque::pop_front);
        waiting.into_iter().flatten().map(|ticket| self.resume(vm, ticket)).count() as u64
    }

    fn resume(&mut self, vm: &mut Vm, ticket: Ticket) {
        let Some(task) = self.tasks.get(ticket) else { return };
        task.run.time = self.clock.now;
        self.turn(vm, ticket);
    }

    /// Gives a task one slice, now or when its kingdom has the fuel.
    #[inline]
    pub(crate) fn turn(&mut self, vm: &mut Vm, ticket: Ticket) {
        match self.tasks.get(ticket).map(|task| task.run).and_then(|run| self.debtor(&run)) {
            Some(debtor) => self.park(vm, ticket, debtor),
            None => self.turn_now(vm, ticket),
        }
    }

    /// Each `.` or `@` send in the slice is a task that runs first, with a slice of its own.
    #[inline]
    pub(crate) fn turn_now(&mut self, vm: &mut Vm, ticket: Ticket) {
        let limit = self.tasks.spent + SLICE;
        self.tasks.flooding = false;
        let then = self.slice(vm, ticket, SLICE);
        self.follow(vm, then, limit);
    }

    /// Runs a behaviour, which becomes one of the tasks only if it does not end in one go.
    #[inline]
    pub(crate) fn beat_turn(&mut self, vm: &mut Vm, id: TaskId, tag: u32) {
        if let Some(debtor) = self.debtor(&{ self.run }) {
            let ticket = self.tasks.add(vm, id, self.run, Role::Beat(tag));
            self.frames[tag].beating = Some(ticket);
            vm.distrust();
            return self.park(vm, ticket, debtor);
        }
        let limit = self.tasks.spent + SLICE;
        (self.tasks.flooding, self.tasks.in_beat) = (false, true);
        let exit = self.run_slice(vm, id, SLICE);
        self.tasks.in_beat = false;
        if !matches!(exit, Exit::Done(_)) {
            let ticket = self.tasks.add(vm, id, self.run, Role::Beat(tag));
            self.frames[tag].beating = Some(ticket);
            let then = self.conclude(vm, ticket, exit);
            self.follow(vm, then, limit);
        }
    }

    /// The runs whose turns are open, innermost first.
    pub(crate) fn open_runs(&self) -> impl Iterator<Item = &Run> {
        self.tasks.in_beat.then_some(&self.run).into_iter().chain(self.tasks.open_runs())
    }

    /// The rest of a turn whose fuel ends at `limit`.
    #[inline]
    fn follow(&mut self, vm: &mut Vm, mut then: Then, limit: i64) {
        loop {
            then = match then {
                Then::Rest => return,
                Then::Begin(send) if self.tasks.spent < limit + SLICE => self.slice(vm, send, SLICE),
                Then::Return(sender) if self.tasks.spent < limit => {
                    self.slice(vm, sender, limit - self.tasks.spent)
                }
                Then::Begin(task) | Then::Return(task) => return self.tasks.demote(task),
            };
        }
    }

    fn slice(&mut self, vm: &mut Vm, ticket: Ticket, fuel: i64) -> Then {
        let Some(task) = self.tasks.get(ticket) else { return Then::Rest };
        self.run = task.run;
        if self.is_overtaken() {
            vm.kill(ticket.id);
            return self.end_task(vm, ticket, &Value::NIL);
        }
        self.tasks.running = Some(ticket);
        let exit = self.run_slice(vm, ticket.id, fuel);
        self.tasks.running = None;
        self.conclude(vm, ticket, exit)
    }

    #[inline]
    pub(crate) fn run_slice(&mut self, vm: &mut Vm, id: TaskId, fuel: i64) -> Exit {
        if self.profile.is_some() { self.profile_slice(vm, id, fuel) } else { self.spend(vm, id, fuel) }
    }

    #[inline]
    pub(crate) fn spend(&mut self, vm: &mut Vm, id: TaskId, mut fuel: i64) -> Exit {
        self.tasks.spent += TURN_COST;
        vm.set_patron(self.run.builder.into());
        loop {
            let given = self.tasks.sliver.map_or(fuel, |sliver| sliver.clamp(1, fuel));
            let exit = self.run_metered(vm, id, given);
            self.tasks.spent += given - vm.fuel();
            fuel -= given - vm.fuel();
            if fuel <= 0 || !matches!(exit, Exit::Preempted) {
                return exit;
            }
        }
    }

    #[inline]
    fn conclude(&mut self, vm: &mut Vm, ticket: Ticket, exit: Exit) -> Then {
        let pause = match exit {
            Exit::Done(value) => {
                if self.tasks.get(ticket).is_some_and(|task| task.role == Role::TopLevel) {
                    self.finish_building(vm, self.run.kingdom);
                }
                return self.end_task(vm, ticket, &value);
            }
            Exit::Failed(error) => {
                // All typed lines have one file name, so a line's own error could pass for a repeat.
                let run = self.run;
                match self.prompt.desk_of(ticket) {
                    Some(desk) => self.out.error_at(Some(desk), error.render(self.config.color)),
                    None => self.report(&run, &error),
                }
                let mut then = self.end_task(vm, ticket, &Value::NIL);
                // Sends that ran away end together. Each going on alone could take 2^depth turns.
                while let Then::Return(sender) = then
                    && self.run.depth == MAX_SEND_DEPTH
                    && self.tasks.get(sender).is_some_and(|task| task.run.depth > 0)
                {
                    vm.kill(sender.id);
                    then = self.end_task(vm, sender, &Value::NIL);
                }
                return then;
            }
            Exit::Preempted => None,
            Exit::Paused => Some(std::mem::take(&mut self.tasks.pause)),
        };
        let Some(task) = self.tasks.get(ticket) else { return Then::Rest };
        task.run = self.run;
        if task.role == Role::TopLevel && !matches!(pause, Some(Pause::For(_))) {
            self.prompt.top_level_yielded(ticket, pause.is_none());
        }
        match pause {
            None => self.tasks.demote(ticket),
            Some(Pause::End) => {
                vm.kill(ticket.id);
                return self.end_task(vm, ticket, &Value::NIL);
            }
            Some(Pause::For(send)) => {
                task.state = State::Sending;
                self.tasks.get(send).into_iter().for_each(|send| send.sender = Some(ticket));
                return Then::Begin(send);
            }
            Some(Pause::Until(due)) => {
                (task.state, task.overruns, task.run.lineage, task.run.depth) = (State::Asleep, 0, 0, 0);
                (task.run.is_foreseen, task.run.is_muted, task.run.has_waited) = (false, false, true);
                task.run.by_hand &= matches!(task.role, Role::Line(_));
                let sender = task.sender.take();
                self.tasks.sleep(ticket, due);
                return sender.map_or(Then::Rest, Then::Return);
            }
        }
        Then::Rest
    }

    /// The machine has already let go of the task.
    #[inline]
    fn end_task(&mut self, vm: &mut Vm, ticket: Ticket, value: &Value) -> Then {
        let Some(task) = self.tasks.remove(ticket) else { return Then::Rest };
        match task.role {
            Role::Plain => {}
            Role::TopLevel => self.prompt.top_level_yielded(ticket, false),
            Role::Line(main) => self.end_line(vm, main, value),
            Role::Beat(tag) => self.frames[tag].beating = None,
        }
        task.sender.map_or(Then::Rest, Then::Return)
    }

    /// Ends a task that is not running, and the send that it waits for.
    pub(crate) fn kill(&mut self, vm: &mut Vm, ticket: Ticket) {
        let mut next = Some(ticket);
        while let Some(ticket) = next.filter(|&it| self.tasks.running != Some(it)) {
            let Some(state) = self.tasks.get(ticket).map(|task| task.state) else { return };
            let sends = self.tasks.iter().take_while(|_| state == State::Sending);
            next = sends.filter(|task| task.sender == Some(ticket)).map(|task| task.ticket).next();
            vm.kill(ticket.id);
            if let Then::Return(sender) = self.end_task(vm, ticket, &Value::NIL) {
                self.tasks.queue(sender);
            }
        }
    }
}

enum Then {
    Rest,
    Begin(Ticket),
    /// To the task whose send has had its first turn.
    Return(Ticket),
}
