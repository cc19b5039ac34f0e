//! Where kingdoms lie. Each takes the nearest free plot, and of two on one plot the younger moves.

use goal_lang::{Value, Vm};

use crate::clock::Time;
use crate::kingdom::HOME;
use crate::limits::{ARRIVE, PLOT};
use crate::wire::Message;
use crate::world::World;

impl World {
    /// Gives one of this peer's kingdoms its first plot. One that its author placed counts as the oldest.
    pub(crate) fn settle(&mut self, vm: &mut Vm, kingdom: u32) {
        let chosen = self.config.at.filter(|_| kingdom == HOME);
        self.kingdoms[kingdom].founded = Some(if chosen.is_some() { 0 } else { kingdom.into() });
        self.place(vm, kingdom, chosen.unwrap_or_else(|| self.free_plot(kingdom)));
    }

    fn free_plot(&self, kingdom: u32) -> [f64; 2] {
        let claimed = self
            .kingdoms
            .iter()
            .filter(|(at, it)| *at != kingdom && it.founded.is_some())
            .filter_map(|(_, it)| it.origin);
        let [x, z] = self.config.at.unwrap_or_default();
        let ring = |ring: i32| {
            let square = (-ring..=ring).flat_map(move |a| (-ring..=ring).rev().map(move |b| (b, a)));
            let mut edge: Vec<_> = square.filter(|(a, b)| a.abs().max(b.abs()) == ring).collect();
            edge.sort_by_key(|&(a, b)| (a * a + b * b, b.abs()));
            edge.into_iter().map(move |(a, b)| [x + f64::from(a) * PLOT, z + f64::from(b) * PLOT])
        };
        (0..100)
            .flat_map(ring)
            .find(|&plot| !claimed.clone().any(|other| overlap(plot, other)))
            .unwrap_or([x, z])
    }

    fn place(&mut self, vm: &mut Vm, kingdom: u32, origin: [f64; 2]) {
        if self.kingdoms[kingdom].origin.replace(origin) == Some(origin) {
            return;
        }
        self.frames.tags(|shared| shared.kingdom == kingdom).into_iter().for_each(|tag| self.redraw_all(tag));
        if kingdom == HOME && !self.scene.has_walked {
            // A visitor stands beside those who were there first.
            let earlier = if self.kingdoms[HOME].founded.is_some() { 0 } else { self.audience };
            self.call_prelude(
                vm,
                self.own_run(0),
                "_arrive",
                &[[origin[0], 0.0, origin[1]].into(), Value::from(earlier)],
            );
        }
    }

    fn is_arriving(&self) -> bool {
        self.config.at.is_none() && !self.scene.has_walked && self.clock.uptime() < ARRIVE
    }

    pub(crate) fn plot_message(&self, kingdom: u32, clocks_agree: bool) -> Option<Message> {
        let kingdom = &self.kingdoms[kingdom];
        let founded = kingdom.founded.map(|founded| if clocks_agree { founded } else { Time::MAX });
        Some(Message::Plot { name: kingdom.name.clone(), origin: kingdom.origin?, founded })
    }

    /// Says where this peer's kingdoms lie, now that it has heard a newcomer's clock.
    pub(crate) fn claim_plots(&mut self) {
        for kingdom in self.own_kingdoms() {
            self.plot_message(kingdom, true).into_iter().for_each(|plot| self.send_all(&plot));
        }
    }

    pub(crate) fn take_plot(
        &mut self,
        vm: &mut Vm,
        from: u32,
        name: &str,
        origin: [f64; 2],
        founded: Option<Time>,
    ) {
        let theirs = self.kingdoms.entry(vm, self.members[from as usize].id, name);
        // The snapshot's word is older than any claim.
        let is_outdated = founded == Some(Time::MAX) && self.members[from as usize].has_claimed;
        if is_outdated || origin.iter().any(|part| !part.is_finite()) {
            return;
        }
        self.members[from as usize].has_claimed |= founded.is_some_and(|founded| founded != Time::MAX);
        self.kingdoms[theirs].founded = founded;
        self.place(vm, theirs, origin);
        let Some(founded) = founded else { return };
        for mine in self.own_kingdoms() {
            let kingdom = &self.kingdoms[mine];
            let yields = |since: Time| since > 0 && (since, kingdom.id) > (founded, self.kingdoms[theirs].id);
            let moved = match (kingdom.origin, kingdom.founded) {
                (None, _) => self.config.at.unwrap_or(origin),
                // Whichever kingdom is heard of first, a visitor starts at the one nearest the world's centre.
                (Some(own), None) if self.is_arriving() && from_centre(origin) < from_centre(own) => origin,
                (Some(own), Some(since)) if overlap(own, origin) && yields(since) => self.free_plot(mine),
                _ => continue,
            };
            self.place(vm, mine, moved);
            self.plot_message(mine, true).into_iter().for_each(|plot| self.send_all(&plot));
        }
    }
}

fn from_centre([x, z]: [f64; 2]) -> f64 {
    x * x + z * z
}

fn overlap(a: [f64; 2], b: [f64; 2]) -> bool {
    (a[0] - b[0]).abs() < PLOT && (a[1] - b[1]).abs() < PLOT
}
