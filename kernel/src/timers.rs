//! A shared frame's pending `after`s are a hidden slot of it, so they are saved and inherited with it.
//! Each is a key, and its due time counted from the frame's making, its method and its arguments.

use goal_lang::{Call, Change, Map, Result, Value, Vm};

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::clock::to_seconds;
use crate::run::Kind;
use crate::world::World;

const SLOT: &str = "~after";

/// How many of a top level's timers replace older ones.
const REPLACED: usize = 4096;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("", "_set-timer(frame, delay, method, args)", "", Gives(set)),
    ("", "_take-timer(frame, key)", "", Gives(take)),
    ("", "_age(frame)", "", Gives(|world, call| Ok(own(world, call).map(|tag| world.age(tag)).into()))),
];

fn own(world: &World, call: &Call<'_>) -> Option<u32> {
    world
        .held(call.vm, call.arg(0))
        .filter(|&tag| world.frames[tag].is_mine() && world.run.kind == Kind::Authority)
}

/// Gives its key, or `nil` where the run does not count for the frame.
fn set(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let Some(tag) = own(world, call) else { return Ok(Value::NIL) };
    let (frame, key) = (call.frame(0)?, Value::from((world.token() >> 11) as f64));
    let timer = [(world.age(tag) + call.number(1)?).into(), call.arg(2).clone(), call.arg(3).clone()];
    let (method, call_method) = (call.symbol(2)?, call.arg(2));
    let vm = &mut *call.vm;
    world.measure(vm, &timer[2]).map_err(|why| why.in_send(vm, method))?;
    let name = vm.symbol(SLOT);
    let slot = vm.ensure_slot(frame, name)?;
    if vm.slots(frame)[slot].as_map().is_none() {
        vm.store(world, frame, slot, &[], Change::Set(Map::default().into()))?;
    }
    if let Some(old) = world.timer_to_replace(vm, tag, &key, call_method.as_text()) {
        vm.store(world, frame, slot, &[], Change::Remove(old))?;
    }
    vm.store(world, frame, slot, &[], Change::Insert(key.clone(), timer.into_iter().collect()))?;
    Ok(key)
}

/// False if it has fired already, or is another owner's to fire.
fn take(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let pending = own(world, call).and_then(|tag| world.timers(call.vm, tag));
    let Some((slot, _)) = pending.filter(|(_, timers)| timers.get(call.arg(1)).is_some()) else {
        return Ok(false.into());
    };
    let (frame, key) = (call.frame(0)?, call.arg(1).clone());
    call.vm.store(world, frame, slot, &[], Change::Remove(key)).map(|_| true.into())
}

impl World {
    fn age(&self, tag: u32) -> f64 {
        to_seconds(self.run.time) - to_seconds(self.frames[tag].born)
    }

    fn timers<'a>(&self, vm: &'a Vm, tag: u32) -> Option<(usize, &'a Map)> {
        let frame = self.frames[tag].frame;
        let slot = vm.frame_layout(frame).slot(vm.known_symbol(SLOT)?)?;
        Some((slot, vm.slots(frame)[slot].as_map().filter(|timers| !timers.is_empty())?))
    }

    /// A top level that starts a chain of timers must not start one more each time that it runs. So each of its
    /// timers takes the place of one for the same method from before.
    fn timer_to_replace(&mut self, vm: &Vm, tag: u32, key: &Value, method: Option<&str>) -> Option<Value> {
        let (builder, bits) = (self.run.builder(), |key: &Value| key.as_number().map(f64::to_bits));
        let own = &mut self.kingdoms[builder].timers;
        if builder == 0 || self.run.has_waited || own.len() == REPLACED {
            return None;
        }
        own.extend(bits(key));
        let is_old = |key: &Value| bits(key).is_some_and(|it| !self.kingdoms[builder].timers.contains(&it));
        let is_alike = |timer: &Value| timer.as_list().and_then(|it| it.get(1)?.as_text()) == method;
        let mut timers = self.timers(vm, tag)?.1.iter();
        timers.find(|(key, timer)| is_alike(timer) && is_old(key)).map(|(key, _)| key.clone())
    }

    pub(crate) fn has_timers(&self, vm: &Vm, tag: u32) -> bool {
        self.timers(vm, tag).is_some()
    }

    /// A frame has become this peer's.
    pub(crate) fn resume_timers(&mut self, vm: &mut Vm, tag: u32) {
        if let Some((slot, _)) = self.timers(vm, tag) {
            let frame = self.frames[tag].frame;
            let args = [frame.into(), vm.slots(frame)[slot].clone()];
            self.call_prelude_later(vm, self.run_for(tag, Kind::Authority), "_resume-timers", &args);
        }
    }
}
