//! What the prelude's `gridlistener` stands on. It chooses each frame's cell; the kernel moves the frame there.

use std::collections::VecDeque;

use goal_lang::{Call, FastMap, OrderedSet, Result, Value, Vm};

use super::{Cell, Place};
use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::frames::{News, Standing};
use crate::limits::{CELL, CELL_SLACK, STEP_FUEL, TOP_LEVEL};
use crate::run::Kind;
use crate::world::World;

/// Frames located by one task, which then fits a time slice.
const BATCH: usize = 256;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("", "_cell-side(level)", "", Gives(|_, call| {
        let level = call.index(0)?;
        Ok((level <= TOP_LEVEL.into()).then(|| Cell { level: level as u8, x: 0, z: 0 }.side()).into())
    })),
    ("", "_origin-of(frame)", "", Gives(|world, call| {
        let tag = call.vm.tag(call.frame(0)?);
        let [x, z] = tag.and_then(|tag| world.kingdoms[world.frames[tag].kingdom].origin).unwrap_or_default();
        Ok([x, 0.0, z].into())
    })),
    ("", "_may-place(frame)", "", Gives(|world, call| Ok(placeable(world, call).is_some().into()))),
    ("", "_has-strayed(frame, pos)", "", Gives(has_strayed)),
    ("", "_enter-cell(frame, level?, x?, z?)", "", Gives(enter_cell)),
    ("", "_follow(frame, leader, slack)", "", Gives(follow)),
    ("", "_widen(frame, reach)", "", Gives(|world, call| {
        let Some(tag) = placeable(world, call) else { return Ok(0.0.into()) };
        let shared = &mut world.frames[tag];
        shared.reach = shared.reach.max(call.number(1)? as f32);
        Ok(f64::from(shared.reach).into())
    })),
];

#[derive(Default)]
pub(crate) struct Grid {
    /// The frames of this peer's that the prelude must look at again, and those of them that have no place yet.
    unlocated: VecDeque<u32>,
    unplaced: Vec<u32>,
    /// The frames of this peer's that go wherever another does, under that one.
    followers: FastMap<u32, OrderedSet<u32>>,
}

impl Grid {
    pub(crate) fn is_busy(&self) -> bool {
        !self.unlocated.is_empty()
    }
}

/// The first argument's tag, if this run decides where it is.
fn placeable(world: &World, call: &Call<'_>) -> Option<u32> {
    let tag = call.vm.tag(call.arg(0).as_frame()?)?;
    (world.run.kind == Kind::Authority && world.frames[tag].is_mine() && world.has_network()).then_some(tag)
}

/// The test that every move makes, so it is not written in Goal. A frame may lean a little out of its cell.
fn has_strayed(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let Some(shared) = placeable(world, call).map(|tag| &world.frames[tag]) else { return Ok(false.into()) };
    let is_within = match (call.arg(1).as_vector(), shared.leader, shared.place) {
        _ if shared.is_unlocated => true,
        (Some(pos), Some(_), _) => pos.iter().all(|part| part.abs() <= shared.reach.into()),
        (Some([x, _, z]), None, Some(Place::Cell(cell))) => {
            let origin = world.kingdoms[shared.kingdom].origin.unwrap_or_default();
            let fits = |at: f64, index: i32| {
                (at - (f64::from(index) + 0.5) * cell.side()).abs() <= cell.side() / 2.0 + CELL_SLACK
            };
            fits(x + origin[0], cell.x) && fits(z + origin[1], cell.z)
        }
        _ => false,
    };
    Ok((!is_within).into())
}

/// With no cell, the frame goes with its kingdom.
fn enter_cell(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let Some(tag) = placeable(world, call) else { return Ok(Value::NIL) };
    world.unfollow(tag);
    if !call.has(3) {
        world.set_place(tag, Place::Kingdom);
        return Ok(Value::NIL);
    }
    // Far enough out that nothing is lost, and near enough that an area about it cannot overflow.
    let limit = f64::from(i32::MAX) * CELL / Cell { level: call.index(1)? as u8, x: 0, z: 0 }.side() / 2.0;
    let [x, z] = [call.number(2)?, call.number(3)?].map(|at| at.clamp(-limit, limit) as i32);
    let cell = Cell { level: call.index(1)?.min(TOP_LEVEL.into()) as u8, x, z };
    world.extend_kingdom(world.frames[tag].kingdom, cell.reach());
    world.set_place(tag, Place::Cell(cell));
    Ok(Value::NIL)
}

