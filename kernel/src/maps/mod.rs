//! What the prelude's links stand on. A **tap** is one end of a link: it knows some frames by keys that the other end
//! shares, and gathers their changes.
//!
//! Each change has a stamp, which it keeps along any chain of links. A slot takes only a later one, so rings and
//! rivals settle.

mod kin;
mod stream;

use std::collections::BTreeMap;

use goal_lang::{Birth, Call, Error, Frame, Host, Map, Result, Slot, Space, Symbol, Value, View, Vm, Walk};
use goal_low::{Datum, FrameId};
use orbi_proc::Priority;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
pub(crate) use stream::Stream;

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::clock::{NEVER, SECOND, Time, from_seconds};
use crate::frames::SlotSet;
use crate::inbox::Hold;
use crate::limits::{MAX_KEY, MAX_SHARED_DEPTH};
use crate::members::ME;
use crate::run::Run;
use crate::wire::Message;
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("Things", "children-of(thing)", "The shared Things that this peer holds whose `parent` it is, oldest first.", Gives(kin::children_of)),
    ("", "_post(peer, message)", "", Gives(post)),
    ("", "_warm(frames, slot)", "", Gives(|world, call| {
        let (frames, slot) = (call.list(0)?, call.symbol(1)?);
        call.vm.charge(frames.len());
        world.warm(call.vm, frames.iter().filter_map(|it| call.vm.tag(it.as_frame()?)), slot);
        Ok(Value::NIL)
    })),
    ("", "_is-congested()", "", Gives(|world, _| Ok(world.out.is_net_congested().into()))),
    ("", "_set-tap(tap, peer, other, speaks, hears, level, rate, is-plain)", "", Gives(set_tap)),
    ("", "_taken-by(tap)", "", Gives(|world, call| Ok(world.maps.taps.get(&(call.index(0)? as u32)).map_or(0.0, |tap| tap.taken as f64).into()))),
    ("", "_end-tap(tap)", "", Gives(|world, call| { world.end_tap(call.index(0)? as u32); Ok(Value::NIL) })),
    ("", "_map-node(tap, key, frame, is-plain, is-paused)", "", Gives(map)),
    ("", "_unmap(tap, key)", "", Gives(|world, call| { world.unmap(call.index(0)? as u32, call.index(1)? as u32); Ok(Value::NIL) })),
    ("", "_is-news(tap, frame, slot, time, by)", "", Gives(|world, call| {
        let (tap, tag, slot, stamp) = change_argument(world, call)?;
        Ok(world.is_news(call.vm, tap, tag, slot, stamp).into())
    })),
    ("", "_attribute(tap, frame, slot, time, by)", "", Gives(|world, call| {
        let (tap, tag, slot, stamp) = change_argument(world, call)?;
        world.attribute(call.vm, tap, tag, slot, stamp);
        Ok(Value::NIL)
    })),
    ("", "_stamps(frame)", "", Gives(stamps)),
    ("", "_linked-slots(frame, level, is-brief)", "", Gives(linked_slots)),
    ("", "_blueprint(frame)", "", Gives(|_, call| {
        let frame = call.frame(0)?;
        call.vm.living(frame)?;
        Ok(call.vm.declared_class(frame).into())
    })),
    ("", "_class-home(class)", "", Gives(|world, call| {
        let home = world.kingdoms.of_space(call.vm.class_space(call.class(0)?)).filter(|&at| at != 0);
        Ok(home.map(|at| world.kingdoms[at].name.as_str()).into())
    })),
    ("", "_class-called(path)", "", Gives(|world, call| {
        // One of that name from any kingdom will do, if its own is not here.
        let (home, name) = call.text(0)?.rsplit_once('.').unwrap_or(("", call.text(0)?));
        let mut kingdoms: Vec<_> = world.kingdoms.iter().map(|it| it.1).filter(|_| !home.is_empty()).collect();
        kingdoms.sort_by_key(|kingdom| kingdom.name != home);
        let mut spaces = kingdoms.into_iter().map(|it| it.space).chain([Space::LIBRARY]);
        Ok(spaces.find_map(|space| call.vm.class_named(space, name)).into())
    })),
    ("", "_make-bare(class, slots, kingdom, is-passive)", "", Gives(make_bare)),
    ("", "_translate(value, frames)", "", Gives(|_, call| {
        let mut count = 0;
        let value = translate(call.arg(0), call.map(1)?, MAX_SHARED_DEPTH, &mut count);
        call.vm.charge(count);
        Ok(value.unwrap_or_else(|| call.arg(0).clone()))
    })),
    ("", "_holds-frames(value)", "", Gives(|_, call| Ok(translate(call.arg(0), &Map::default(), MAX_SHARED_DEPTH, &mut 0).is_some().into()))),
];

