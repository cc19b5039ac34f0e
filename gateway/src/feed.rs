//! What a gateway tells the prelude.

use std::collections::BTreeMap;

use glam::DVec3;
use goal_low::Datum;
use orbi_proc::{Input, Outlet, Request};

use crate::earth::{Fix, Origin, rot_of};

/// Sightings in one call, which then fits a time slice.
pub(crate) const BATCH: usize = 100;

/// An outside entity at one moment.
pub(crate) struct Sighting<'a> {
    pub(crate) id: String,
    pub(crate) label: &'a str,
    pub(crate) fix: Fix,
    /// By its source's clock.
    pub(crate) seconds: f64,
    /// Seconds that it is to take to get there.
    pub(crate) glide: f64,
    /// If its source says: its velocity in the earth's axes, and its rot against the level where it is.
    pub(crate) motion: Option<[DVec3; 2]>,
    /// Its type and its force.
    pub(crate) kind: Option<(&'a str, u8)>,
}

pub(crate) struct Feed {
    kernel: Outlet,
    pub(crate) origin: Option<Origin>,
    counts: BTreeMap<&'static str, u64>,
    has_new_counts: bool,
}

pub(crate) fn vector(parts: DVec3) -> Datum {
    Datum::vector(parts.into())
}

impl Feed {
    pub(crate) fn new(kernel: Outlet, origin: Option<Fix>) -> Self {
        Self { kernel, origin: origin.map(Origin::at), counts: BTreeMap::new(), has_new_counts: false }
    }

    /// The first fix becomes the origin, if none was given.
    pub(crate) fn origin_by(&mut self, fix: Fix) -> &Origin {
        self.origin.get_or_insert_with(|| Origin::at(fix))
    }

    /// Its latitude, longitude, altitude and `pos`.
    pub(crate) fn place(&mut self, fix: Fix) -> Datum {
        let pos = self.origin_by(fix).pos_of(fix.point());
        Datum::List(vec![Datum::Number(fix.lat), Datum::Number(fix.lon), Datum::Number(fix.alt), vector(pos)])
    }

    pub(crate) fn sighting(&mut self, it: Sighting<'_>) -> Datum {
        let to_world = self.origin_by(it.fix).turn.inverse();
        Datum::List(vec![
            Datum::Text(it.id),
            Datum::Text(it.label.into()),
            self.place(it.fix),
            vector(rot_of(to_world * it.fix.level())),
            Datum::Number(it.seconds),
            Datum::Number(it.glide),
            it.motion.map_or(Datum::Nil, |it| vector(to_world * it[0])),
            it.motion.map_or(Datum::Nil, |it| vector(it[1])),
            it.kind.map_or(Datum::Nil, |it| Datum::Text(it.0.into())),
            it.kind.map_or(Datum::Nil, |it| Datum::Number(it.1.into())),
        ])
    }

    /// False if the kernel has no room.
    pub(crate) fn offer(&self, function: &'static str, list: Vec<Datum>) -> bool {
        self.kernel.try_send(Input::Window(Request::Call { function, args: vec![Datum::List(list)] })).is_ok()
    }

    /// Waits for room.
    pub(crate) fn call(&self, function: &'static str, list: Vec<Datum>) {
        self.kernel.send(Input::Window(Request::Call { function, args: vec![Datum::List(list)] }));
    }

    pub(crate) fn notice(&self, text: String) {
        self.kernel.send(Input::Notice(text));
    }

    pub(crate) fn count(&mut self, what: &'static str) -> u64 {
        self.has_new_counts = true;
        *self.counts.entry(what).and_modify(|count| *count += 1).or_insert(1)
    }

    /// The first of each kind is told of.
    pub(crate) fn skip(&mut self, why: &'static str) {
        if self.count(why) == 1 {
            let text = format!("the gateway skips some input ({why}); `:gateway` counts it");
            let _ = self.kernel.try_send(Input::Notice(text));
        }
    }

    pub(crate) fn post_counts(&mut self, waits: bool) {
        if std::mem::take(&mut self.has_new_counts) {
            let pair =
                |(what, &count): (&&str, _)| vec![Datum::Text((*what).into()), Datum::Number(count as f64)];
            let counts = self.counts.iter().map(pair).map(Datum::List).collect();
            match waits {
                true => self.call("_gateway-counted", counts),
                false => self.has_new_counts = !self.offer("_gateway-counted", counts),
            }
        }
    }
}
