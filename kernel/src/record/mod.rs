//! A recording: all that this peer sees, twenty times a second, and what its user has chosen to log, as it happens.

mod replay;

use std::collections::BTreeSet;

use goal_lang::{Call, Error, FastMap, OrderedSet, Result, Symbol, Value, Vm, Walk};
use goal_low::{Datum, FrameId};
use orbi_proc::{Arrival, Entry, Kept, Logged, Recorded};
pub(crate) use replay::{BUILTINS as REPLAY_BUILTINS, Replay};

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::clock::{NEVER, SECOND, TICK, Time, to_seconds};
use crate::frames::SlotSet;
use crate::members::ME;
use crate::relations;
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("Recording", "log-slot(target, slot)",
        "Has this peer's recording list each change to that slot, of a frame or of all of a class, in its table `slots`.",
        Gives(|world, call| choose(world, call, false))),
    ("Recording", "log-sends(target, method)", "Likewise each `.` send of that method or event, in its table `events`.",
        Gives(|world, call| choose(world, call, true))),
    ("Recording", "log-event(name, value)", "Adds a row to that table. As with `print`, each peer that runs it does so, if it records.",
        Gives(|world, call| {
            let (name, value) = (call.text(0)?.to_owned(), call.arg(1).clone());
            if world.recording.is_some() && !world.run.is_replay && !world.run.is_muted && !world.run.is_dry {
                let row = world.row(call.vm, world.run.subject, name, &value, Some(world.run.sender));
                world.charge_output(row.name.len() + if let Datum::Text(text) = &row.value { text.len() } else { 0 })?;
                world.note_other(Recorded::Event(row));
            }
            Ok(Value::NIL)
        })),
];

/// The time between two samples while anything changes, and while nothing does.
const SAMPLE: Time = 3 * TICK;
const PULSE: Time = SECOND / 4;

/// Rows and cues that may wait for a recorder that is behind.
const WAITING: usize = 100_000;
const MAX_CHOSEN: usize = 1024;

/// The bytes of a logged value.
const LONGEST_VALUE: usize = 10_000;

/// The cues that are of the world, and not of this peer's window.
const CUES: [&str; 5] = ["burst", "chat", "play", "speech", "voice"];

#[derive(Default)]
pub(crate) struct Recording {
    /// The frames whose `unrecorded` may not be empty.
    changed: Vec<u32>,
    entries: Vec<Entry>,
    others: Vec<(f64, Recorded)>,
    dropped: usize,
    /// Each slot's number, if it is recorded; and how many are.
    numbers: FastMap<Symbol, Option<u32>>,
    named: u32,
    /// The frames that the recording has, the marks of its kingdoms' listings, and those of its files.
    present: OrderedSet<FrameId>,
    listings: FastMap<u32, u64>,
    files: BTreeSet<u64>,
    /// Whose slot, or with `true` whose sends, of this name are logged.
    chosen: Vec<(Symbol, bool, Target)>,
    /// The uptimes of the last sample, and of the next look at code and files.
    sampled: Time,
    pulse: Time,
    is_closed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Frame(FrameId),
    Class(goal_lang::Class),
}

fn choose(world: &mut World, call: &mut Call<'_>, is_send: bool) -> Result<Value> {
    let frame =
        call.arg(0).as_frame().and_then(|it| call.vm.tag(it)).map(|tag| Target::Frame(world.frames[tag].id));
    let target = frame.or(call.arg(0).as_class().map(Target::Class));
    let choice =
        (call.symbol(1)?, is_send, target.ok_or_else(|| call.refuse(0, "a shared frame or a class"))?);
    match world.recording.as_mut().map(|it| &mut it.chosen).filter(|it| !it.contains(&choice)) {
        Some(chosen) if chosen.len() == MAX_CHOSEN => {
            Err(Error::new(format!("{MAX_CHOSEN} slots and sends may be logged"))
                .with_hint("name a class, for all its frames"))
        }
        chosen => {
            chosen.into_iter().for_each(|it| it.push(choice));
            Ok(Value::NIL)
        }
    }
}

impl Recording {
    /// `None` for a slot that is the kernel's or the prelude's own, or that would set something going.
    #[inline]
    fn number(&mut self, vm: &Vm, slot: Symbol) -> Option<u32> {
        *self.numbers.entry(slot).or_insert_with(|| {
            let name = vm.symbol_name(slot);
            let is_state =
                name.starts_with(relations::PREFIX) || name != "mode" && !name.starts_with(['~', '=', '_']);
            is_state.then(|| {
                self.others.push((0.0, Recorded::Name(self.named, name.into())));
                self.named += 1;
                self.named - 1
            })
        })
    }
}

