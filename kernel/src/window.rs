//! The kernel's side of what the window draws over the world: its requests, and what prompts need to know.

use goal_lang::{Frame, Value, Vm};
use goal_low::{Datum, FrameId};
use orbi_proc::Request;

use crate::builtins::{Body::Gives, Builtins};
use crate::clock::{NEVER, TICK, Time};
use crate::kingdom::HOME;
use crate::members::ME;
use crate::run::Run;
use crate::terminal::Desk;
use crate::world::World;

/// The inspector looks at its frame this often at most, and not at all while nothing happens.
const LOOK_EVERY: Time = 6 * TICK;

/// Slots that the inspector lists, and the bytes of a value that it shows or can drag.
const INSPECTED_SLOTS: usize = 256;
const INSPECTED_BYTES: usize = 400;

#[derive(Default)]
pub(crate) struct Window {
    worlds: Vec<(String, u16)>,
    inspected: Option<FrameId>,
    /// What the inspector was last told, and the uptime before which it is not told again.
    told: Option<Vec<Datum>>,
    next_look: Time,
}

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("", "_running-kingdom()", "", Gives(|world, _| {
        let kingdom = &world.kingdoms[world.run.in_charge()];
        let ([x, z], name) = (kingdom.origin.unwrap_or_default(), kingdom.name.as_str());
        Ok([Value::from(name), [x, 0.0, z].into()].into_iter().collect())
    })),
    ("", "_is-users-own()", "", Gives(|world, _| Ok(world.is_users_own().into()))),
    ("", "_is-peer(frame)", "", Gives(|world, call| {
        Ok(world.members.iter().any(|member| Some(member.frame) == call.arg(0).as_frame()).into())
    })),
    ("", "_worlds()", "", Gives(|world, _| {
        let pair = |(name, people): &(String, u16)| Value::from_iter([Value::from(name.as_str()), f64::from(*people).into()]);
        Ok(world.window.worlds.iter().map(pair).collect())
    })),
    ("", "_print-at-terminal(text)", "", Gives(|world, call| {
        world.charge_output(call.text(0)?.len())?;
        world.tasks.flooding |= world.out.print(Some(Desk::Terminal), call.text(0)?.into());
        Ok(Value::NIL)
    })),
];

impl World {
    pub(crate) fn serve_window(&mut self, vm: &mut Vm, request: Request) {
        match request {
            Request::Open => {
                let me = self.pack(vm, &self.members[ME as usize].frame.into());
                self.out.window.tell("me", vec![me, Datum::Bool(self.kingdoms[HOME].has_files)]);
                self.out.window.is_open = true;
            }
            Request::Line { text, echo } => self.take_line(vm, Desk::Console, text, echo),
            Request::Interrupt => {
                self.interrupt(vm, Desk::Console);
                // Also if the line never came, as when the window's queue was full.
                self.out.ready(Desk::Console);
            }
            Request::Complete(text) => {
                let (start, words) = self.complete(vm, &text);
                let words = Datum::List(words.into_iter().map(Datum::Text).collect());
                self.out
                    .window
                    .tell("completions", vec![Datum::Text(text), Datum::Number(start as f64), words]);
            }
            // In a list, so that `nil` is told from a failure.
            Request::Evaluate(text) => self.take_line(vm, Desk::Inspector, format!("[{text}\n]"), true),
            Request::Inspect(frame) => {
                (self.window.inspected, self.window.told, self.window.next_look) = (frame, None, 0)
            }
            Request::Call { function, args } => {
                let args: Vec<_> = args.iter().filter_map(|arg| self.unpack(vm, ME, arg).ok()).collect();
                self.call_prelude(vm, Run { by_hand: true, ..self.own_run(HOME) }, function, &args);
            }
        }
    }

    pub(crate) fn list_worlds(&mut self, worlds: Vec<(String, u16)>) {
        let pair =
            |(name, people): &(String, u16)| [Datum::Text(name.clone()), Datum::Number((*people).into())];
        self.out.window.tell("worlds", worlds.iter().flat_map(pair).collect());
        self.window.worlds = worlds;
    }

    /// The outcome of a [`Request::Evaluate`].
    pub(crate) fn give_window(&mut self, vm: &mut Vm, list: &Value) {
        let (name, arg) = match list.as_list() {
            Some([value]) if self.measure(vm, value).is_ok() => ("evaluated", self.pack(vm, value)),
            Some([_]) => ("misfit", Datum::Text("that value cannot be shared".into())),
            _ => ("misfit", Datum::Text("a slot takes one value; a list needs its brackets".into())),
        };
        self.out.window.tell(name, vec![arg]);
    }

    /// Tells the inspector what has changed. Gives when to look again.
    pub(crate) fn tend_inspector(&mut self, vm: &Vm) -> Time {
        let Some(id) = self.window.inspected else { return NEVER };
        if self.clock.uptime() < self.window.next_look {
            return self.clock.after_start(self.window.next_look);
        }
        self.window.next_look = self.clock.uptime() + LOOK_EVERY;
        let shared = self.frames.find(id).map(|tag| &self.frames[tag]).filter(|it| it.is_present());
        let mut report = vec![Datum::Frame(id)];
        if let Some((shared, class)) = shared.and_then(|it| Some((it, vm.class_of(it.frame)?))) {
            let owner = &self.members[shared.owner as usize].name;
            report.extend(
                [&vm.describe(shared.frame), vm.class_name(class), owner].map(|it| Datum::Text(it.into())),
            );
            report.push(Datum::List(self.readable_slots(vm, shared.frame, shared.kingdom)));
        }
        // As text, where NaN equals itself.
        if self.window.told.as_ref().is_none_or(|told| format!("{told:?}") != format!("{report:?}")) {
            self.out.window.tell("inspected", self.window.told.insert(report).clone());
        }
        NEVER
    }

    /// Each as its name, its value in Goal, and the value itself where that is small.
    fn readable_slots(&self, vm: &Vm, frame: Frame, kingdom: u32) -> Vec<Datum> {
        let space = self.kingdoms[if self.kingdoms[kingdom].is_home { kingdom } else { HOME }].space;
        let slots = vm.frame_layout(frame).slots.iter().filter_map(|slot| {
            let name = Some(vm.symbol_name(slot.name)).filter(|name| !name.starts_with(['~', '=', '_']))?;
            let value = vm.seen(frame, vm.find_slot(frame, slot.name, space).ok()?);
            let whole = (!self.is_larger(vm, value, INSPECTED_BYTES)).then(|| self.pack(vm, value));
            let texts = [name.into(), vm.excerpt(value, INSPECTED_BYTES)].map(Datum::Text);
            Some(Datum::List(texts.into_iter().chain(whole).collect()))
        });
        slots.take(INSPECTED_SLOTS).collect()
    }
}
