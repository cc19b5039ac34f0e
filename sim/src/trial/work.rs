//! What people do at random, in every scene.

use super::plan::{pick, spot};
use super::{Count, Feature, Trial, Verdict, require};

/// The longest `after` that random work sets, in seconds.
pub(super) const MAX_TIMER: f64 = 2.0;

/// Seconds for which a runaway spins. It costs as much real time as all the rest of a trial.
const SPIN: f64 = 0.002;

#[derive(Clone, Copy)]
enum Action {
    Add,
    Gesture,
    Pass,
    Arm,
    Flip,
    Shift,
    Stuff,
    Grow,
    Burst,
    Claim,
    Release,
    Tune,
    Beep,
    Shove,
    Walk,
    Spin,
    ReadClock,
}

/// Each with its weight, and the feature that it needs.
const ACTIONS: [(Action, usize, Option<Feature>); 17] = [
    (Action::Add, 20, None),
    (Action::Gesture, 5, Some(Feature::Gestures)),
    (Action::Pass, 8, Some(Feature::Nesting)),
    (Action::Arm, 5, Some(Feature::Timers)),
    (Action::Flip, 4, Some(Feature::Modes)),
    (Action::Shift, 6, Some(Feature::Moves)),
    (Action::Stuff, 1, Some(Feature::Bulk)),
    (Action::Grow, 5, Some(Feature::Spawns)),
    (Action::Burst, 3, Some(Feature::Spawns)),
    (Action::Claim, 4, Some(Feature::Claims)),
    (Action::Release, 2, Some(Feature::Claims)),
    (Action::Tune, 2, Some(Feature::Groups)),
    (Action::Beep, 10, Some(Feature::Groups)),
    (Action::Shove, 5, Some(Feature::Collisions)),
    (Action::Walk, 3, None),
    (Action::Spin, 1, Some(Feature::Runaways)),
    (Action::ReadClock, 5, None),
];

impl Trial {
    /// Lets time pass, with people at work.
    pub(super) fn work(&mut self, seconds: f64) -> Verdict {
        let possible = ACTIONS.iter().filter(|action| action.2.is_none_or(|feature| self.plan.has(feature)));
        let deck: Vec<_> = possible.flat_map(|&(action, weight, _)| [action].repeat(weight)).collect();
        let end = self.now() + seconds;
        loop {
            // Some actions come in bursts, so that they cross on the wire.
            let scale = pick(&mut self.chance, &[0.0, 0.1, 2.0, 6.0]);
            let gap = self.plan.action_gap * scale * self.chance.f64();
            if self.now() + gap >= end {
                return self.pass(end - self.now());
            }
            self.pass(gap)?;
            let (action, active) = (pick(&mut self.chance, &deck), self.active());
            if let Some(peer) = self.choose(&active) {
                self.act(peer, action)?;
            }
        }
    }

    fn act(&mut self, peer: usize, action: Action) -> Verdict {
        let kingdom = self.chance.usize(..self.plan.kingdoms.len());
        match action {
            Action::Release => self.release_any(),
            Action::Tune => self.tune(peer, kingdom),
            Action::Beep => self.beep(peer, kingdom),
            Action::Shove | Action::Walk if self.spared.is_some() => Ok(()),
            Action::Shove => self.shove(peer),
            Action::Walk => self.walk(peer),
            Action::Spin => self.spin(peer),
            Action::ReadClock => self.read_clock(peer).map(drop),
            _ => self.some_till(peer)?.map_or(Ok(()), |till| self.act_on(peer, till, action)),
        }
    }

    fn some_till(&mut self, peer: usize) -> Verdict<Option<usize>> {
        let till = self.chance.usize(self.all_tills());
        Ok((Some(till) != self.spared && self.knows(peer, till)?).then_some(till))
    }

    fn act_on(&mut self, peer: usize, till: usize, action: Action) -> Verdict {
        match action {
            Action::Gesture => self.send_by_gesture(peer, till),
            Action::Pass => {
                if let Some(next) = self.some_till(peer)? {
                    self.send_through(peer, till, next)?;
                }
            }
            Action::Arm => {
                let delay = pick(&mut self.chance, &[0.1, 0.5, MAX_TIMER]);
                self.arm(peer, till, delay)?;
            }
            Action::Flip => {
                self.send(peer, till, "flip", "")?;
                self.count(Count::ModeSwitches);
            }
            Action::Shift => {
                let reach = if self.plan.has(Feature::Far) { pick(&mut self.chance, &[40, 300]) } else { 40 };
                let pos = spot(&mut self.chance, reach);
                self.send(peer, till, "shift", &format!(", {pos:?}"))?;
            }
            Action::Stuff => {
                let (letter, size) = (self.chance.lowercase(), pick(&mut self.chance, &[10, 1_500, 8_000]));
                self.send(peer, till, "stuff", &format!(", repeat(\"{letter}\", {size})"))?;
            }
            Action::Grow => _ = self.grow(peer, till)?,
            Action::Burst => _ = self.burst(peer, till)?,
            Action::Claim => self.claim_or_release(peer, till)?,
            _ => _ = self.send(peer, till, "add", "")?,
        }
        Ok(())
    }

    pub(super) fn arm(&mut self, peer: usize, till: usize, delay: f64) -> Verdict<u32> {
        self.busy_until = self.busy_until.max(self.now() + delay);
        self.send(peer, till, "arm", &format!(", {delay}"))
    }

    fn spin(&mut self, peer: usize) -> Verdict {
        let task = self.ask(peer, "task { while true { } }")?;
        self.pass(SPIN)?;
        let was_killed = self.ask(peer, &format!("kill({task})"))? == "true";
        require!(self, NeverFrozen, was_killed, "{} could not kill task {task}", self.name(peer));
        self.count(Count::Runaways);
        Ok(())
    }

    pub(super) fn read_clock(&mut self, peer: usize) -> Verdict<f64> {
        let time = self.ask(peer, "time()")?.parse().unwrap_or(f64::NAN);
        let before = std::mem::replace(&mut self.people[peer].process.time, time);
        require!(
            self,
            Partitions,
            time >= before,
            "{}'s clock went back from {before} to {time}",
            self.name(peer)
        );
        self.count(Count::Clocks);
        Ok(time)
    }
}
