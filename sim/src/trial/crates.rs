//! Promise 4: of two solids moved to one place the later yields, and in the end none overlap.

use super::plan::{CRATES_PER_KINGDOM, pick};
use super::tills::vector;
use super::{Count, Feature, Trial, Verdict, require};
use crate::Faults;

/// Metres by which two 1 m boxes that touch may seem to overlap.
const CONTACT: f64 = 0.01;

/// Stamps closer than this may fall in one tick, and then the peers' keys decide.
const TIE: f64 = 0.02;

/// Above this loss a move may well take longer than the owner's window, and its stamp is then clamped.
const MAX_LOSS: f64 = 0.1;

/// Seconds by which the earlier of two moves may be held up: more than the gap between them.
const DETOUR: f64 = 0.4;

fn overlap(a: [f64; 3], b: [f64; 3]) -> bool {
    (0..3).all(|axis| (a[axis] - b[axis]).abs() < 1.0 - CONTACT)
}

impl Trial {
    fn crates(&self) -> std::ops::Range<usize> {
        0..if self.plan.has(Feature::Collisions) { self.plan.kingdoms.len() * CRATES_PER_KINGDOM } else { 0 }
    }

    /// Where the crate's kingdom lies, by its author's display.
    fn crate_origin(&self, number: usize) -> [f64; 3] {
        let origins = self.sim[number / CRATES_PER_KINGDOM].record.drawn(&format!("crate{number}"), "origin");
        origins.last().and_then(|origin| origin.as_vector()).unwrap_or([f64::NAN; 3])
    }

    fn crate_place(&mut self, peer: usize, number: usize) -> Verdict<[f64; 3]> {
        let found = format!("find(\"crate{number}\")");
        let (pos, origin) =
            (vector(&self.read(peer, &format!("{found} and {found}.pos"))?), self.crate_origin(number));
        Ok([0, 1, 2].map(|axis| origin[axis] + pos[axis]))
    }

    /// Moves some crate to one of a few places, so that crates meet.
    pub(super) fn shove(&mut self, peer: usize) -> Verdict {
        let (number, x) = (self.chance.usize(self.crates()), pick(&mut self.chance, &[0.0, 0.5, 4.0]));
        let statement = format!(". crate{number} <- set-position([{x}, 0, -20])");
        self.if_held(peer, number / CRATES_PER_KINGDOM, &format!("crate{number}"), &statement).map(drop)
    }

    /// Two people move two crates to one free place, a moment apart. Often the earlier move arrives last.
    pub(super) fn collide(&mut self) -> Verdict {
        let mut numbers: Vec<_> = self.crates().collect();
        self.chance.shuffle(&mut numbers);
        let [x, _, z] = self.crate_origin(numbers[0]);
        let (target, mut moves) = ([x - 10.0, 0.0, z - 10.0], Vec::new());
        self.spared = Some(0);
        for &number in &numbers[..2] {
            let (peer, origin) = (self.chance.usize(..self.people.len()), self.crate_origin(number));
            let pos = [0, 1, 2].map(|axis| target[axis] - origin[axis]);
            if moves.is_empty() && self.chance.bool() {
                (0..self.people.len()).for_each(|to| self.sim.set_link(peer, to, Faults::slow(DETOUR)));
            }
            let stamp = self.ask(peer, &format!(". crate{number} <- set-position({pos:?}); time()"))?;
            moves.push((stamp.parse().unwrap_or(f64::NAN), number));
            let gap = pick(&mut self.chance, &[0.0, 0.03, 0.2]);
            self.pass(gap)?;
        }
        self.sim.mend();
        self.work(1.0)?;
        self.audit()?;
        moves.sort_by(|a, b| a.0.total_cmp(&b.0));
        let [(early, first), (late, second)] = [moves[0], moves[1]];
        let weather = self.plan.weather;
        if late - early > TIE && weather.loss.max(weather.multicast_loss) <= MAX_LOSS {
            let place = self.crate_place(0, first)?;
            let is_there = (0..3).all(|axis| (place[axis] - target[axis]).abs() < CONTACT);
            let story =
                format!("crate{first} was moved to {target:?} at {early}, and crate{second} at {late}");
            require!(self, Collisions, is_there, "{story}; but the first is at {place:?}");
            self.count(Count::Collisions);
        }
        Ok(())
    }

    pub(super) fn compare_crates(&mut self) -> Verdict {
        let mut places = Vec::new();
        for number in self.crates() {
            let place = self.crate_place(number / CRATES_PER_KINGDOM, number)?;
            for peer in self.active() {
                let (copy, name) = (self.crate_place(peer, number)?, self.name(peer));
                require!(
                    self,
                    Collisions,
                    copy == place,
                    "crate{number} is at {place:?}, and for {name} at {copy:?}"
                );
            }
            for (other, &there) in places.iter().enumerate() {
                let pair = format!("crate{other} at {there:?} and crate{number} at {place:?}");
                require!(self, Collisions, !overlap(place, there), "{pair} overlap");
                self.count(Count::Separations);
            }
            places.push(place);
        }
        Ok(())
    }
}
