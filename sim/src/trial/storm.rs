//! The scene in which faults come at random, and overlap.

use super::people::State;
use super::plan::pick;
use super::{Count, Feature, Trial, Verdict};
use crate::Faults;

/// A pause so short that nobody may take it for a departure.
const HICCUP: f64 = 0.7;

#[derive(Clone, Copy)]
enum Fault {
    Crash,
    PowerCut,
    Quit,
    Restart,
    Cut,
    Partition,
    Mend,
    Hiccup,
    Pause,
    Arrival,
}

/// Each with a feature that brings it. What is listed twice is twice as likely.
const FAULTS: [(Fault, Feature); 15] = [
    (Fault::Crash, Feature::Crashes),
    (Fault::Crash, Feature::Crashes),
    (Fault::PowerCut, Feature::Crashes),
    (Fault::Restart, Feature::Crashes),
    (Fault::Restart, Feature::Crashes),
    (Fault::Quit, Feature::Quits),
    (Fault::Restart, Feature::Quits),
    (Fault::Cut, Feature::Cuts),
    (Fault::Cut, Feature::Cuts),
    (Fault::Mend, Feature::Cuts),
    (Fault::Partition, Feature::Partitions),
    (Fault::Partition, Feature::Partitions),
    (Fault::Hiccup, Feature::Hiccups),
    (Fault::Pause, Feature::Pauses),
    (Fault::Arrival, Feature::Latecomers),
];

impl Trial {
    pub(super) fn storm(&mut self) -> Verdict {
        let deck: Vec<_> = FAULTS.iter().filter(|it| self.plan.has(it.1)).map(|it| it.0).collect();
        let end = self.now() + pick(&mut self.chance, &[2.0, 4.0, 8.0, 14.0]);
        while self.now() < end {
            let gap = 2.0 * self.plan.fault_gap * self.chance.f64();
            self.work(gap.min(end - self.now()))?;
            match self.choose(&deck) {
                Some(fault) if self.now() < end - 0.001 => self.strike(fault)?,
                None if self.now() < end - 0.001 => {}
                _ => break,
            }
        }
        self.audit().map(drop)
    }

    fn strike(&mut self, fault: Fault) -> Verdict {
        let candidates = match fault {
            Fault::Crash => self.those(|state| matches!(state, State::Up | State::Starting { .. })),
            Fault::Restart => self.those(|state| state == State::Down),
            Fault::Cut | Fault::Partition | Fault::Mend | Fault::Arrival => self.those(|_| true),
            Fault::PowerCut | Fault::Quit | Fault::Hiccup | Fault::Pause => self.active(),
        };
        // Faults matter most at authors, who are few in a crowd.
        let authors = candidates.partition_point(|&peer| peer < self.plan.kingdoms.len());
        let among = if authors > 0 && self.chance.u8(..3) == 0 { authors } else { candidates.len() };
        let Some(peer) = self.choose(&candidates[..among]) else { return Ok(()) };
        match fault {
            Fault::Crash => self.crash(peer),
            Fault::PowerCut => self.cut_power(peer)?,
            Fault::Quit => self.quit(peer),
            Fault::Restart => self.start(peer),
            Fault::Cut => self.cut_link(peer),
            Fault::Partition => {
                if self.chance.bool() && !self.sim.wire.sides.is_empty() {
                    self.sim.mend();
                } else {
                    let side = self.some_side(peer);
                    self.partition(&side);
                }
            }
            Fault::Mend => self.sim.mend(),
            Fault::Hiccup => self.hiccup(peer)?,
            Fault::Pause => {
                self.disturb();
                self.sim.pause(peer, pick(&mut self.chance, &[2.0, 2.6, 4.0, 7.0]));
                self.count(Count::Pauses);
            }
            Fault::Arrival if self.people.len() + 1 < self.plan.peers => _ = self.admit(),
            Fault::Arrival => {}
        }
        Ok(())
    }

    /// Hiccups in a row would add up to a long pause, so each is followed by time to be heard again.
    fn hiccup(&mut self, peer: usize) -> Verdict {
        let seconds = HICCUP * self.chance.f64();
        self.sim.pause(peer, seconds);
        self.count(Count::Pauses);
        self.work(seconds + HICCUP)
    }

    fn cut_link(&mut self, peer: usize) {
        let other = self.chance.usize(..self.people.len());
        match self.chance.u8(..3) {
            _ if other == peer => return,
            0 => self.sim.cut(peer, other),
            1 => self.sim.set_link(peer, other, Faults::CUT),
            _ => self.sim.set_link(other, peer, Faults::CUT),
        }
        self.disturb();
        self.count(Count::Cuts);
    }

    /// The peer, and about half of the others or none.
    pub(super) fn some_side(&mut self, peer: usize) -> Vec<usize> {
        let odds = pick(&mut self.chance, &[0.0, 0.5, 0.5]);
        (0..self.people.len()).filter(|&other| other == peer || self.chance.f64() < odds).collect()
    }

    pub(super) fn partition(&mut self, side: &[usize]) {
        self.disturb();
        self.sim.partition(side);
        self.count(Count::Partitions);
    }
}
