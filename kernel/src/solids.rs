//! Collisions. Every change to a Solid, or to a Thing that carries one, goes into `orbi-space`'s ledger with
//! its stamp. The ledger replays the moves of this peer's own frames, and the kernel writes where they end.
//!
//! A copy's changes are stamped by guess as they show. When a frame comes to rest, its owner leaves their
//! true stamps in a hidden slot, so a frame that keeps moving sends nothing more than any Thing.

mod changes;
mod hints;
mod queries;
mod surfaces;
mod trail;

use goal_lang::{Call, Change, Class, FastMap, OrderedMap, OrderedSet, Result, Space, Symbol, Value, Vm};
use orbi_space::{Kind as How, Ledger, Outcome, Pose, Stamp, Surface, vector};

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::clock::{NEVER, SECOND, Time};
use crate::frames::{News, Shared};
use crate::limits::STEP_FUEL;
use crate::run::{Kind, Run};
use crate::world::World;

/// How late a move may come and keep its stamp. An older one counts as made this long ago.
const WINDOW: Time = 2 * SECOND;

/// How long a move may be decided anew: the window, and as long again for its owner's word to come.
const MEMORY: Time = 2 * WINDOW;

/// Fuel for working out one body, and testing it.
pub(crate) const BODY_COST: u64 = 20;

/// Steps' worth of work that is done in one go where an answer cannot wait: far more than a turn can cause.
const MAX_ROUNDS: usize = 16;

/// Parents that are taken in with a Solid. The ledger gives one that hangs deeper no body.
pub(crate) const MAX_CARRIERS: usize = 64;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("Things", "touching(thing)", "The Solids that a Solid, or any Solid among a Thing's parts, touches or overlaps, oldest first.",
        Gives(World::touching)),
    ("Physics", "raycast(from, direction, reach?)",
        "What a ray meets first within `reach` metres: `nil`, or a map of the Solid as \"thing\" (`nil` for the ground), and of \"point\", \"normal\" \
         and \"distance\". Points count from the origin of the caller's kingdom. The ray passes out of the Solids that it starts in.",
        Gives(World::raycast)),
    ("", "_make-way(solid, pos)", "", Gives(World::make_way)),
    ("", "_say-blocked(thing, text)", "", Gives(World::say_blocked)),
];

pub(crate) struct Solids {
    /// Its keys are tags.
    pub(crate) ledger: Ledger,
    class: Class,
    body: Class,
    surfaces: FastMap<u32, Surface>,
    stale_surfaces: OrderedSet<u32>,
    names: Names,
    /// The kingdoms' origins as the ledger has them.
    origins: Vec<Option<[f64; 2]>>,
    serial: u64,
    /// The last change, to which its run may add: that run's seed and time, the tag and the stamp.
    open: Option<(u64, Time, u32, Stamp)>,
    /// The frames that a run here has just made, with its seed and time.
    newborn: FastMap<u32, (u64, Time)>,
    /// This peer's frames that have changed since they last came to rest.
    restless: OrderedMap<u32, Unrest>,
    next_rest: Time,
    /// Those of them whose slots may not be where the ledger has them, each with its mover.
    unchecked: OrderedMap<u32, u32>,
    is_correcting: bool,
    hints: hints::Hints,
    next_sweep: Time,
}

struct Names {
    pos: Symbol,
    rot: Symbol,
    /// `shape`, `collides`, `parent`, `scale`, `size`, and the notes of which resident aspects it has.
    form: [Symbol; 6],
    /// `shape`, `heights` and `mesh`.
    surface: [Symbol; 3],
    /// `set-position` and `set-rotation`.
    mutators: [Symbol; 2],
    trail: Symbol,
}

#[derive(Default)]
struct Unrest {
    /// The first change that copies cannot work out by themselves.
    untold: Option<Stamp>,
    rests: Time,
    /// What made the last change: a behaviour; a daemon that a correction fired.
    is_beat: bool,
    is_reaction: bool,
}

