//! What another's kingdom may use of this peer. Its code is charged to it whoever calls that.
//!
//! Without fuel its tasks wait, in their order. Any other excess ends the task at fault, and no `try` catches that.

use std::collections::VecDeque;

use goal_lang::{Error, Exit, Result, Space, TaskId, Vm};
use orbi_meter::Account;

use crate::clock::{NEVER, SECOND, TICK, Time};
use crate::limits::{
    FUEL_QUOTA, KINGDOM_FRAMES, KINGDOM_TASKS, MEMBER_MEMORY, OUTPUT_QUOTA, QUOTA_BYTES, SENDS_QUOTA,
    STEP_FUEL, STRANGERS_MEMORY,
};
use crate::run::{Kind, Run};
use crate::schedule::{Pause, State, Ticket};
use crate::world::World;

/// So much a second, and so much at once.
pub(crate) type Rate = [i64; 2];

/// What has been used of a [`Rate`], as of an uptime. It may go beyond, and must then be earned back.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allowance {
    used: i64,
    at: Time,
}

impl Allowance {
    /// Whether anything is left.
    #[inline]
    pub(crate) fn is_open(&mut self, now: Time, [rate, burst]: Rate) -> bool {
        // By whole ticks, so that rounding loses little however often it is asked.
        let ticks = now.saturating_sub(self.at) / TICK;
        if ticks > 0 {
            self.used = self
                .used
                .saturating_sub((ticks.min(1 << 30) as i64).saturating_mul(rate) / (SECOND / TICK) as i64)
                .max(0);
            self.at += ticks * TICK;
        }
        self.used < burst
    }

    /// Takes one, and one more for every so many `bytes`, if anything is left.
    pub(crate) fn take(&mut self, now: Time, rate: Rate, bytes: usize) -> bool {
        let is_open = self.is_open(now, rate);
        self.used += i64::from(is_open) * (1 + bytes / QUOTA_BYTES) as i64;
        is_open
    }
}

#[derive(Default)]
pub(crate) struct Quota {
    /// Nobody's, for the prelude and for this peer's own.
    pub(crate) memory: Account,
    fuel: Allowance,
    sends: Allowance,
    output: Allowance,
    /// The tasks that wait for fuel.
    parked: VecDeque<Ticket>,
    /// It is over its memory by so much that it waits for the collector; and that has not helped.
    is_on_trial: bool,
    pub(crate) is_exhausted: bool,
    pub(crate) is_halted: bool,
    /// The user has been told that some of its frames are left out.
    pub(super) has_overflowed: bool,
}

impl Quota {
    /// What it still holds is no longer counted.
    pub(super) fn forgive(&mut self) {
        if std::mem::take(&mut self.is_exhausted) {
            self.memory = Account::open();
        }
    }

    fn can_run(&mut self, now: Time) -> bool {
        !self.is_on_trial && self.fuel.is_open(now, FUEL_QUOTA)
    }
}

/// Who pays for the code that is running.
#[derive(Default)]
pub(crate) struct Meter {
    payer: u32,
    /// The machine's fuel, and the payer's memory, when it began to.
    fuel: i64,
    memory: usize,
    /// Why the running task must end.
    excess: Option<Error>,
    /// The kingdoms that have tasks parked.
    waiting: VecDeque<u32>,
    /// The fuel spent at which memory is next looked over, and whether the last look found too much.
    audit_at: i64,
    is_any_over: bool,
}

impl World {
    /// The running task has come to the code of `space`.
    #[inline]
    pub(crate) fn cross_to(&mut self, vm: &mut Vm, space: Space, callers: &[Space]) {
        let (own, kingdoms) = (self.run.kingdom, &self.kingdoms);
        let of =
            |space| if space == kingdoms[own].space { own } else { kingdoms.of_space(space).unwrap_or(0) };
        self.run.acting = of(space);
        let all = [self.run.acting].into_iter().chain(callers.iter().map(|&space| of(space))).chain([own]);
        let mut strangers = all.filter(|&at| at != 0 && !kingdoms[at].is_trusted());
        let nearest = strangers.next().unwrap_or(0);
        self.run.strangers = [nearest, strangers.find(|&at| at != nearest).unwrap_or(0)];
        if nearest != self.trust.meter.payer {
            self.change_payer(vm, nearest);
        }
    }