/// The sharing levels, as the prelude numbers them. A tap sends the slots of its own level and above.
const TRANSIENT: usize = 0;
const OPTIONAL: usize = 1;
const REQUIRED: usize = 2;

/// How far ahead of this peer's clock a stamp may be.
const LEAD: Time = 10 * SECOND;

const CHANGES_PER_STEP: usize = 1000;

/// When a change was made, and by which `Peer`. The time is odd, less one while the value is only rounded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Stamp(u64, FrameId);

fn stamp_time(time: Time) -> u64 {
    time >> 10 | 1
}

#[derive(Default)]
pub(crate) struct Maps {
    taps: BTreeMap<u32, Tap>,
    /// By tag.
    nodes: Vec<Option<Node>>,
    /// The nodes whose `changed` may not be empty.
    changed: Vec<u32>,
    kin: Option<kin::Kin>,
}

#[derive(Default)]
struct Tap {
    peer: u32,
    /// The other end's number.
    other: u32,
    speaks: bool,
    hears: bool,
    level: usize,
    /// It has no filter for all its frames.
    is_plain: bool,
    /// By key.
    tags: Vec<Option<u32>>,
    /// The keys with other changes than transient ones, those with these, and those that have been streamed.
    stable: Vec<u32>,
    transient: Vec<u32>,
    unsettled: Vec<u32>,
    gone: Vec<u32>,
    /// The least time between two sendings of transient slots, and when those and the settled ones are next due.
    pause: Time,
    stream_at: Time,
    settle_at: Time,
    /// The updates that it has brought, and that were applied.
    taken: u64,
}

/// A frame that some tap knows. What most need lies in the table itself, which a crowd's tick reads in order.
#[derive(Default)]
struct Node {
    changed: SlotSet,
    ends: SmallVec<[End; 1]>,
    marks: SmallVec<[Mark; 1]>,
}

#[derive(Default)]
struct End {
    tap: u32,
    key: u32,
    is_plain: bool,
    is_paused: bool,
    /// What is yet to be sent; what has been sent only rounded; and whether any of that since the last settling.
    stable: SlotSet,
    transient: SlotSet,
    streamed: SlotSet,
    is_moving: bool,
}

/// A slot's last change, and the tap that brought it, or 0.
struct Mark {
    slot: Symbol,
    stamp: Stamp,
    via: u32,
}

impl Maps {
    fn node(&mut self, tag: u32) -> Option<&mut Node> {
        self.nodes.get_mut(tag as usize)?.as_mut()
    }

    /// So many have changed that the first would leave the processor's cache before they were sent.
    #[inline]
    pub(crate) fn has_a_steps_worth(&self) -> bool {
        self.changed.len() >= CHANGES_PER_STEP
    }

    #[inline]
    pub(crate) fn note(&mut self, tag: u32, slot: usize) {
        let Some(kin) = &mut self.kin else { return };
        kin.note(tag, slot);
        if let Some(Some(node)) = self.nodes.get_mut(tag as usize) {
            self.changed.extend(node.changed.is_empty().then_some(tag));
            node.changed.add(slot);
        }
    }

    /// A frame has come, or a copy has been replaced whole.
    pub(crate) fn note_all(&mut self, tag: u32, is_copy: bool) {
        self.kin.iter_mut().for_each(|kin| kin.moved.push(tag));
        if let Some(node) = self.node(tag).filter(|_| is_copy) {
            node.changed = SlotSet::ALL;
            self.changed.push(tag);
        }
    }
}

impl Node {
    fn mark(&self, slot: Symbol) -> Option<&Mark> {
        self.marks.iter().find(|mark| mark.slot == slot)
    }