impl Solids {
    pub(crate) fn new(vm: &mut Vm) -> Self {
        Self {
            ledger: Ledger::new(MEMORY),
            class: vm.class_named(Space::LIBRARY, "Solid").expect("the prelude declares it"),
            body: vm.class_named(Space::LIBRARY, "Body").expect("the prelude declares it"),
            surfaces: FastMap::default(),
            stale_surfaces: OrderedSet::default(),
            names: Names {
                pos: vm.symbol("pos"),
                rot: vm.symbol("rot"),
                form: ["shape", "collides", "parent", "scale", "size", "~:resident"]
                    .map(|name| vm.symbol(name)),
                surface: ["shape", "heights", "mesh"].map(|name| vm.symbol(name)),
                mutators: ["set-position", "set-rotation"].map(|name| vm.symbol(name)),
                trail: vm.symbol("~moves"),
            },
            origins: Vec::new(),
            serial: 0,
            open: None,
            newborn: FastMap::default(),
            restless: OrderedMap::default(),
            next_rest: NEVER,
            unchecked: OrderedMap::default(),
            is_correcting: false,
            hints: hints::Hints::default(),
            next_sweep: 0,
        }
    }

    fn is_busy(&self) -> bool {
        !self.ledger.is_settled()
            || !self.unchecked.is_empty()
            || self.hints.are_due()
            || !self.stale_surfaces.is_empty()
    }
}

impl World {
    /// A step's worth of deciding moves, and of writing where they end. Gives when there is more to do.
    pub(crate) fn keep_solids(&mut self, vm: &mut Vm) -> Time {
        let now = self.clock.now;
        if now >= self.solids.next_sweep {
            self.solids.next_sweep = now + WINDOW;
            self.solids.newborn.retain(|_, (_, time)| *time + MEMORY > now);
            self.solids.hints.sweep(now);
        }
        self.tasks.spent += self.decide_moves(vm) as i64;
        let limit = self.tasks.spent + STEP_FUEL;
        let mut unchecked = std::mem::take(&mut self.solids.unchecked).into_iter();
        while self.tasks.spent < limit
            && let Some((tag, mover)) = unchecked.next()
        {
            self.correct(vm, tag, mover);
        }
        self.solids.unchecked.extend(unchecked);
        self.give_hints(vm);
        self.leave_trails(vm);
        if self.solids.is_busy() { now } else { self.solids.next_rest }
    }

    /// Where there is no real time to keep, all that is due. Daemons that move Solids on and on wait for the next.
    pub(crate) fn settle_solids(&mut self, vm: &mut Vm) {
        (0..MAX_ROUNDS).find(|_| self.keep_solids(vm) > self.clock.now);
    }

    /// Whether this peer decides where the frame's moves end. A body's are left to physics.
    pub(crate) fn steers(&self, vm: &Vm, tag: u32) -> bool {
        steers(&self.frames[tag], vm, self.solids.names.pos) && !self.is_body(tag)
    }

    /// Gives the fuel that it took.
    fn decide_moves(&mut self, vm: &Vm) -> usize {
        self.follow_origins();
        let surfaces = self.make_surfaces(vm);
        let (frames, pos, ledger) = (&self.frames, self.solids.names.pos, &mut self.solids.ledger);
        let (before, budget) = (ledger.work(), STEP_FUEL as u64 / BODY_COST);
        let outcomes = ledger.settle(self.clock.now, budget, |tag| steers(&frames[tag], vm, pos));
        let fuel = (ledger.work() - before) * BODY_COST;
        for Outcome { key: tag, stamp, mover, is_revised, blocked } in outcomes {
            self.solids.unchecked.insert(tag, mover);
            if is_revised {
                self.stir(tag, Some(stamp));
                if self.frames[tag].replicated {
                    self.have_news(tag, News::Glimpse);
                }
            }
            if let Some((part, other)) = blocked {
                self.solids.hints.note(self.clock.now, tag, part, other, mover);
            }
        }
        fuel as usize + surfaces
    }

    fn follow_origins(&mut self) {
        let origins = self.kingdoms.iter().map(|(_, kingdom)| kingdom.origin);
        if !origins.clone().eq(self.solids.origins.iter().copied()) {
            self.solids.origins = origins.collect();
            self.solids.ledger.keys().into_iter().for_each(|tag| self.give_origin(tag));
        }
    }

