//! Transient vectors that state a precision cross a link rounded, packed and unreliably, and no Goal runs for them.
//! When one comes to rest, it is sent once more, exactly.

use std::hint::black_box;

use goal_lang::{Host, Permit, Symbol, Value, Vm};
use orbi_proc::{Audience, Priority, Quality, Route};
use serde::{Deserialize, Serialize};

use super::{Stamp, Tap};
use crate::clock::{NEVER, Time};
use crate::limits::SETTLE;
use crate::wire::Message;
use crate::world::World;

/// Bytes at which one is closed. With the longest entry, a name and the rest, it still fits a datagram.
const FULL: usize = 960;
const LONGEST_NAME: usize = 64;

/// Streams that are filled at once. Relayed changes have many stamps.
const OPEN: usize = 8;

/// One slot's changes under one stamp. `entries` are four zigzag LEB128 numbers each: the step from the last key, and
/// the vector in units of `precision`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stream {
    tap: u32,
    stamp: Stamp,
    slot: String,
    precision: f64,
    entries: Vec<u8>,
}

struct Draft {
    slot: Symbol,
    last_key: u32,
    stream: Stream,
}

#[inline]
fn put(bytes: &mut Vec<u8>, number: i32) {
    let mut rest = (number << 1 ^ number >> 31) as u32;
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
}

#[inline]
fn take(bytes: &mut &[u8]) -> Option<i32> {
    let length = bytes.iter().take(5).position(|&byte| byte < 0x80)? + 1;
    let folded =
        bytes.split_off(..length)?.iter().rfold(0u32, |all, &byte| all << 7 | u32::from(byte & 0x7f));
    Some((folded >> 1) as i32 ^ -((folded & 1) as i32))
}

impl Stream {
    fn read(&self) -> impl Iterator<Item = (u32, [i32; 3])> {
        let (mut rest, mut key) = (&self.entries[..], 0u32);
        std::iter::from_fn(move || {
            key = key.wrapping_add_signed(take(&mut rest)?);
            Some((key, [take(&mut rest)?, take(&mut rest)?, take(&mut rest)?]))
        })
    }
}

impl World {
    /// Sends a tap's transient changes if they are due. Those that cannot be streamed become stable ones.
    pub(super) fn stream(&mut self, vm: &Vm, number: u32, tap: &mut Tap) -> Time {
        let now = self.clock.now;
        if tap.stream_at <= now && !tap.transient.is_empty() {
            tap.stream_at = (tap.stream_at + tap.pause).max(now + tap.pause * 3 / 4);
            let mut drafts = Vec::new();
            std::mem::take(&mut tap.transient)
                .into_iter()
                .for_each(|key| _ = self.stream_node(vm, (number, key), tap, &mut drafts));
            drafts.into_iter().for_each(|draft| self.send_stream(tap, draft));
        }
        if tap.settle_at <= now {
            tap.settle_at = now + SETTLE + tap.pause;
            tap.unsettled.retain(|&key| {
                let Some(end) = tap.tags[key as usize].and_then(|tag| self.maps.node(tag)?.end(number, key))
                else {
                    return false;
                };
                if std::mem::take(&mut end.is_moving) || end.is_paused {
                    return true;
                }
                tap.stable.push(key);
                end.stable = end.stable.with(std::mem::take(&mut end.streamed));
                false
            });
        }
        let due = |at, keys: &[u32]| if keys.is_empty() { NEVER } else { at };
        due(tap.stream_at, &tap.transient).min(due(tap.settle_at, &tap.unsettled))
    }

    #[inline]
    fn stream_node(
        &mut self,
        vm: &Vm,
        (number, key): (u32, u32),
        tap: &mut Tap,
        drafts: &mut Vec<Draft>,
    ) -> Option<()> {
        let tag = tap.tags[key as usize]?;
        let end = self.maps.node(tag)?.end(number, key).filter(|end| !end.is_paused)?;
        let (owed, is_plain) = (std::mem::take(&mut end.transient), end.is_plain && tap.is_plain);
        let frame = self.frames[tag].frame;
        let (slots, values) = (&vm.frame_layout(frame).slots, vm.slots(frame));
        for at in owed.below(slots.len()) {
            let (node, slot) = (self.maps.node(tag)?, slots[at].name);
            let Some(Stamp(time, by)) =
                node.mark(slot).filter(|mark| mark.via != number).map(|mark| mark.stamp)
            else {
                continue;
            };
            let (end, stamp) = (node.end(number, key)?, Stamp(time & !1, by));
            let rounded = slots[at]
                .precision
                .zip(values[at].as_vector())
                .map(|(unit, it)| (unit, it.map(|part| part / unit)));
            let fits = |it: &(f64, [f64; 3])| {
                it.1.iter().all(|part| part.abs() < 1e9) && vm.symbol_name(slot).len() <= LONGEST_NAME
            };
            let Some((precision, units)) = rounded.filter(|it| is_plain && fits(it)) else {
                tap.stable.push(key);
                end.stable.add(at);
                continue;
            };
            tap.unsettled.extend(end.streamed.is_empty().then_some(key));
            end.streamed.add(at);
            end.is_moving = true;
            let found = drafts
                .iter()
                .position(|it| (it.slot, it.stream.stamp, it.stream.precision) == (slot, stamp, precision));
            let at = found.unwrap_or_else(|| {
                let (name, entries) = (vm.symbol_name(slot).into(), Vec::with_capacity(FULL + 20));
                drafts.push(Draft {
                    slot,
                    last_key: 0,
                    stream: Stream { tap: tap.other, stamp, slot: name, precision, entries },
                });
                drafts.len() - 1
            });
            let Draft { last_key, stream: Stream { entries, .. }, .. } = &mut drafts[at];
            put(entries, key as i32 - std::mem::replace(last_key, key) as i32);
            units.into_iter().for_each(|part| put(entries, (part + 0.5f64.copysign(part)) as i32));
            if entries.len() >= FULL || drafts.len() > OPEN {
                self.send_stream(tap, drafts.remove(if drafts.len() > OPEN { 0 } else { at }));
            }
        }
        Some(())
    }

