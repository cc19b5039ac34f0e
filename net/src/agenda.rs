//! Which links and lanes need attention and when, so that no packet or timer costs a look at them all.

use std::collections::{BTreeSet, VecDeque};
use std::mem;
use std::time::Duration;

use orbi_proc::Priority::{self, Bulk, Normal, Urgent};

use crate::limits::TURNS;
use crate::wire::{LaneId, Tag};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Task {
    Link(Tag),
    Lane(LaneId),
}

/// What the agenda holds for one task.
#[derive(Default)]
pub(crate) struct Booking {
    at: Option<Duration>,
    pub(crate) is_in_line: [bool; 3],
}

#[derive(Default)]
pub(crate) struct Agenda {
    /// By priority, those with something to send. Each sends one packet and goes to the back.
    lines: [VecDeque<Task>; 3],
    pub(crate) turn: Turn,
    timers: BTreeSet<(Duration, Task)>,
}

impl Agenda {
    pub(crate) fn book(
        &mut self,
        task: Task,
        old: &mut Booking,
        at: Option<Duration>,
        line: Option<Priority>,
    ) {
        if old.at != at {
            if let Some(at) = mem::replace(&mut old.at, at) {
                self.timers.remove(&(at, task));
            }
            self.timers.extend(at.map(|at| (at, task)));
        }
        if let Some(priority) = line
            && !mem::replace(&mut old.is_in_line[priority as usize], true)
        {
            self.lines[priority as usize].push_back(task);
        }
    }

    pub(crate) fn cancel(&mut self, task: Task, mut booking: Booking) {
        self.book(task, &mut booking, None, None);
        for (line, _) in self.lines.iter_mut().zip(booking.is_in_line).filter(|(_, is_in)| *is_in) {
            line.retain(|&other| other != task);
        }
    }

    /// The caller strikes the line from the task's booking.
    pub(crate) fn next_in_line(&mut self) -> Option<(Task, Priority)> {
        self.turn.order().into_iter().find_map(|line| Some((self.lines[line as usize].pop_front()?, line)))
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.timers.first().map(|timer| timer.0)
    }

    pub(crate) fn due(&self, now: Duration) -> Vec<Task> {
        self.timers.iter().take_while(|timer| timer.0 <= now).map(|timer| timer.1).collect()
    }
}

/// Strict priority, but for the turns that keep the lower ones from starving.
#[derive(Default)]
pub(crate) struct Turn(u32);

impl Turn {
    pub(crate) fn order(&self) -> [Priority; 3] {
        match self.0 + 1 {
            TURNS => [Bulk, Urgent, Normal],
            turn if turn == TURNS / 2 => [Normal, Urgent, Bulk],
            _ => [Urgent, Normal, Bulk],
        }
    }

    pub(crate) fn pass(&mut self) {
        self.0 = (self.0 + 1) % TURNS;
    }
}