    fn give_origin(&mut self, tag: u32) {
        let [x, z] = self.kingdoms[self.frames[tag].kingdom].origin.unwrap_or_default();
        self.solids.ledger.set_origin(tag, vector(Some([x, 0.0, z])));
        self.disturb(tag);
    }

    /// Writes where a frame's moves have ended, if that is not where it is.
    fn correct(&mut self, vm: &mut Vm, tag: u32, mover: u32) {
        let Some((pose, _)) = self.solids.ledger.last(tag).filter(|_| self.steers(vm, tag)) else { return };
        let (frame, shown, names) = (self.frames[tag].frame, self.pose_of(vm, tag), &self.solids.names);
        if pose == shown {
            return;
        }
        let unrest = self.solids.restless.get(&tag);
        let (is_beat, is_reaction) = unrest.map_or((false, false), |it| (it.is_beat, it.is_reaction));
        // What a behaviour keeps pushing is corrected as often, so it must travel as lightly.
        let run = Run { sender: mover, is_beat, recurs: true, ..self.run_for(tag, Kind::Authority) };
        let writes = [(names.pos, pose.pos, shown.pos), (names.rot, pose.rot, shown.rot)];
        self.run = run;
        let fired = writes.map(|(name, value, shown)| {
            let slot = vm.frame_layout(frame).slot(name).filter(|_| value != shown)?;
            Some((slot, vm.store(self, frame, slot, &[], Change::Set(value.into())).ok()?.1?))
        });
        if self.frames[tag].replicated {
            self.have_news(tag, News::Glimpse);
        }
        // A daemon that answers a correction by moving back in would otherwise do so for ever.
        for (slot, old) in fired.into_iter().flatten().filter(|_| !is_reaction) {
            self.solids.is_correcting = true;
            self.run_now(vm, run, |vm| {
                if vm.is_alive(frame) { vm.start_daemons(frame, slot, old) } else { Ok(None) }
            });
            self.solids.is_correcting = false;
        }
    }

    /// Where `set-position` should put a Solid. The owner's run is the move; a prediction foresees it.
    fn make_way(&mut self, call: &mut Call<'_>) -> Result<Value> {
        let (asked, vm) = (call.arg(1).clone(), &*call.vm);
        let tag = vm.tag(call.frame(0)?).filter(|&tag| self.solids.ledger.last(tag).is_some());
        let (Some(tag), Some(pos)) = (tag, asked.as_vector()) else { return Ok(asked) };
        let (pos, before) = (vector(Some(pos)), self.solids.ledger.work());
        // A write that may be refused, or that places a new frame, is left to be heard of as any other.
        if vm.initialised().is_some() || self.run.subject.is_some_and(|subject| subject != tag) {
            return Ok(asked);
        }
        let end = match self.run.kind {
            Kind::Authority if self.steers(vm, tag) => {
                self.note_hand(tag);
                self.note_own(tag, self.how_moved(tag), Some(pos), None, None);
                self.decide_moves(vm);
                self.solids.ledger.last(tag).map_or(pos, |(pose, _)| pose.pos)
            }
            Kind::Authority | Kind::Prediction if self.run.kind == Kind::Prediction || self.is_body(tag) => {
                self.note_hand(tag);
                self.decide_moves(vm);
                let from = self.pose_of(vm, tag);
                self.solids.ledger.foresee(tag, from, Pose { pos, ..from }).pos
            }
            _ => pos,
        };
        call.vm.charge(((self.solids.ledger.work() - before) * BODY_COST) as usize);
        Ok(if end == pos { asked } else { end.into() })
    }

    /// Only a mutator that was sent by itself is known not to build on where the frame was.
    fn how_moved(&self, tag: u32) -> How {
        let is_sent = self.run.is_foreseen
            && self.run.subject == Some(tag)
            && self.run.input.is_some_and(|(_, method)| self.solids.names.mutators.contains(&method));
        if is_sent { How::Sent } else { How::Moved }
    }
}

fn steers(shared: &Shared, vm: &Vm, pos: Symbol) -> bool {
    let is_lent = || vm.frame_layout(shared.frame).slot(pos).is_some_and(|slot| shared.lent.has(slot));
    shared.is_mine() && (shared.lent.is_empty() || !is_lent())
}