    fn end(&mut self, tap: u32, key: u32) -> Option<&mut End> {
        self.ends.iter_mut().find(|end| (end.tap, end.key) == (tap, key))
    }

    fn set_mark(&mut self, mark: Mark) {
        match self.marks.iter_mut().find(|it| it.slot == mark.slot) {
            Some(old) => *old = mark,
            None => self.marks.push(mark),
        }
    }

    /// Owes a slot to every tap but the one that brought it.
    fn spread(&mut self, taps: &mut BTreeMap<u32, Tap>, at: usize, level: usize, via: u32) {
        for end in self.ends.iter_mut().filter(|end| end.tap != via) {
            let Some(tap) = taps.get_mut(&end.tap).filter(|tap| tap.speaks && tap.level <= level) else {
                continue;
            };
            let (owed, keys) = match level {
                TRANSIENT => (&mut end.transient, &mut tap.transient),
                _ => (&mut end.stable, &mut tap.stable),
            };
            keys.extend(owed.is_empty().then_some(end.key));
            owed.add(at);
        }
    }
}

/// `None` for a slot that no link carries.
#[inline]
fn level_of(vm: &Vm, slot: &Slot) -> Option<usize> {
    let prefixes = slot.prefixes;
    let is_structural =
        || matches!(vm.symbol_name(slot.name).as_bytes(), b"parent" | b"mode" | [b'~' | b'=' | b'_', ..]);
    (!prefixes.local && !prefixes.private && !is_structural()).then_some(match () {
        () if prefixes.transient => TRANSIENT,
        () if prefixes.optional => OPTIONAL,
        () => REQUIRED,
    })
}

fn peer_argument(world: &World, call: &Call<'_>, at: usize) -> Result<u32> {
    let member = world.members.iter().position(|member| Some(member.frame) == call.arg(at).as_frame());
    member.map(|at| at as u32).ok_or_else(|| call.refuse(at, "a peer"))
}

fn change_argument(world: &World, call: &mut Call<'_>) -> Result<(u32, u32, usize, Stamp)> {
    let (frame, name) = (call.frame(1)?, call.symbol(2)?);
    let slot = call.vm.living(frame)?.slot(name).ok_or_else(|| call.refuse(2, "one of its slots"))?;
    let tag_of = |at| call.vm.tag(call.frame(at)?).ok_or_else(|| call.refuse(at, "a shared frame"));
    Ok((call.index(0)? as u32, tag_of(1)?, slot, Stamp(call.number(3)? as u64, world.frames[tag_of(4)?].id)))
}

/// From this peer's prelude to another's `_posted`, in order.
fn post(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (peer, message) = (peer_argument(world, call, 0)?, call.arg(1).clone());
    let name = call.vm.symbol("link");
    world.measure(call.vm, &message).map_err(|why| why.in_send(call.vm, name))?;
    world.check_backlog(Priority::Normal)?;
    world.send_to(peer, &Message::Post { message: world.pack(call.vm, &message) });
    Ok(Value::NIL)
}

fn set_tap(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let peer = peer_argument(world, call, 1)?;
    world.follow_kin(call.vm);
    let tap = world.maps.taps.entry(call.index(0)? as u32).or_default();
    (tap.peer, tap.other, tap.level) = (peer, call.index(2)? as u32, call.index(5)?);
    [tap.speaks, tap.hears, tap.is_plain] = [3, 4, 7].map(|at| call.arg(at).is_true());
    (tap.pause, tap.stream_at) =
        (call.arg(6).as_number().map_or(0, |rate| from_seconds(1.0 / rate.max(1e-3))), 0);
    Ok(Value::NIL)
}