    /// Charges whoever has paid so far.
    fn change_payer(&mut self, vm: &mut Vm, next: u32) {
        let (meter, most) = (&self.trust.meter, self.config.memory);
        let (last, quota) = (meter.payer, &mut self.kingdoms[meter.payer].quota);
        if last != 0 {
            quota.fuel.used += (meter.fuel - vm.fuel()).max(0) + crate::limits::TURN_COST;
            if quota.memory.bytes() > most.max(meter.memory) {
                let error = Error::new(format!(
                    "{} may hold {} MiB of memory here, so this task ends",
                    self.title(last),
                    most >> 20
                ));
                self.stop_task(vm, error.with_hint("`--memory` sets that"));
                vm.collect_soon();
            }
        }
        let quota = &self.kingdoms[next].quota;
        quota.memory.enter();
        self.trust.meter = Meter {
            payer: next,
            fuel: vm.fuel(),
            memory: quota.memory.bytes(),
            ..std::mem::take(&mut self.trust.meter)
        };
        if self.kingdoms[next].quota.is_halted {
            self.stop_task(
                vm,
                Error::new(format!("{} is stopped here, so its code does not run", self.title(next))),
            );
        }
    }

    fn stop_task(&mut self, vm: &mut Vm, error: Error) {
        self.trust.meter.excess.get_or_insert(error.fatal());
        vm.charge(vm.fuel().max(0) as usize);
    }

    /// Runs a task, and charges whoever's code that is.
    #[inline]
    pub(crate) fn run_metered(&mut self, vm: &mut Vm, id: TaskId, fuel: i64) -> Exit {
        let outer = Account::default().enter();
        let mut exit = vm.run(id, fuel, self);
        if self.trust.meter.payer != 0 {
            self.change_payer(vm, 0);
        }
        outer.enter();
        if let Some(error) = self.trust.meter.excess.take() {
            let is_alive = matches!(exit, Exit::Preempted | Exit::Paused);
            exit = Exit::Failed(vm.task_place(id).filter(|_| is_alive).into_iter().fold(error, Error::at));
            if let Pause::For(send) = std::mem::take(&mut self.tasks.pause) {
                self.tasks.queue(send);
            }
            is_alive.then(|| vm.kill(id));
        }
        while let Some((id, space)) = vm.take_apart() {
            let run = Run {
                kind: Kind::Private,
                recurs: true,
                ..self.own_run(self.kingdoms.of_space(space).unwrap_or(0))
            };
            self.queue_task(vm, run, Ok(Some(id)));
        }
        exit
    }

    fn excess(&self, what: String) -> Error {
        Error::new(format!("{} may {what} here, so this task ends", self.title(self.run.strangers[0])))
            .fatal()
    }

    pub(crate) fn charge_send(&mut self, bytes: usize) -> Result<()> {
        let (now, payer) = (self.clock.uptime(), self.run.strangers[0]);
        if payer == 0 || self.kingdoms[payer].quota.sends.take(now, SENDS_QUOTA, bytes) {
            return Ok(());
        }
        Err(self.excess(format!("make {} sends at once and {} a second", SENDS_QUOTA[1], SENDS_QUOTA[0])))
    }

    pub(crate) fn may_show(&mut self, run: &Run, bytes: usize) -> bool {
        let (now, payer) = (self.clock.uptime(), run.strangers[0]);
        payer == 0 || self.kingdoms[payer].quota.output.take(now, OUTPUT_QUOTA, bytes)
    }

    pub(crate) fn charge_output(&mut self, bytes: usize) -> Result<()> {
        if self.may_show(&{ self.run }, bytes) {
            return Ok(());
        }
        Err(self.excess(format!("print {} lines at once and {} a second", OUTPUT_QUOTA[1], OUTPUT_QUOTA[0])))
    }

    /// Whether the user is shown what a member has to say.
    pub(crate) fn may_speak(&mut self, member: u32, text: &str) -> bool {
        let now = self.clock.uptime();
        !self.is_muted(member)
            && self.members[member as usize].output.take(now, OUTPUT_QUOTA, 10 * (text.len() + QUOTA_BYTES))
    }

    pub(crate) fn has_room_for_frame(&self, kingdom: u32) -> bool {
        self.kingdoms[kingdom].is_home || self.frames.count_in(kingdom) < KINGDOM_FRAMES
    }

    pub(crate) fn check_room_for_frame(&self, kingdom: u32) -> Result<()> {
        if self.run.strangers[0] == 0 || self.has_room_for_frame(kingdom) {
            return Ok(());
        }
        Err(self.excess(format!("have {KINGDOM_FRAMES} frames")))
    }

    pub(crate) fn check_room_for_task(&self) -> Result<()> {
        match self.run.strangers[0] {
            payer if payer == 0 || self.tasks.count_in(payer) < KINGDOM_TASKS => Ok(()),
            _ => Err(self.excess(format!("have {KINGDOM_TASKS} tasks"))),
        }
    }

    /// The kingdom for whose fuel a run must wait, if any.
    #[inline]
    pub(crate) fn debtor(&mut self, run: &Run) -> Option<u32> {
        let payer = run.in_charge();
        if payer == 0 || self.kingdoms[payer].is_trusted() {
            return None;
        }
        let quota = &mut self.kingdoms[payer].quota;
        (!quota.parked.is_empty() || !quota.can_run(self.clock.uptime())).then_some(payer)
    }