/// The frame goes wherever `leader` does, and is looked at again when it is `slack` metres from it.
fn follow(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let Some(tag) = placeable(world, call) else { return Ok(Value::NIL) };
    let leader = call.vm.tag(call.frame(1)?).filter(|&it| world.frames[it].standing != Standing::Destroyed);
    world.unfollow(tag);
    (world.frames[tag].leader, world.frames[tag].reach) = (leader, call.number(2)? as f32);
    if let Some(leader) = leader {
        world.grid.followers.entry(leader).or_default().insert(tag);
        world.frames[leader].place.into_iter().for_each(|place| world.set_place(tag, place));
    }
    Ok(Value::NIL)
}

impl World {
    /// A frame has become this peer's, or something that its cell depends on has changed with no daemon.
    pub(crate) fn locate(&mut self, vm: &Vm, tag: u32) {
        if !self.frames[tag].is_mine() || !self.has_network() {
            return;
        }
        let shared = &mut self.frames[tag];
        let class = vm.declared_class(shared.frame);
        if vm.frame_layout(shared.frame).has_method(self.prelude.relocate) {
            if !std::mem::replace(&mut shared.is_unlocated, true) {
                self.grid.unlocated.push_back(tag);
                self.grid.unplaced.extend(shared.place.is_none().then_some(tag));
            }
        } else if self.prelude.placeless.iter().any(|&it| vm.inherits(class, it)) {
            self.set_place(tag, Place::Everywhere);
        } else {
            self.set_place(tag, Place::Kingdom);
        }
    }

    /// Has the prelude find the cells of a step's worth of frames.
    pub(crate) fn locate_frames(&mut self, vm: &mut Vm) {
        let limit = self.tasks.spent + STEP_FUEL;
        while self.grid.is_busy() && self.tasks.spent < limit {
            let mut tags: Vec<_> =
                self.grid.unlocated.drain(..self.grid.unlocated.len().min(BATCH)).collect();
            tags.retain(|&tag| {
                std::mem::take(&mut self.frames[tag].is_unlocated) && self.frames[tag].is_mine()
            });
            let frames = tags.iter().map(|&tag| self.frames[tag].frame).collect();
            self.call_prelude(vm, self.own_run(0), "_relocate-all", &[frames]);
            for tag in tags {
                if self.frames[tag].is_mine() && self.frames[tag].place.is_none() {
                    self.set_place(tag, Place::Kingdom);
                }
            }
        }
        if !self.grid.is_busy() {
            self.grid.unplaced.clear();
        }
    }

    /// A send may mention frames that its turn has just made. Until they are located, they go where it goes.
    pub(crate) fn place_beside(&mut self, target: u32) {
        while let Some(tag) = self.grid.unplaced.pop() {
            if self.frames[tag].is_mine() && self.frames[tag].place.is_none() {
                let beside = self.frames[target].place.filter(|place| matches!(place, Place::Cell(_)));
                self.set_place(tag, beside.unwrap_or(Place::Everywhere));
            }
        }
    }

    /// Moves a frame, and those of this peer's that follow it. Its holders are told with its next state.
    pub(crate) fn set_place(&mut self, tag: u32, place: Place) {
        let (mut moving, mut seen) = (vec![tag], OrderedSet::default());
        while let Some(tag) = moving.pop() {
            let (shared, kind) = (&self.frames[tag], self.tree_kind(tag));
            let is_misfiled = shared.site.is_some() && shared.site_kind != kind && seen.insert(tag);
            if self.frames[tag].place.replace(place) == Some(place) && !is_misfiled {
                continue;
            }
            if self.frames[tag].is_mine() {
                self.refile(tag);
                self.follow_range(tag);
            }
            moving.extend(self.grid.followers.get(&tag).into_iter().flatten());
        }
    }

    /// A frame of this peer's may not be filed under its place.
    pub(crate) fn refile(&mut self, tag: u32) {
        if self.audience == 0 {
            self.set_site(tag, self.frames[tag].place);
        } else if self.frames[tag].site.is_none() {
            // Its first state may have waited for this.
            self.frames[tag].news = News::None;
            self.have_news(tag, News::Whole);
        } else {
            self.have_news(tag, News::Commit);
        }
    }

    fn unfollow(&mut self, tag: u32) {
        let Some(leader) = self.frames[tag].leader.take() else { return };
        self.frames[tag].reach = 0.0;
        if self.grid.followers.get_mut(&leader).is_some_and(|all| all.swap_remove(&tag) && all.is_empty()) {
            self.grid.followers.remove(&leader);
        }
    }

    /// A frame is no longer this peer's.
    pub(crate) fn unlocate(&mut self, tag: u32) {
        self.unfollow(tag);
        self.set_site(tag, None);
        self.set_range(tag, None);
        self.frames[tag].is_unlocated = false;
    }

    /// An entry is about to stand for another frame.
    pub(crate) fn forget_followers(&mut self, tag: u32) {
        for follower in self.grid.followers.remove(&tag).into_iter().flatten() {
            self.frames[follower].leader = None;
        }
    }
}