fn map(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (number, key) = (call.index(0)? as u32, call.index(1)?);
    let tag = world.held(call.vm, call.arg(2)).ok_or_else(|| call.refuse(2, "a shared frame"))?;
    if key >= MAX_KEY {
        return Err(Error::new(format!("a link may map {} frames from each end", MAX_KEY / 2)));
    } else if world
        .maps
        .taps
        .get(&number)
        .is_some_and(|tap| tap.tags.get(key).is_some_and(|&it| it != Some(tag)))
    {
        world.unmap(number, key as u32);
    }
    let Maps { taps, nodes, .. } = &mut world.maps;
    let Some(tap) = taps.get_mut(&number) else { return Ok(Value::NIL) };
    tap.tags.resize(tap.tags.len().max(key + 1), None);
    nodes.resize_with(nodes.len().max(tag as usize + 1), || None);
    let node = nodes[tag as usize].get_or_insert_default();
    if tap.tags[key].replace(tag).is_none() {
        node.ends.push(End { tap: number, key: key as u32, ..End::default() });
    }
    if let Some(end) = node.end(number, key as u32) {
        tap.transient.extend((end.is_paused && !end.transient.is_empty()).then_some(end.key));
        [end.is_plain, end.is_paused] = [3, 4].map(|at| call.arg(at).is_true());
    }
    Ok(Value::NIL)
}

/// By slot: the time and the author of its last change, where a link has seen one.
fn stamps(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let tag = call.vm.tag(call.frame(0)?);
    tag.inspect(|&tag| world.stamp_changes(call.vm, tag));
    let node = tag.and_then(|tag| world.maps.node(tag));
    let marks: Vec<_> = node.iter().flat_map(|node| &node.marks).map(|it| (it.slot, it.stamp)).collect();
    let mut stamps = Map::default();
    for (slot, Stamp(time, by)) in marks {
        let Ok(by) = world.entry(call.vm, by) else { continue };
        let stamp = [(time as f64).into(), Value::from(world.frames[by].frame)];
        stamps.insert(&call.vm.symbol_name(slot).into(), stamp.into_iter().collect())?;
    }
    Ok(stamps.into())
}

/// Of a class, the defaults. In brief, only those that differ from them.
fn linked_slots(_: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (level, vm, mut slots) = (call.index(1)?, &*call.vm, Map::default());
    let (layout, values) = match call.arg(0).as_class() {
        Some(class) => (vm.layout(class), &vm.layout(class).defaults[..]),
        None => (vm.living(call.frame(0)?)?, vm.slots(call.frame(0)?)),
    };
    for ((slot, value), default) in layout.slots.iter().zip(values).zip(&layout.defaults) {
        let is_implied = call.arg(2).is_true() && !slot.added && Walk::default().same(value, default)?;
        if !is_implied && level_of(vm, slot).is_some_and(|it| it >= level) {
            slots.insert(&vm.symbol_name(slot.name).into(), value.clone())?;
        }
    }
    call.vm.charge(100);
    Ok(slots.into())
}

/// A Thing with these of its class's public slots, and no `init`. A passive one runs no behaviours while it is mapped.
fn make_bare(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (class, slots, kingdom) = (call.class(0)?, call.map(1)?, call.index(2)? as u32);
    let (is_passive, vm, mut given) = (call.arg(3).is_true(), &mut *call.vm, Vec::new());
    let layout = vm.layout(class).clone();
    if !vm.inherits(class, world.prelude.thing)
        || vm.inherits(class, world.prelude.avatar)
        || layout.has_secrets
    {
        return Err(Error::new(format!(
            "a {} cannot be copied: only a Thing can, with no secrets",
            vm.class_name(class)
        )));
    }
    for (name, value) in slots.iter() {
        let at = name.as_text().and_then(|name| layout.slot(vm.known_symbol(name)?));
        let Some(at) = at.filter(|&at| !layout.slots[at].prefixes.private) else { continue };
        vm.check_fit(&layout.slots[at], value)?;
        given.push((at, value.clone()));
    }
    let space = if kingdom == 0 { Space::LIBRARY } else { world.kingdoms[kingdom].space };
    // It is no part of what a top level makes, which is found again by its order.
    let outer = std::mem::take(&mut world.run);
    world.run = Run { seed: world.token(), by_hand: outer.by_hand, ..world.own_run(kingdom) };
    let birth = world.birth(vm, class, space, None, &given);
    let frame = birth.map(|(Birth::Whole(frame) | Birth::Likeness(frame) | Birth::Known(frame))| {
        vm.embody(frame, class);
        given.into_iter().for_each(|(slot, value)| drop(vm.poke(frame, slot, value)));
        vm.tag(frame).into_iter().for_each(|tag| world.frames[tag].is_passive = is_passive);
        world.born(vm, frame);
        frame
    });
    world.run = outer;
    Ok(frame?.into())
}