    /// Another kingdom's task that waits for this one's first turn goes on without it.
    pub(crate) fn park(&mut self, vm: &mut Vm, ticket: Ticket, debtor: u32) {
        let (is_crowded, parked) =
            (self.tasks.count_in(debtor) > KINGDOM_TASKS, &mut self.kingdoms[debtor].quota.parked);
        let Some(task) = self.tasks.get(ticket) else { return };
        if is_crowded && !task.run.has_voice() {
            return self.kill(vm, ticket);
        }
        task.state = State::Slowed;
        self.trust.meter.waiting.extend(parked.is_empty().then_some(debtor));
        parked.push_back(ticket);
        let sender = task.sender;
        if let Some(sender) =
            sender.filter(|&it| self.tasks.get(it).is_some_and(|it| it.run.in_charge() != debtor))
        {
            self.tasks.get(ticket).into_iter().for_each(|task| task.sender = None);
            self.tasks.queue(sender);
        }
        self.tasks.spent += 5;
    }

    /// Gives a step's fuel to the kingdoms that have earned some again, a task of each in turn.
    pub(crate) fn unpark(&mut self, vm: &mut Vm) {
        let (limit, mut passed) = (self.tasks.spent + STEP_FUEL, 0);
        while self.tasks.spent < limit
            && passed < self.trust.meter.waiting.len()
            && let Some(at) = self.trust.meter.waiting.pop_front()
        {
            let quota = &mut self.kingdoms[at].quota;
            let ticket = quota.can_run(self.clock.uptime()).then(|| quota.parked.pop_front()).flatten();
            self.trust.meter.waiting.extend((!quota.parked.is_empty()).then_some(at));
            passed = if ticket.is_some() { 0 } else { passed + 1 };
            ticket.into_iter().for_each(|ticket| self.turn_now(vm, ticket));
        }
    }

    pub(super) fn end_parked(&mut self, vm: &mut Vm, at: u32) {
        self.trust.meter.waiting.retain(|&other| other != at);
        self.kingdoms[at].quota.is_on_trial = false;
        std::mem::take(&mut self.kingdoms[at].quota.parked)
            .into_iter()
            .for_each(|ticket| self.kill(vm, ticket));
    }

    /// Stops what holds too much memory though its tasks have been ended. Gives the uptime at which there is more to do.
    pub(crate) fn tend_quotas(&mut self, vm: &mut Vm) -> Time {
        self.follow_mutes(vm);
        let (now, most) = (self.clock.uptime(), self.config.memory);
        // Accounts grow only as work is done, and a crowd has many.
        let meter = &mut self.trust.meter;
        if meter.waiting.is_empty() && !meter.is_any_over && self.tasks.spent < meter.audit_at {
            return NEVER;
        }
        (meter.audit_at, meter.is_any_over) = (self.tasks.spent + self.kingdoms.len() as i64, false);
        let running = self.kingdoms.iter().filter(|(_, it)| !it.quota.is_halted);
        let sizes: Vec<_> = running.map(|(at, it)| (it.quota.memory.bytes(), at)).collect();
        let is_crowded = sizes.iter().map(|it| it.0).sum::<usize>() > most.saturating_mul(STRANGERS_MEMORY);
        let (largest, mut next) = (sizes.iter().max().filter(|_| is_crowded).map(|it| it.1), NEVER);
        for (bytes, at) in sizes {
            let (quota, is_over) =
                (&mut self.kingdoms[at].quota, bytes > most + most / 8 || largest == Some(at));
            self.trust.meter.is_any_over |= is_over;
            if std::mem::replace(&mut quota.is_on_trial, is_over) && is_over && !vm.is_collecting() {
                quota.is_exhausted = true;
                self.review_halts(vm);
            } else if is_over {
                vm.collect_soon();
                next = now;
            } else if !quota.parked.is_empty() {
                next = next.min(if quota.can_run(now) { now } else { quota.fuel.at + TICK });
            }
        }
        next
    }

    /// A member that makes this peer hold too much is treated as if it had left. False if it is.
    pub(crate) fn bears_with(&mut self, vm: &mut Vm, member: u32) -> bool {
        let (id, memory) = (self.members[member as usize].id, self.members[member as usize].memory);
        if memory.bytes() <= MEMBER_MEMORY {
            return true;
        }
        let (name, most) = (&self.members[member as usize].name, MEMBER_MEMORY >> 20);
        self.out.notice(format!("what {name} has sent holds over {most} MiB here, so it is heard no more"));
        self.members[member as usize].inbox = Default::default();
        for tag in
            self.frames.tags(|it| it.is_copy_from(member) && it.frame != self.members[member as usize].frame)
        {
            self.release(vm, tag, false);
        }
        self.left(vm, id);
        false
    }
}
