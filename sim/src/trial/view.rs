//! Promise 8: where people stand, and so what they must hold and what they may not.

use super::plan::{pick, spot};
use super::{Count, Feature, Trial, Verdict, require};

/// Metres beyond the radius, or from a frame that the peer owns, within which a copy may be held.
const MARGIN: f64 = 100.0;

/// Seconds after which a copy that is out of view has lapsed.
pub(super) const LAPSE: f64 = 6.0;

/// How far apart two places are, on the axis where they are farthest.
fn apart(a: [f64; 3], b: [f64; 3]) -> f64 {
    (a[0] - b[0]).abs().max((a[2] - b[2]).abs())
}

impl Trial {
    fn origin(&self, kingdom: usize) -> [f64; 3] {
        let [x, z] = self.plan.kingdoms[kingdom].at.unwrap_or_default();
        [x, 0.0, z]
    }

    pub(super) fn place_of(&self, till: usize) -> [f64; 3] {
        let origin = self.origin(self.author(till));
        [0, 1, 2].map(|axis| origin[axis] + self.places[till][axis])
    }

    /// In a trial that goes far: mostly near where some till was last seen.
    pub(super) fn some_place(&mut self) -> [f64; 3] {
        if !self.plan.has(Feature::Far) {
            return spot(&mut self.chance, 30);
        }
        let (till, reach) = (self.chance.usize(self.all_tills()), pick(&mut self.chance, &[10, 10, 60, 400]));
        let (centre, offset) = (self.place_of(till), spot(&mut self.chance, reach));
        [0, 1, 2].map(|axis| centre[axis] + offset[axis])
    }

    pub(super) fn some_radius(&mut self) -> f64 {
        pick(&mut self.chance, &[20.0, 50.0, 100.0])
    }

    pub(super) fn walk(&mut self, peer: usize) -> Verdict {
        self.people[peer].place = self.some_place();
        if self.plan.has(Feature::Far) && self.chance.u8(..4) == 0 {
            self.people[peer].radius = self.some_radius();
        }
        self.take_place(peer)
    }

    /// It bears repeating, since a newcomer is put beside the first kingdom that it hears of, however late.
    pub(super) fn take_place(&mut self, peer: usize) -> Verdict {
        let (place, radius) = (self.people[peer].place, self.people[peer].radius);
        self.ask(peer, &format!("me.radius = {radius}; me.avatar.pos = {place:?}")).map(drop)
    }

    /// It holds for as long as the till is where the last audit found it.
    pub(super) fn must_hold(&self, peer: usize, till: usize) -> bool {
        let (person, [x, _, z]) = (&self.people[peer], self.place_of(till));
        let is_near = (person.place[0] - x).hypot(person.place[2] - z) < person.radius;
        is_near || !self.plan.has(Feature::Far) || self.author(till) == peer
    }

    pub(super) fn holders(&self, till: usize) -> Vec<usize> {
        self.active().into_iter().filter(|&peer| self.must_hold(peer, till)).collect()
    }

    pub(super) fn describe_view(&self, peer: usize, till: usize) -> String {
        let person = &self.people[peer];
        let (name, place, radius) = (&person.name, person.place, person.radius);
        format!(
            "{name} stands at {place:?} with a radius of {radius}, and till{till} at {:?}",
            self.place_of(till)
        )
    }

    /// All frames are back with their authors, who own their tills, and the posts by their origins.
    fn may_hold(&self, peer: usize, till: usize) -> bool {
        let (person, place) = (&self.people[peer], self.place_of(till));
        let own = self.all_tills().filter(|&own| self.author(own) == peer);
        let mut own = own.flat_map(|own| [self.place_of(own), self.origin(peer)]);
        apart(person.place, place) <= person.radius + MARGIN
            || own.any(|own| apart(own, place) <= MARGIN + 1.0)
    }

    pub(super) fn check_lapses(&mut self) -> Verdict {
        for peer in self.active() {
            for till in self.all_tills().filter(|&till| !self.may_hold(peer, till)).collect::<Vec<_>>() {
                let view = self.describe_view(peer, till);
                require!(self, View, !self.holds(peer, till)?, "{view}, and yet it is held");
                let is_shown = self.sim[peer].record.shown(&format!("till{till}")).is_some();
                require!(self, View, !is_shown, "{view}, and yet it is on the display");
                self.count(Count::Unheld);
                if self.people[peer].process.known.contains_key(&till) {
                    let attempt =
                        format!("(fn() {{ try {{ return till{till}.pos }} catch {{ return nil }} }})()");
                    let value = self.ask(peer, &attempt)?;
                    require!(self, View, value == "nil", "{view}, and yet its `pos` reads {value}");
                    self.count(Count::Lapses);
                }
            }
        }
        Ok(())
    }
}
