//! The display's side of the kernel: the slots that it draws go out, and its gestures come in.

use std::collections::VecDeque;
use std::sync::Arc;

use goal_lang::{Call, Class, FastMap, OrderedMap, OrderedSet, Result, Symbol, Value, Vm};
use goal_low::{Datum, FrameId, Instruction, Reach};
use orbi_proc::Asset;

use crate::assets::Users;
use crate::builtins::{Body::Gives, Builtins};
use crate::frames::SlotSet;
use crate::kingdom::HOME;
use crate::members::ME;
use crate::run::Run;
use crate::world::World;

/// Frames in one post, so that neither thread spends long on it.
const FRAMES_PER_POST: usize = 16_384;

/// Cues that may wait for a display that is behind. The oldest give way.
const WAITING_CUES: usize = 1024;

pub(crate) const BUILTINS: Builtins =
    &[("", "_draw(class, slots)", "", Gives(draw)), ("", "_cue(name, args)", "", Gives(cue))];

type Slots = Vec<(Arc<str>, Datum)>;

#[derive(Default)]
pub(crate) struct Scene {
    /// Each drawn slot's name, and the prelude's classes in which it is drawn.
    drawn: FastMap<Symbol, (Arc<str>, Vec<Class>)>,
    cues: VecDeque<(String, Vec<Datum>)>,
    pub(crate) users: Users,
    /// The last news of each asset, by its key.
    files: OrderedMap<String, Asset>,
    changed: VecDeque<u32>,
    hidden: OrderedSet<FrameId>,
    is_shown: bool,
    /// The user's avatar, and whether something other than the user has moved it.
    avatar: Option<u32>,
    displaced: bool,
    pub(crate) has_walked: bool,
}

fn draw(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (class, names) = (call.class(0)?, call.arg(1).clone());
    for name in names.as_list().into_iter().flatten().filter_map(Value::as_text) {
        world.scene.drawn.entry(call.vm.symbol(name)).or_insert((name.into(), Vec::new())).1.push(class);
    }
    Ok(Value::NIL)
}

/// Like `print`, it shows nothing twice.
fn cue(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    if world.run.is_replay || world.run.is_muted {
        return Ok(Value::NIL);
    }
    if (world.config.display || world.recording.is_some())
        && let (Some(name), Datum::List(args)) = (call.arg(0).as_text(), world.pack(call.vm, call.arg(1)))
    {
        world.cue(name, args);
    }
    Ok(Value::NIL)
}

impl Scene {
    pub(crate) fn hide(&mut self, frame: FrameId) {
        self.users.release(frame);
        if self.is_shown {
            self.hidden.insert(frame);
        }
    }

    pub(crate) fn tell_of_file(&mut self, key: String, news: Asset) {
        self.files.insert(key, news);
    }

    /// A slot's name, if it is drawn in frames of this class.
    pub(crate) fn drawn_name(&self, vm: &Vm, class: Class, slot: Symbol) -> Option<&Arc<str>> {
        let (name, classes) = self.drawn.get(&slot)?;
        classes.iter().any(|&drawn| vm.inherits(class, drawn)).then_some(name)
    }

    pub(crate) fn is_posted(&self) -> bool {
        self.changed.is_empty() && self.hidden.is_empty() && self.cues.is_empty() && self.files.is_empty()
    }
}

impl World {
    pub(crate) fn cue(&mut self, name: &str, mut args: Vec<Datum>) {
        self.record_cue(name, &args);
        if self.config.display {
            self.key_cue(name, &mut args);
            if self.scene.cues.len() == WAITING_CUES {
                self.scene.cues.pop_front();
            }
            self.scene.cues.push_back((name.into(), args));
        }
    }

    #[inline]
    pub(crate) fn redraw(&mut self, tag: u32, slot: usize) {
        self.maps.note(tag, slot);
        self.note_for_recording(tag, Some(slot));
        self.undraw(tag, slot);
    }

    #[inline]
    fn undraw(&mut self, tag: u32, slot: usize) {
        let shared = &mut self.frames[tag];
        if shared.file_slots.has(slot) {
            shared.file_slots = SlotSet::default();
            self.scene.users.review(shared.id);
        }
        if self.config.display && shared.is_thing {
            if shared.undrawn.is_empty() {
                self.scene.changed.push_back(tag);
            }
            shared.undrawn.add(slot);
            if self.scene.avatar == Some(tag) && !self.run.is_walk {
                self.scene.displaced = true;
            }
        }
    }