impl World {
    /// A slot has changed, or with `None` all of them.
    #[inline]
    pub(crate) fn note_for_recording(&mut self, tag: u32, slot: Option<usize>) {
        let Some(recording) = &mut self.recording else { return };
        let unrecorded = &mut self.frames[tag].unrecorded;
        recording.changed.extend(unrecorded.is_empty().then_some(tag));
        match slot {
            Some(slot) => unrecorded.add(slot),
            None => *unrecorded = SlotSet::ALL,
        }
    }

    pub(crate) fn record_going(&mut self, tag: u32) {
        let id = self.frames[tag].id;
        if let Some(it) = &mut self.recording
            && it.present.swap_remove(&id)
        {
            it.entries.push(Entry::Went(id));
        }
    }

    pub(crate) fn record_cue(&mut self, name: &str, args: &[Datum]) {
        let Some(recording) = self.recording.as_mut().filter(|_| CUES.contains(&name)) else { return };
        let cue = (self.kingdoms[self.run.kingdom].id, name.into(), args.into());
        recording.entries.extend((recording.entries.len() < WAITING).then(|| Entry::Cue(cue.into())));
        if let ("chat", [Datum::Text(speaker), words]) = (name, args) {
            let row = Logged {
                frame: None,
                name: name.into(),
                value: words.clone(),
                sender: Some(speaker.clone()),
            };
            self.note_other(Recorded::Event(row));
        }
    }

    pub(crate) fn record_attendance(&mut self, member: u32, is_here: bool) {
        let member = &self.members[member as usize];
        self.note_other(Recorded::Attendance {
            name: member.name.clone(),
            id: member.id.to_string(),
            is_here,
        });
    }

    fn note_other(&mut self, other: Recorded) {
        match &mut self.recording {
            Some(it)
                if it.others.len() >= WAITING && matches!(other, Recorded::Slot(_) | Recorded::Event(_)) =>
            {
                it.dropped += 1
            }
            Some(it) => it.others.push((to_seconds(self.clock.uptime()), other)),
            None => {}
        }
    }

    #[inline]
    fn is_chosen(&self, vm: &Vm, tag: u32, name: impl Fn() -> Symbol, is_send: bool) -> bool {
        let is_it = |target| match target {
            Target::Frame(id) => self.frames[tag].id == id,
            Target::Class(class) => vm.inherits(vm.declared_class(self.frames[tag].frame), class),
        };
        self.recording
            .as_ref()
            .is_some_and(|it| it.chosen.iter().any(|it| (it.0, it.1) == (name(), is_send) && is_it(it.2)))
    }

    fn row(&self, vm: &Vm, tag: Option<u32>, name: String, value: &Value, sender: Option<u32>) -> Logged {
        let value = match (value.as_number(), value.as_text()) {
            (Some(number), _) => Datum::Number(number),
            (_, Some(text)) => Datum::Text(text[..text.floor_char_boundary(LONGEST_VALUE)].into()),
            _ if value.is_nil() => Datum::Nil,
            _ => Datum::Text(vm.excerpt(value, LONGEST_VALUE)),
        };
        let frame = tag.map(|tag| (vm.describe(self.frames[tag].frame), self.frames[tag].id));
        Logged { frame, name, value, sender: sender.map(|it| self.members[it as usize].name.clone()) }
    }

    #[inline]
    pub(crate) fn log_write(&mut self, vm: &Vm, tag: u32, at: usize) {
        let slot = || &vm.frame_layout(self.frames[tag].frame).slots[at];
        if self.is_chosen(vm, tag, || slot().name, false) && !slot().prefixes.secret && !self.run.is_replay {
            let value = &vm.slots(self.frames[tag].frame)[at];
            self.note_other(Recorded::Slot(self.row(
                vm,
                Some(tag),
                vm.symbol_name(slot().name).into(),
                value,
                None,
            )));
        }
    }

    #[inline]
    pub(crate) fn log_send(&mut self, vm: &Vm, tag: u32, sender: u32, method: Symbol, args: &Value) {
        if self.is_chosen(vm, tag, || method, true) && !self.is_secret_send(vm, tag, method).unwrap_or(true) {
            self.note_other(Recorded::Event(self.row(
                vm,
                Some(tag),
                vm.symbol_name(method).into(),
                args,
                Some(sender),
            )));
        }
    }