/// With each frame that the map has replaced. `None` if it holds no frame at all.
fn translate(value: &Value, frames: &Map, depth: usize, count: &mut usize) -> Option<Value> {
    *count += 1;
    let mut part = |part: &Value| translate(part, frames, depth - 1, count);
    match value.view() {
        View::Frame(_) => Some(frames.get(value).unwrap_or(value).clone()),
        View::List(items) if depth > 0 => {
            let (first, new) = items.iter().enumerate().find_map(|(at, item)| Some((at, part(item)?)))?;
            let rest = items[first + 1..].iter().map(|item| part(item).unwrap_or_else(|| item.clone()));
            Some(items[..first].iter().cloned().chain([new]).chain(rest).collect())
        }
        View::Map(entries) if depth > 0 => {
            let (mut map, mut is_changed) = (Map::default(), false);
            for (key, value) in entries.iter() {
                let (new_key, new_value) = (part(key), part(value));
                is_changed |= new_key.is_some() || new_value.is_some();
                _ = map.insert(new_key.as_ref().unwrap_or(key), new_value.unwrap_or_else(|| value.clone()));
            }
            is_changed.then(|| map.into())
        }
        _ => None,
    }
}

impl World {
    fn unmap(&mut self, number: u32, key: u32) {
        let Some(tag) =
            self.maps.taps.get_mut(&number).and_then(|tap| tap.tags.get_mut(key as usize)?.take())
        else {
            return;
        };
        let node = &mut self.maps.nodes[tag as usize];
        node.iter_mut().for_each(|node| node.ends.retain(|end| (end.tap, end.key) != (number, key)));
        if node.take_if(|node| node.ends.is_empty()).is_some() {
            self.frames[tag].is_passive = false;
        }
    }

    fn end_tap(&mut self, number: u32) {
        (0..self.maps.taps.get(&number).map_or(0, |tap| tap.tags.len() as u32))
            .for_each(|key| self.unmap(number, key));
        self.maps.taps.remove(&number);
    }

    /// A frame is being let go of.
    pub(crate) fn release_node(&mut self, tag: u32, is_destroyed: bool) {
        self.maps.kin.iter_mut().for_each(|kin| kin.release(tag));
        while let Some(&End { tap, key, .. }) = self.maps.node(tag).and_then(|node| node.ends.last()) {
            self.unmap(tap, key);
            self.maps.taps.entry(tap).and_modify(|tap| tap.gone.extend(is_destroyed.then_some(key)));
        }
    }

    pub(crate) fn break_taps(&mut self, vm: &mut Vm, member: u32) {
        let numbers: Vec<_> =
            self.maps.taps.iter().filter(|(_, tap)| tap.peer == member).map(|it| *it.0).collect();
        for number in numbers {
            self.end_tap(number);
            self.call_prelude(vm, self.own_run(0), "_link-broken", &[f64::from(number).into()]);
        }
    }

    pub(crate) fn take_post(
        &mut self,
        vm: &mut Vm,
        from: u32,
        message: &Datum,
    ) -> std::result::Result<(), Hold> {
        if !self.is_muted(from) && !self.config.safe {
            let args = [self.members[from as usize].frame.into(), self.unpack(vm, from, message)?];
            self.call_prelude(vm, self.own_run(0), "_posted", &args);
        }
        Ok(())
    }

    /// What comes in order from the tap that brought the last exact value is news whatever its stamp.
    fn is_news(&mut self, vm: &Vm, tap: u32, tag: u32, at: usize, stamp: Stamp) -> bool {
        self.stamp_changes(vm, tag);
        let slot = &vm.frame_layout(self.frames[tag].frame).slots[at];
        let is_fresh = |mark: &Mark| stamp > mark.stamp || mark.via == tap && mark.stamp.0 & stamp.0 & 1 == 1;
        level_of(vm, slot).is_some()
            && stamp.0 <= stamp_time(self.clock.now + LEAD)
            && self.maps.node(tag).is_some_and(|node| node.mark(slot.name).is_none_or(is_fresh))
    }