    pub(crate) fn redraw_all(&mut self, tag: u32) {
        if self.frames[tag].is_thing {
            self.frames[tag].file_slots = SlotSet::ALL;
        }
        self.note_for_recording(tag, None);
        self.maps.note_all(tag, self.frames[tag].is_copy());
        self.undraw(tag, 0);
        if !self.frames[tag].undrawn.is_empty() {
            self.frames[tag].undrawn = SlotSet::ALL;
        }
    }

    /// While the display is behind, changes merge here.
    pub(crate) fn post_scene(&mut self, vm: &Vm) {
        if self.scene.is_posted() || !self.out.can_draw() {
            return;
        }
        if !std::mem::replace(&mut self.scene.is_shown, true) {
            (self.scene.avatar, self.scene.displaced) =
                (self.avatar(vm).and_then(|frame| vm.tag(frame)), true);
        }
        let tags: Vec<_> =
            self.scene.changed.drain(..self.scene.changed.len().min(FRAMES_PER_POST)).collect();
        let shown: Vec<_> = tags.into_iter().filter_map(|tag| self.look(vm, tag)).collect();
        let (hidden, cues) = (std::mem::take(&mut self.scene.hidden), std::mem::take(&mut self.scene.cues));
        let avatar = self
            .scene
            .avatar
            .map(|tag| &self.frames[tag])
            .filter(|it| self.scene.displaced && it.undrawn.is_empty());
        let avatar = avatar.map(|shared| shared.id);
        self.scene.displaced &= avatar.is_none();
        let files = std::mem::take(&mut self.scene.files);
        self.out.draw(Box::new(move |display| {
            files.into_iter().for_each(|(key, news)| display.asset(&key, news));
            hidden.into_iter().for_each(|frame| display.hide(frame));
            shown.into_iter().for_each(|(frame, slots)| display.show(frame, slots));
            avatar.into_iter().for_each(|avatar| display.inhabit(avatar));
            cues.into_iter().for_each(|(name, args)| display.cue(&name, &args));
        }));
    }

    /// The drawn slots of a frame that have changed, as this peer's user sees them.
    fn look(&mut self, vm: &Vm, tag: u32) -> Option<(FrameId, Slots)> {
        let changed = std::mem::take(&mut self.frames[tag].undrawn);
        let shared = Some(&self.frames[tag]).filter(|shared| shared.is_thing && shared.is_present())?;
        let class = vm.class_of(shared.frame)?;
        let slots = vm.frame_layout(shared.frame).slots.iter().enumerate().filter(|(at, _)| changed.has(*at));
        let mut slots: Vec<_> = slots
            .filter_map(|(at, slot)| {
                let (name, value) = (self.scene.drawn_name(vm, class, slot.name)?, vm.seen(shared.frame, at));
                let key = value.as_text().and_then(|_| self.key_in_slot(shared.id, slot.name));
                Some((name.clone(), key.unwrap_or_else(|| self.pack(vm, value))))
            })
            .collect();
        if changed == SlotSet::ALL {
            let [x, z] = self.kingdoms[shared.kingdom].origin.unwrap_or_default();
            slots.extend([
                ("name".into(), Datum::Text(vm.describe(shared.frame))),
                ("origin".into(), Datum::vector([x, 0.0, z])),
                ("affords".into(), self.affordances(vm, tag)),
            ]);
        }
        (!slots.is_empty()).then_some((shared.id, slots))
    }

    /// A gesture is an ordinary instruction, with the user as its sender.
    pub(crate) fn perform(&mut self, vm: &mut Vm, instruction: Instruction) {
        let (function, target, name, args) = match instruction {
            Instruction::Send { reach: Reach::Broadcast, target, method, args } => {
                ("_gesture-to-all", target, method, args)
            }
            Instruction::Send { reach: Reach::Local, target, method, args } => {
                ("_gesture-to-me", target, method, args)
            }
            Instruction::Event { target, name, args } => ("_gesture-event", target, name, args),
        };
        // The display may be a moment behind.
        let Some(tag) = self.frames.find(target).filter(|&tag| self.frames[tag].is_present()) else { return };
        let Ok(args) = self.unpack(vm, ME, &Datum::List(args)) else { return };
        let is_walk = self.scene.avatar == Some(tag) && function != "_gesture-event";
        // A step from before the avatar was moved would undo the move.
        if is_walk && self.scene.displaced && name == "walk" {
            return;
        }
        self.scene.has_walked |= is_walk;
        let run = Run { is_walk, by_hand: true, recurs: function != "_gesture-event", ..self.own_run(HOME) };
        self.call_prelude(vm, run, function, &[self.frames[tag].frame.into(), name.into(), args]);
        self.tasks.hurry = true;
    }
}
