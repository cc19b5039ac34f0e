//! Where kingdoms lie, how far they reach, and when they last began afresh. Each takes the nearest free plot,
//! and of two on one plot the younger moves.

use goal_lang::{Value, Vm};
use orbi_proc::Shelf;

use super::HOME;
use crate::clock::Time;

use crate::limits::{ARRIVE, PLOT};
use crate::save::Saved;
use crate::view::Area;
use crate::wire::{Charter, Message};
use crate::world::World;

impl World {
    /// Gives this peer's kingdoms their first plots: as its author chose, as they were saved, or else the
    /// nearest that are free. One that its author placed counts as the oldest.
    pub(crate) fn settle_kingdoms(&mut self, vm: &mut Vm, saved: &Saved) {
        let mut homeless = Vec::new();
        for at in self.own_kingdoms() {
            let (id, has_files) = (self.kingdoms[at].id, self.kingdoms[at].has_files);
            let last =
                saved.kingdoms.get(&id).map(|it| &it.charter).filter(|_| has_files || saved.has_frames(id));
            let (origin, founded) = match (self.config.at.filter(|_| at == HOME && has_files), last) {
                (Some(chosen), _) => (chosen, Some(0)),
                (None, Some(&Charter { origin: Some(origin), founded, .. }))
                    if founded.is_some() == has_files =>
                {
                    (origin, founded)
                }
                _ => {
                    homeless.extend(has_files.then_some(at));
                    continue;
                }
            };
            (self.kingdoms[at].founded, self.kingdoms[at].is_fixed) = (founded, true);
            self.place(vm, at, origin);
        }
        for at in homeless {
            self.kingdoms[at].founded = Some(self.clock.now + Time::from(at));
            self.place(vm, at, self.free_plot(at));
        }
        if let Some(chosen) = self.config.at.filter(|_| !self.kingdoms[HOME].has_files) {
            self.place(vm, HOME, self.kingdoms[HOME].origin.unwrap_or(chosen));
            self.stand_beside(vm, chosen);
        }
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

    pub(super) fn place(&mut self, vm: &mut Vm, kingdom: u32, origin: [f64; 2]) {
        if self.kingdoms[kingdom].origin.replace(origin) == Some(origin) {
            return;
        }
        self.amend_charter(kingdom, self.kingdoms[kingdom].is_home);
        for tag in self.frames.tags(|shared| shared.kingdom == kingdom && shared.is_present()) {
            self.redraw_all(tag);
            self.locate(vm, tag);
        }
        if kingdom == HOME && (self.kingdoms[HOME].has_files || self.config.at.is_none()) {
            self.stand_beside(vm, origin);
        }
    }

    pub(crate) fn stand_beside(&mut self, vm: &mut Vm, origin: [f64; 2]) {
        if !self.scene.has_walked {
            let earlier = (!self.kingdoms[HOME].has_files).then_some(self.audience as f64);
            self.call_prelude(
                vm,
                self.own_run(0),
                "_arrive",
                &[[origin[0], 0.0, origin[1]].into(), Value::from(earlier)],
            );
        }
    }

    /// One of a kingdom's Things is in this area of the world.
    pub(crate) fn extend_kingdom(&mut self, at: u32, area: Area) {
        let kingdom = &mut self.kingdoms[at];
        if at != 0 && kingdom.area().is_none_or(|known| !known.contains(area)) {
            let area = area.shifted(kingdom.origin.unwrap_or_default().map(|part| -part));
            kingdom.bounds = Some(kingdom.bounds.map_or(area, |known| known.union(area)));
            self.amend_charter(at, true);
        }
    }

    pub(crate) fn amend_charter(&mut self, at: u32, is_news: bool) {
        let kingdom = &mut self.kingdoms[at];
        (kingdom.is_unsaved, kingdom.is_unannounced) = (true, kingdom.is_unannounced || is_news);
        self.kingdoms.any_unannounced |= is_news;
        self.review_kingdom(at);
    }

    pub(crate) fn charter(&self, at: u32, clocks_agree: bool) -> Option<Charter> {
        let kingdom = &self.kingdoms[at];
        Some(Charter {
            law: kingdom.law.clone()?,
            origin: kingdom.origin,
            founded: kingdom
                .founded
                .map(|founded| if clocks_agree || !kingdom.is_home { founded } else { Time::MAX }),
            bounds: kingdom.bounds,
        })
    }

    /// Says again where this peer's kingdoms lie, now that it has heard a newcomer's clock.
    pub(crate) fn claim_plots(&mut self) {
        for at in self.own_kingdoms() {
            self.kingdoms[at].is_unannounced |= self.kingdoms[at].founded.is_some();
        }
        self.kingdoms.any_unannounced = true;
    }

    pub(crate) fn announce_charters(&mut self, vm: &mut Vm) {
        if !self.kingdoms.any_unannounced {
            return;
        }
        // This peer's kingdoms may have turned out younger since they were last compared.
        let others = self.kingdoms.iter().filter(|(_, it)| !it.is_home && it.founded.is_some());
        for (at, origin) in others.filter_map(|(at, it)| Some((at, it.origin?))).collect::<Vec<_>>() {
            self.make_room(vm, at, origin);
        }
        self.kingdoms.any_unannounced = false;
        let clocks_agree = self.others().all(|at| self.members[at as usize].is_greeted);
        for at in 1..=self.kingdoms.iter().count() as u32 {
            if std::mem::take(&mut self.kingdoms[at].is_unannounced) {
                self.charter(at, clocks_agree)
                    .into_iter()
                    .for_each(|it| self.send_all(&Message::Charter(it)));
            }
        }
    }

    /// `from` is this peer for one out of the save. Gives the kingdom.
    pub(crate) fn take_charter(&mut self, vm: &mut Vm, from: u32, charter: &Charter) -> Option<u32> {
        let Some(is_new) = self.is_new_law(self.kingdoms.find(charter.kingdom_id()), &charter.law) else {
            self.tell_of_forgery(from, "a kingdom's law");
            return None;
        };
        let terms = &charter.law.terms;
        let (author, at) =
            (self.acquaint(vm, terms.author)?, self.admit_kingdom(vm, terms.author, &terms.name)?);
        let kingdom = &mut self.kingdoms[at];
        kingdom.bounds = kingdom.bounds.into_iter().chain(charter.bounds).reduce(Area::union);
        if is_new {
            if !self.members[author as usize].present {
                self.rename(vm, author, &terms.author_name);
            }
            self.begin_era(vm, at, terms.era);
            if self.kingdoms[at].is_home {
                // It is from a life that this peer has forgotten, and must not outlast what it says now.
                self.outdo_law(at, &charter.law);
            } else {
                let old = self.kingdoms[at].law.replace(charter.law.clone());
                self.follow_law(vm, at, old.as_ref());
            }
        }
        self.amend_charter(at, false);
        let is_heeded = !self.kingdoms[at].is_home && (from == author || self.kingdoms[at].origin.is_none());
        if let Some(origin) = charter.origin.filter(|it| is_heeded && it.iter().all(|part| part.is_finite()))
        {
            self.kingdoms[at].founded = charter.founded;
            self.place(vm, at, origin);
            self.make_room(vm, at, origin);
        }
        Some(at)
    }

    /// The author has started afresh, so what others kept of its kingdom goes.
    fn begin_era(&mut self, vm: &mut Vm, at: u32, era: u32) {
        if era <= self.kingdoms[at].era {
            return;
        }
        self.kingdoms[at].era = era;
        if !self.kingdoms[at].is_home {
            self.end_activity(vm, at);
        }
        for tag in
            self.frames.tags(|it| it.kingdom == at && it.epoch.life < era && (it.is_mine() || it.is_copy()))
        {
            if self.kingdoms[at].is_home {
                // It has lost its save since, and these are newer still.
                self.raise_life(tag, era);
            } else if self.frames[tag].is_mine() || self.frames[tag].is_copy() {
                let (audience, frame) =
                    (self.frames[tag].is_mine().then(|| self.audience_for(tag)), self.frames[tag].id);
                self.send_on(audience.flatten(), &Message::Lapse { frames: vec![frame] });
                self.erase(Shelf::Frame, frame.0);
                self.release(vm, tag, false);
            }
        }
    }

    /// Another kingdom lies at `origin`.
    fn make_room(&mut self, vm: &mut Vm, theirs: u32, origin: [f64; 2]) {
        let Some(founded) = self.kingdoms[theirs].founded else { return };
        for mine in self.own_kingdoms() {
            let kingdom = &self.kingdoms[mine];
            let yields = |since: Time| since > 0 && (since, kingdom.id) > (founded, self.kingdoms[theirs].id);
            let is_arriving = !kingdom.is_fixed
                && self.config.at.is_none()
                && !self.scene.has_walked
                && self.clock.uptime() < ARRIVE;
            let moved = match (kingdom.origin, kingdom.founded) {
                (None, _) if !kingdom.has_files => origin,
                // Whichever kingdom is heard of first, a visitor starts at the one nearest the world's centre.
                (Some(own), None) if is_arriving && from_centre(origin) < from_centre(own) => origin,
                (Some(own), Some(since)) if overlap(own, origin) && yields(since) => self.free_plot(mine),
                _ => continue,
            };
            self.place(vm, mine, moved);
        }
    }
}

fn from_centre([x, z]: [f64; 2]) -> f64 {
    x * x + z * z
}

fn overlap(a: [f64; 2], b: [f64; 2]) -> bool {
    (a[0] - b[0]).abs() < PLOT && (a[1] - b[1]).abs() < PLOT
}