    /// The write that has just been made was the tap's, and not this peer's own.
    fn attribute(&mut self, vm: &Vm, tap: u32, tag: u32, at: usize, stamp: Stamp) {
        let slot = &vm.frame_layout(self.frames[tag].frame).slots[at];
        let Some(Some(node)) = self.maps.nodes.get_mut(tag as usize) else { return };
        node.set_mark(Mark { slot: slot.name, stamp, via: tap });
        self.maps.taps.get_mut(&tap).into_iter().for_each(|tap| tap.taken += 1);
        if let Some(level) = level_of(vm, slot).filter(|_| node.changed.take(at)) {
            node.spread(&mut self.maps.taps, at, level, tap);
            self.maps.changed.pop_if(|last| *last == tag && node.changed.is_empty());
        }
    }

    /// Whatever else has changed in a frame is this peer's doing.
    #[inline]
    fn stamp_changes(&mut self, vm: &Vm, tag: u32) {
        let Some(Some(node)) = self.maps.nodes.get_mut(tag as usize) else { return };
        if node.changed.is_empty() {
            return;
        }
        let (changed, slots) =
            (std::mem::take(&mut node.changed), &vm.frame_layout(self.frames[tag].frame).slots);
        let (now, me) = (stamp_time(self.clock.now), FrameId(self.members[ME as usize].mark));
        for at in changed.below(slots.len()) {
            let Some(level) = level_of(vm, &slots[at]) else { continue };
            let time = node.mark(slots[at].name).map_or(now, |mark| now.max((mark.stamp.0 | 1) + 2));
            node.set_mark(Mark { slot: slots[at].name, stamp: Stamp(time, me), via: 0 });
            node.spread(&mut self.maps.taps, at, level, 0);
        }
    }

    /// `[key, slot, value, time, by]`, for the prelude.
    fn update(&mut self, vm: &mut Vm, key: u32, slot: Symbol, value: Value, Stamp(time, by): Stamp) -> Value {
        let by: Option<Frame> = self.entry(vm, by).ok().map(|tag| self.frames[tag].frame);
        [f64::from(key).into(), vm.symbol_name(slot).into(), value, (time as f64).into(), by.into()]
            .into_iter()
            .collect::<Value>()
    }

    /// Streams what can be, and gives the prelude the rest. While the network is behind, changes merge. Gives when
    /// to do so again.
    pub(crate) fn tend_maps(&mut self, vm: &mut Vm) -> Time {
        if self.maps.kin.is_none() {
            return NEVER;
        }
        self.tell_of_moves(vm);
        std::mem::take(&mut self.maps.changed).into_iter().for_each(|tag| self.stamp_changes(vm, tag));
        let mut next = NEVER;
        for number in self.maps.taps.keys().copied().collect::<Vec<_>>() {
            let Some(mut tap) = self.maps.taps.remove(&number) else { continue };
            let mut updates = Vec::new();
            if !self.out.is_net_congested() {
                next = next.min(self.stream(vm, number, &mut tap));
                for key in std::mem::take(&mut tap.stable) {
                    let Some(tag) = tap.tags[key as usize] else { continue };
                    let owed = self
                        .maps
                        .node(tag)
                        .and_then(|node| node.end(number, key))
                        .map(|end| std::mem::take(&mut end.stable));
                    let frame = self.frames[tag].frame;
                    for at in owed.unwrap_or_default().below(vm.slots(frame).len()) {
                        let (slot, value) =
                            (vm.frame_layout(frame).slots[at].name, vm.slots(frame)[at].clone());
                        let mark = self
                            .maps
                            .node(tag)
                            .and_then(|node| node.mark(slot))
                            .filter(|mark| mark.via != number);
                        let stamp = mark.map(|mark| mark.stamp);
                        updates.extend(stamp.map(|stamp| self.update(vm, key, slot, value, stamp)));
                    }
                }
            }
            let gone = std::mem::take(&mut tap.gone);
            self.maps.taps.insert(number, tap);
            if !updates.is_empty() || !gone.is_empty() {
                let args = [
                    f64::from(number).into(),
                    updates.into_iter().collect(),
                    gone.into_iter().map(f64::from).collect(),
                ];
                self.call_prelude(vm, self.own_run(0), "_link-changed", &args);
            }
        }
        next
    }
}