    pub(crate) fn is_recorded(&self) -> bool {
        self.recording.as_ref().is_none_or(|it| it.is_closed)
    }

    /// While the recorder is behind, changes merge. Gives the uptime of the next sample. A kernel that is about to
    /// rest takes it early, while its frames are in the cache.
    pub(crate) fn tend_recording(&mut self, vm: &Vm, is_resting: bool) -> Time {
        let (now, is_last) = (self.clock.uptime(), self.quitting && !self.prompt.awaits_top_level());
        let Some(it) =
            self.recording.as_mut().filter(|it| !it.is_closed && (is_last || self.out.can_record()))
        else {
            return NEVER;
        };
        let has_news = !it.changed.is_empty() || !it.entries.is_empty();
        let due = if has_news { it.pulse.min(it.sampled + SAMPLE + TICK / 2) } else { it.pulse };
        if now + if is_resting { TICK } else { 0 } < due && !is_last {
            return due;
        } else if is_last {
            self.others()
                .chain([ME])
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|it| self.record_attendance(it, false));
        }
        let Some(mut it) = self.recording.take() else { return NEVER };
        let mut changed = std::mem::take(&mut it.changed);
        it.entries.reserve(2 * changed.len());
        changed.drain(..).for_each(|tag| self.sample(vm, tag, &mut it));
        it.changed = changed;
        if it.pulse <= now + SAMPLE || is_last {
            it.pulse = now + PULSE;
            self.sample_code(vm, &mut it);
        }
        if let dropped @ 1.. = std::mem::take(&mut it.dropped) {
            self.out.notice(format!("{dropped} rows were not logged, because the disk is behind"));
        }
        (it.sampled, it.is_closed) = (now, is_last);
        let (entries, others) = (std::mem::take(&mut it.entries), std::mem::take(&mut it.others));
        self.out.record(Box::new(move |recorder| recorder.record(to_seconds(now), entries, others)));
        self.recording.insert(it).pulse
    }

    #[inline]
    fn sample(&mut self, vm: &Vm, tag: u32, recording: &mut Recording) {
        let (changed, shared) = (std::mem::take(&mut self.frames[tag].unrecorded), &self.frames[tag]);
        if !shared.is_present() || shared.plain.is_some() {
            return;
        }
        let (layout, frame) = (vm.frame_layout(shared.frame), shared.frame);
        let keep = |recording: &mut Recording, at: usize| {
            let (slot, value) = (&layout.slots[at], vm.seen(frame, at));
            let number = recording.number(vm, slot.name).filter(|_| !slot.prefixes.secret)?;
            let plain = value.as_number().map(Kept::Number).or_else(|| value.as_vector().map(Kept::Vector));
            Some((number, plain.unwrap_or_else(|| Kept::Other(self.pack(vm, value).into()))))
        };
        if changed != SlotSet::ALL {
            for at in changed.below(layout.slots.len()) {
                let kept = keep(recording, at);
                recording.entries.extend(kept.map(|(number, value)| Entry::Set(shared.id, number, value)));
            }
        } else if !vm.inherits(vm.declared_class(frame), self.prelude.part) {
            let differs = |&at: &usize| {
                layout.slots[at].added
                    || !Walk::default().same(vm.seen(frame, at), &layout.defaults[at]).unwrap_or(false)
            };
            let slots =
                (0..layout.slots.len()).filter(differs).filter_map(|at| keep(recording, at)).collect();
            let (kingdom, class) =
                (self.kingdoms[shared.kingdom].id, self.class_name(vm, vm.declared_class(frame)));
            recording.present.insert(shared.id);
            recording
                .entries
                .push(Entry::Came(shared.id, Arrival { kingdom, class, rank: shared.rank, slots }.into()));
        }
    }

    fn sample_code(&mut self, vm: &Vm, recording: &mut Recording) {
        for (at, _) in self.kingdoms.iter() {
            let mark = self.listing_mark(at);
            if recording.listings.insert(at, mark) != Some(mark) {
                recording.others.push((0.0, Recorded::Kingdom(self.listing(vm, at))));
            }
        }
        let files = self.unrecorded_files(&mut recording.files);
        recording.others.extend(files.into_iter().map(|it| (0.0, Recorded::File(it))));
    }
}
