//! The table of tasks, and the queues that they wait in.

use std::collections::{BTreeMap, VecDeque};

use goal_lang::{Code, FastMap, TaskId, Vm};
use smallvec::SmallVec;

use super::report::Repeats;
use crate::clock::{NEVER, TICK, Time};
use crate::limits::PATIENCE;
use crate::run::{Kind, Run};

/// Names a task in a queue, where it may outlive the task.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    /// Tells it from the other tasks that have had its `id`.
    serial: u32,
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
    /// Until its kingdom has fuel again.
    Slowed,
}

pub(crate) struct Task {
    pub(crate) ticket: Ticket,
    pub(crate) run: Run,
    pub(crate) role: Role,
    pub(crate) state: State,
    /// The task that goes on when this one's first turn ends.
    pub(crate) sender: Option<Ticket>,
    pub(super) overruns: u8,
    /// What users know it by, or 0 until one has asked.
    number: u32,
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
    /// By kingdom.
    counts: Vec<usize>,
    serial: u32,
    numbers: FastMap<u32, TaskId>,
    last_number: u32,
    pub(crate) running: Option<Ticket>,
    /// A behaviour is running, with no ticket yet.
    pub(super) in_beat: bool,
    pub(crate) pause: Pause,
    /// The running task has added to a queue that is too long.
    pub(crate) flooding: bool,
    /// Fuel used so far, by which a step measures itself.
    pub(crate) spent: i64,
    pub(crate) sliver: Option<i64>,
    pub(super) ready: VecDeque<Ticket>,
    /// Those that have overrun a few slices, and the runaways.
    pub(super) demoted: [VecDeque<Ticket>; 2],
    pub(super) held: Vec<Ticket>,
    /// By when they are due, each in the order queued; and how many tickets that is.
    sleepers: BTreeMap<Time, SmallVec<[Ticket; 2]>>,
    asleep: usize,
    /// The user has been served in this step, and the answer should not wait for a demoted task.
    pub(crate) hurry: bool,
    pub(super) hurried: bool,
    pub(super) repeats: Repeats,
}

impl Tasks {
    /// The task is in no queue yet.
    #[inline]
    pub(crate) fn add(&mut self, vm: &mut Vm, id: TaskId, run: Run, role: Role) -> Ticket {
        if run.kind == Kind::Private {
            vm.show_variations(id);
        }
        self.serial = self.serial.wrapping_add(1);
        let ticket = Ticket { serial: self.serial, id };
        if self.table.len() <= id.index() {
            self.table.resize_with(id.index() + 1, || None);
        }
        self.table[id.index()] =
            Some(Task { ticket, run, role, state: State::Ready, sender: None, overruns: 0, number: 0 });
        self.count += 1;
        self.counts.resize(self.counts.len().max(run.kingdom as usize + 1), 0);
        self.counts[run.kingdom as usize] += 1;
        ticket
    }

    #[inline]
    pub(crate) fn get(&mut self, ticket: Ticket) -> Option<&mut Task> {
        self.table[ticket.id.index()].as_mut().filter(|task| task.ticket == ticket)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Task> {
        self.table.iter().flatten()
    }

    /// Only the tasks that a user can know of are numbered, so that the numbers stay short enough to type.
    pub(crate) fn number(&mut self, ticket: Ticket) -> u32 {
        let Some(task) = self.table[ticket.id.index()].as_mut() else { return 0 };
        while task.number == 0 {
            self.last_number = self.last_number.wrapping_add(1);
            if self.last_number != 0
                && *self.numbers.entry(self.last_number).or_insert(ticket.id) == ticket.id
            {
                task.number = self.last_number;
            }
        }
        task.number
    }

    pub(crate) fn numbered(&self, number: u32) -> Option<&Task> {
        self.table[self.numbers.get(&number)?.index()].as_ref()
    }

    /// The runs whose turns are open: the running task's, and those of the senders that wait for it.
    pub(super) fn open_runs(&self) -> impl Iterator<Item = &Run> {
        let task = |ticket: Option<Ticket>| {
            self.table[ticket?.id.index()].as_ref().filter(|task| Some(task.ticket) == ticket)
        };
        std::iter::successors(task(self.running), move |it| task(it.sender)).map(|task| &task.run)
    }

    pub(crate) fn count_in(&self, kingdom: u32) -> usize {
        self.counts.get(kingdom as usize).copied().unwrap_or(0)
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
        while let Some(mut first) = self.sleepers.first_entry().filter(|_| self.ready.is_empty()) {
            let tickets = first.get_mut();
            while tickets.last().is_some_and(|&ticket| !is_alive(&self.table, ticket)) {
                tickets.pop();
                self.asleep -= 1;
            }
            if !tickets.is_empty() {
                return *first.key();
            }
            first.remove();
        }
        if self.ready.is_empty() { NEVER } else { now }
    }

    /// The clock has leapt: every sleeper keeps what was left of its wait.
    pub(crate) fn postpone(&mut self, by: Time) {
        for (due, tickets) in std::mem::take(&mut self.sleepers) {
            self.sleepers.entry((due + by).min(NEVER)).or_default().extend(tickets);
        }
        self.table.iter_mut().flatten().for_each(|task| task.run.time += by);
    }

    #[inline]
    pub(super) fn sleep(&mut self, ticket: Ticket, until: Time) {
        self.sleepers.entry(until).or_default().push(ticket);
        self.asleep += 1;
        if self.asleep > 2 * self.count + 64 {
            self.sleepers.retain(|_, tickets| {
                tickets.retain(|ticket| is_alive(&self.table, *ticket));
                !tickets.is_empty()
            });
            self.asleep = self.sleepers.values().map(SmallVec::len).sum();
        }
    }

    /// Readies the sleepers that are due, in order.
    pub(super) fn wake(&mut self, now: Time) {
        while let Some((due, tickets)) =
            self.sleepers.first_entry().filter(|it| *it.key() <= now).map(|it| it.remove_entry())
        {
            self.asleep -= tickets.len();
            for ticket in tickets {
                if let Some(task) = self.get(ticket) {
                    // Counting from when it was due keeps a loop of waits from drifting.
                    (task.state, task.run.time) = (State::Ready, due.max(now.saturating_sub(TICK)));
                    self.ready.push_back(ticket);
                }
            }
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<Task> {
        let task = self.table[ticket.id.index()].take()?;
        self.count -= 1;
        self.counts[task.run.kingdom as usize] -= 1;
        if task.number != 0 {
            self.numbers.remove(&task.number);
        }
        Some(task)
    }
}

fn is_alive(table: &[Option<Task>], ticket: Ticket) -> bool {
    table[ticket.id.index()].as_ref().is_some_and(|task| task.ticket == ticket)
}