    /// Reads what a write of this slot to each frame will. A crowd fits no cache, and in a loop this short the
    /// processor waits for many frames at once.
    pub(super) fn warm(&self, vm: &Vm, tags: impl Iterator<Item = u32>, slot: Symbol) {
        let mut at = None;
        for tag in tags {
            let it = &self.frames[tag];
            let at = *at.get_or_insert_with(|| vm.frame_layout(it.frame).slot(slot).unwrap_or(0));
            let node = self.maps.nodes.get(tag as usize).and_then(Option::as_ref);
            black_box((
                (it.lent, it.written, it.changed, it.file_slots, it.standing, it.owner, it.is_unsaved),
                node.map(|node| (node.changed, node.ends.len(), node.marks.len())),
                vm.slots(it.frame).get(at).and_then(Value::as_list).map(<[_]>::len),
            ));
        }
    }

    fn send_stream(&mut self, tap: &Tap, draft: Draft) {
        let to = Audience::Peer(self.members[tap.peer as usize].id);
        self.post(
            Route { to, quality: Quality::Unreliable, priority: Priority::Normal },
            &Message::Stream(draft.stream),
        );
    }

    /// What a daemon, a filter or a lock must see goes to the prelude, and the rest straight into its slots.
    pub(crate) fn take_stream(&mut self, vm: &mut Vm, from: u32, stream: &Stream) {
        let &Stream { tap: number, stamp, precision, .. } = stream;
        let is_heard = self
            .maps
            .taps
            .get(&number)
            .is_some_and(|tap| tap.peer == from && tap.hears && precision.is_finite());
        let Some(slot) = vm.known_symbol(&stream.slot).filter(|_| is_heard) else { return };
        let (lock, mut updates, tap) = (vm.symbol("locked-by"), Vec::new(), &self.maps.taps[&number]);
        let tagged = |(key, units)| Some((key, (*tap.tags.get(key as usize)?)?, units));
        let (entries, is_plain): (Vec<_>, _) = (stream.read().filter_map(tagged).collect(), tap.is_plain);
        self.warm(vm, entries.iter().map(|it| it.1), slot);
        let lock = vm.layout(self.prelude.thing).slot(lock).expect("a Thing has one");
        let run = self.own_run(0);
        let outer = std::mem::replace(&mut self.run, run);
        for (key, tag, units) in entries {
            let frame = self.frames[tag].frame;
            let Some(at) =
                vm.frame_layout(frame).slot(slot).filter(|&at| self.is_news(vm, number, tag, at, stamp))
            else {
                continue;
            };
            let value = units.map(|part| f64::from(part) * precision).into();
            let is_plain = is_plain
                && self.maps.node(tag).and_then(|node| node.end(number, key)).is_some_and(|end| end.is_plain)
                && self.frames[tag].is_wholly_mine()
                && vm.slots(frame).get(lock).is_some_and(|holder| holder.is_nil())
                && !vm.is_observed(frame, at).0
                && vm.check_fit(&vm.frame_layout(frame).slots[at], &value).is_ok();
            if is_plain {
                vm.poke(frame, at, value);
                self.written(vm, frame, at, Permit::Apply);
                self.attribute(vm, number, tag, at, stamp);
            } else {
                updates.push(self.update(vm, key, slot, value, stamp));
            }
        }
        self.run = outer;
        self.tasks.spent += 2 * stream.entries.len() as i64;
        if !updates.is_empty() {
            self.call_prelude(
                vm,
                run,
                "_link-streamed",
                &[f64::from(number).into(), updates.into_iter().collect()],
            );
        }
    }
}
