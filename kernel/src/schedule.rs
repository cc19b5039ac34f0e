//! Tasks and their turns. A task that uses up its slice is demoted, so that short ones go first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use goal_lang::{Code, Error, Exit, FastMap, TaskId, Value, Vm};

use crate::clock::{NEVER, TICK, Time};
use crate::limits::{PATIENCE, REPEAT_ERRORS, SLICE, STEP_FUEL, TURN_COST};
use crate::members::ME;
use crate::run::{Kind, Run};
use crate::wire::Message;
use crate::world::World;

/// Names a task in a queue, where it may outlive the task.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    /// What users know it by. Never reused.
    pub(crate) number: u64,
    pub(crate) id: TaskId,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Plain,
    /// A kingdom's top level, until its first turn ends.
    TopLevel,
    Line(Code),
    /// A behaviour of the frame with this tag.
    Beat(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum State {
    Ready,
    Asleep,
    Busy,
    /// Until its output or its sends have drained.
    Held,
    /// Until the first turn of its send has ended.
    Sending,
}

pub(crate) struct Task {
    pub(crate) ticket: Ticket,
    pub(crate) run: Run,
    pub(crate) role: Role,
    pub(crate) state: State,
    /// The task that goes on when this one's first turn ends.
    pub(crate) sender: Option<Ticket>,
    overruns: u8,
}

/// Why a built-in has paused the running task.
#[derive(Default)]
pub(crate) enum Pause {
    #[default]
    End,
    Until(Time),
    /// For this task's first turn.
    For(Ticket),
}

#[derive(Default)]
pub(crate) struct Tasks {
    /// By `TaskId`.
    table: Vec<Option<Task>>,
    count: usize,
    /// Numbers tasks, and orders sleepers that are due together.
    serial: u64,
    pub(crate) running: Option<Ticket>,
    pub(crate) pause: Pause,
    /// The running task has added to a queue that is too long.
    pub(crate) flooding: bool,
    /// Fuel used so far, by which a step measures itself.
    pub(crate) spent: i64,
    pub(crate) sliver: Option<i64>,
    ready: VecDeque<Ticket>,
    /// Those that have overrun a few slices, and the runaways.
    demoted: [VecDeque<Ticket>; 2],
    held: Vec<Ticket>,
    sleepers: BinaryHeap<Reverse<(Time, u64, Ticket)>>,
    /// The user has been served in this step, and the answer should not wait for a demoted task.
    pub(crate) hurry: bool,
    hurried: bool,
    /// When each place in a behaviour last had its error shown.
    shown: FastMap<String, Time>,
}

impl Tasks {
    /// The task is in no queue yet.
    #[inline]
    pub(crate) fn add(&mut self, vm: &mut Vm, id: TaskId, run: Run, role: Role) -> Ticket {
        if run.kind == Kind::Private {
            vm.show_variations(id);
        }
        let ticket = Ticket { number: self.serial + 1, id };
        self.serial += 1;
        if self.table.len() <= id.index() {
            self.table.resize_with(id.index() + 1, || None);
        }
        self.table[id.index()] =
            Some(Task { ticket, run, role, state: State::Ready, sender: None, overruns: 0 });
        self.count += 1;
        ticket
    }

    #[inline]
    pub(crate) fn get(&mut self, ticket: Ticket) -> Option<&mut Task> {
        self.table[ticket.id.index()].as_mut().filter(|task| task.ticket == ticket)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Task> {
        self.table.iter().flatten()
    }

    pub(crate) fn numbered(&self, number: u64) -> Option<&Task> {
        self.iter().find(|task| task.ticket.number == number)
    }

    /// The runs whose turns are open: the running task's, and those of the senders that wait for it.
    pub(crate) fn open_runs(&self) -> impl Iterator<Item = &Run> {
        let task = |ticket: Option<Ticket>| {
            self.table[ticket?.id.index()].as_ref().filter(|task| Some(task.ticket) == ticket)
        };
        std::iter::successors(task(self.running), move |it| task(it.sender)).map(|task| &task.run)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(crate) fn queue(&mut self, ticket: Ticket) {
        self.ready.push_back(ticket);
    }

    pub(crate) fn queue_first(&mut self, ticket: Ticket) {
        self.ready.push_front(ticket);
        self.hurry = true;
    }

    pub(crate) fn demote(&mut self, ticket: Ticket) {
        let flooding = std::mem::take(&mut self.flooding);
        let Some(task) = self.get(ticket) else { return };
        task.overruns = task.overruns.saturating_add(1);
        task.state = if flooding { State::Held } else { State::Busy };
        let (is_line, is_runaway) = (matches!(task.role, Role::Line(_)), task.overruns > PATIENCE);
        match (flooding, is_line) {
            (true, _) => self.held.push(ticket),
            // The user's own line stays out of the runaways' lane.
            (false, true) => self.demoted[0].push_back(ticket),
            (false, false) => self.demoted[usize::from(is_runaway)].push_back(ticket),
        }
    }

    pub(crate) fn has_runnable(&self) -> bool {
        !self.ready.is_empty() || self.demoted.iter().any(|lane| !lane.is_empty())
    }

    pub(crate) fn has_held(&self) -> bool {
        !self.held.is_empty()
    }

    /// Whether any task is in the middle of a turn, or about to begin one.
    pub(crate) fn has_unfinished(&self) -> bool {
        self.has_runnable() || self.has_held()
    }

    /// When the next task begins a turn.
    pub(crate) fn next_due(&mut self, now: Time) -> Time {
        while let Some(&Reverse((due, _, ticket))) = self.sleepers.peek().filter(|_| self.ready.is_empty()) {
            if self.get(ticket).is_some() {
                return due;
            }
            self.sleepers.pop();
        }
        if self.ready.is_empty() { NEVER } else { now }
    }

    /// The clock has leapt: every sleeper keeps what was left of its wait.
    pub(crate) fn postpone(&mut self, by: Time) {
        let later = |Reverse((due, serial, ticket)): Reverse<(Time, u64, Ticket)>| {
            Reverse(((due + by).min(NEVER), serial, ticket))
        };
        self.sleepers = self.sleepers.drain().map(later).collect();
        self.table.iter_mut().flatten().for_each(|task| task.run.time += by);
    }

    fn sleep(&mut self, ticket: Ticket, until: Time) {
        self.serial += 1;
        self.sleepers.push(Reverse((until, self.serial, ticket)));
        if self.sleepers.len() > 2 * self.count + 64 {
            let table = &self.table;
            self.sleepers
                .retain(|it| table[it.0.2.id.index()].as_ref().is_some_and(|task| task.ticket == it.0.2));
        }
    }

    /// Readies the sleepers that are due by `time`, in order.
    fn wake(&mut self, time: Time, now: Time) {
        while let Some(&Reverse((due, _, ticket))) = self.sleepers.peek().filter(|it| it.0.0 <= time) {
            self.sleepers.pop();
            if let Some(task) = self.get(ticket) {
                // Counting from when it was due keeps a loop of waits from drifting.
                (task.state, task.run.time) = (State::Ready, due.max(now.saturating_sub(TICK)));
                self.ready.push_back(ticket);
            }
        }
    }
}

impl World {
    /// Runs what is due, up to a step's fuel of each kind. Gives how many demoted tasks had a slice.
    pub(crate) fn work(&mut self, vm: &mut Vm) -> u64 {
        if self.tasks.has_held() && !self.is_congested() {
            let tasks = &mut self.tasks;
            tasks.demoted[0].extend(tasks.held.drain(..));
        }
        self.tasks.wake(self.clock.now, self.clock.now);
        let limit = self.tasks.spent + STEP_FUEL;
        while let Some(ticket) = self.tasks.ready.pop_front() {
            self.turn(vm, ticket);
            if self.tasks.spent >= limit {
                break;
            }
        }
        self.run_beats(vm);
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

    /// Gives a task one slice. Each `.` or `@` send in it is a task that runs first, with a slice of its own.
    pub(crate) fn turn(&mut self, vm: &mut Vm, first: Ticket) {
        let limit = self.tasks.spent + SLICE;
        let mut next = Some((first, SLICE));
        self.tasks.flooding = false;
        while let Some((ticket, fuel)) = next.take() {
            let Some(task) = self.tasks.get(ticket) else { return };
            self.run = task.run;
            let exit = if self.is_overtaken() {
                vm.kill(ticket.id);
                Exit::Done(Value::NIL)
            } else {
                self.tasks.running = Some(ticket);
                let exit = self.run_slice(vm, ticket.id, fuel);
                self.tasks.running = None;
                exit
            };
            next = match self.conclude(vm, ticket, exit) {
                Then::Rest => None,
                Then::Begin(send) if self.tasks.spent < limit + SLICE => Some((send, SLICE)),
                Then::Return(sender) if self.tasks.spent < limit => Some((sender, limit - self.tasks.spent)),
                Then::Begin(task) | Then::Return(task) => {
                    self.tasks.demote(task);
                    None
                }
            };
        }
    }

    #[inline]
    pub(crate) fn run_slice(&mut self, vm: &mut Vm, id: TaskId, mut fuel: i64) -> Exit {
        self.tasks.spent += TURN_COST;
        loop {
            let given = self.tasks.sliver.map_or(fuel, |sliver| sliver.clamp(1, fuel));
            let exit = vm.run(id, given, self);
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
            Exit::Done(value) => return self.end_task(vm, ticket, &value),
            Exit::Failed(error) => {
                self.report(&self.run.clone(), &error);
                return self.end_task(vm, ticket, &Value::NIL);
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
                task.run.is_foreseen = false;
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
        let Some(task) = self.tasks.table[ticket.id.index()].take() else { return Then::Rest };
        self.tasks.count -= 1;
        match task.role {
            Role::Plain => {}
            Role::TopLevel => self.prompt.top_level_yielded(ticket, false),
            Role::Line(main) => self.end_line(vm, main, value),
            Role::Beat(tag) => self.frames[tag].beating = false,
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

    /// An error shows here, to the kingdom's author and to the sender. A prediction's is left to the owner.
    #[cold]
    pub(crate) fn report(&mut self, run: &Run, error: &Error) {
        if run.kind == Kind::Prediction {
            return;
        }
        self.any_failed = true;
        if run.recurs {
            let place =
                error.place().map_or(error.message().into(), |place| format!("{place}:{}", place.span.start));
            let now = self.clock.now;
            if self.tasks.shown.get(&place).is_some_and(|&at| now < at + REPEAT_ERRORS) {
                return;
            }
            self.tasks.shown.retain(|_, at| now < *at + REPEAT_ERRORS);
            self.tasks.shown.insert(place, now);
        }
        self.out.error(error.render(self.config.color));
        let author = self.member_of(self.kingdoms[run.kingdom].author).filter(|&it| it != run.sender);
        for member in author.into_iter().chain([run.sender]).filter(|&it| it != ME) {
            self.send_to(member, &Message::Failed { text: error.render(false) });
        }
    }
}

enum Then {
    Rest,
    Begin(Ticket),
    /// To the task whose send has had its first turn.
    Return(Ticket),
}
