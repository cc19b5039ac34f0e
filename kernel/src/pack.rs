//! Between the machine's values and low Goal, and what may be shared at all.

use goal_lang::{Error, Frame, Map, Space, Symbol, Value, View, Vm};
use goal_low::{Datum, FrameId, MAX_DEPTH};

use crate::frames::Standing;
use crate::inbox::Hold;
use crate::limits::{MAX_SHARED, MAX_SHARED_DEPTH};
use crate::members::ME;
use crate::wire::hash;
use crate::world::World;

/// Stands for a frame that was destroyed so long ago that its identity is forgotten.
const FORGOTTEN: FrameId = FrameId(0);

/// Room for the list that a send's arguments stand in.
const ARGUMENTS: usize = 1_024;

pub(crate) enum Unshareable {
    Plain(Frame),
    TooLarge,
    TooDeep,
}

impl Unshareable {
    pub(crate) fn in_slot(self, vm: &Vm, slot: Symbol) -> Error {
        self.explain(vm, format!("the shared slot `{}`", vm.symbol_name(slot).trim_start_matches(['~', '='])))
    }

    pub(crate) fn in_send(self, vm: &Vm, method: Symbol) -> Error {
        self.explain(vm, format!("a send of `{}` to other peers", vm.symbol_name(method)))
    }

    fn explain(self, vm: &Vm, place: String) -> Error {
        match self {
            Self::Plain(frame) => Error::new(format!(
                "{place} cannot hold {}, which is a plain frame",
                vm.describe(frame)
            ))
            .with_hint(
                "`new` makes a frame that stays on this peer: `spawn` it, or keep it in a `local slot`",
            ),
            Self::TooLarge => Error::new(format!("{place} may hold at most {} MiB", MAX_SHARED >> 20)),
            Self::TooDeep => {
                Error::new(format!("{place} may hold lists and maps at most {MAX_SHARED_DEPTH} deep"))
            }
        }
    }
}

impl World {
    /// The bytes of a value that can be shared.
    #[inline]
    pub(crate) fn measure(&self, vm: &mut Vm, value: &Value) -> Result<usize, Unshareable> {
        match () {
            () if value.as_number().is_some() => Ok(8),
            () if value.as_vector().is_some() => Ok(26),
            () => self.measure_with(vm, value, 0),
        }
    }

    /// As `measure`, with `size` bytes more.
    pub(crate) fn measure_with(
        &self,
        vm: &mut Vm,
        value: &Value,
        mut size: usize,
    ) -> Result<usize, Unshareable> {
        let outcome = self.add_size(vm, value, &mut size, MAX_SHARED_DEPTH);
        vm.charge(if value.as_text().is_some() { 0 } else { size / 8 });
        outcome.map(|()| size)
    }

    /// Whether it takes more than `bytes`, found without looking at more.
    pub(crate) fn is_larger(&self, vm: &Vm, value: &Value, bytes: usize) -> bool {
        self.add_size(vm, value, &mut (MAX_SHARED + ARGUMENTS - bytes), MAX_SHARED_DEPTH).is_err()
    }

    fn add_size(&self, vm: &Vm, value: &Value, size: &mut usize, depth: usize) -> Result<(), Unshareable> {
        let mut add = |part| self.add_size(vm, part, size, depth.checked_sub(1).ok_or(Unshareable::TooDeep)?);
        let own = match value.view() {
            View::Text(text) => text.len().max(2),
            View::List(items) | View::Function(_, items) => items.iter().try_for_each(add).map(|()| 2)?,
            View::Map(map) => {
                map.iter().try_for_each(|(key, value)| add(key).and_then(|()| add(value))).map(|()| 2)?
            }
            View::Frame(frame) => {
                let is_shared =
                    vm.tag(frame).is_some_and(|tag| self.frames[tag].standing != Standing::Private);
                if is_shared || vm.is_destroyed(frame) { 8 } else { return Err(Unshareable::Plain(frame)) }
            }
            View::Nil | View::Bool(_) => 2,
            View::Number(_) | View::Class(_) | View::Builtin(_) => 8,
        };
        *size += own;
        if *size > MAX_SHARED + ARGUMENTS { Err(Unshareable::TooLarge) } else { Ok(()) }
    }

    /// What is past the limits, or is a plain frame, comes out as `nil`: measure first where that matters.
    pub(crate) fn pack(&self, vm: &Vm, value: &Value) -> Datum {
        self.pack_within(vm, value, MAX_DEPTH, &mut (2 * MAX_SHARED))
    }

    fn pack_within(&self, vm: &Vm, value: &Value, depth: usize, room: &mut usize) -> Datum {
        let Some(left) = room.checked_sub(value.as_text().map_or(1, str::len)).filter(|_| depth > 0) else {
            return Datum::Nil;
        };
        *room = left;
        let mut pack = |part| self.pack_within(vm, part, depth - 1, room);
        match value.view() {
            View::Nil => Datum::Nil,
            View::Bool(truth) => Datum::Bool(truth),
            View::Number(number) => Datum::Number(number),
            View::Text(text) => Datum::Text(text.into()),
            View::List(items) => Datum::List(items.iter().map(pack).collect()),
            View::Map(map) => Datum::Map(map.iter().map(|(key, value)| (pack(key), pack(value))).collect()),
            View::Function(code, captures) => match self.kingdoms.reference(code) {
                Some(code) => Datum::Function(code, captures.iter().map(pack).collect()),
                None => Datum::Nil,
            },
            View::Builtin(builtin) => Datum::Builtin(vm.builtin_name(builtin).into()),
            View::Class(class) => {
                let (kingdom, name) = self.class_name(vm, class);
                Datum::Class(kingdom, name)
            }
            View::Frame(frame) => match vm.tag(frame) {
                Some(tag) => Datum::Frame(self.frames[tag].id),
                None if vm.is_destroyed(frame) => Datum::Frame(FORGOTTEN),
                None => Datum::Nil,
            },
        }
    }

    pub(crate) fn checksum<'a>(&self, vm: &Vm, values: impl IntoIterator<Item = &'a Value>) -> u64 {
        let mut bytes = Vec::new();
        values.into_iter().for_each(|value| self.pack(vm, value).encode_canonical(&mut bytes));
        hash(&bytes)
    }

    /// A value from the member `from`. Code that cannot be had from it comes out as `nil`.
    pub(crate) fn unpack(&mut self, vm: &mut Vm, from: u32, datum: &Datum) -> Result<Value, Hold> {
        self.tasks.spent += 1;
        let mut all = |items: &[Datum]| {
            items.iter().map(|item| self.unpack(vm, from, item)).collect::<Result<Vec<_>, _>>()
        };
        let code = match datum {
            Datum::Nil => return Ok(Value::NIL),
            Datum::Bool(truth) => return Ok((*truth).into()),
            Datum::Number(number) => return Ok((*number).into()),
            Datum::Text(text) => return Ok(text.as_str().into()),
            Datum::List(items) => return Ok(all(items)?.into_iter().collect()),
            Datum::Map(entries) => {
                let mut map = Map::default();
                for (key, value) in entries {
                    // What cannot be a key was never in a map.
                    let _ = map.insert(&self.unpack(vm, from, key)?, self.unpack(vm, from, value)?);
                }
                return Ok(map.into());
            }
            Datum::Frame(id) => {
                return Ok(self.entry(vm, *id).ok().map(|tag| self.frames[tag].frame).into());
            }
            Datum::Builtin(name) => {
                let global = vm
                    .global(Space::LIBRARY, name)
                    .filter(|&it| !name.starts_with('_') && !vm.uses_rights(it));
                let builtin =
                    global.and_then(|it| vm.get(it)).filter(|it| matches!(it.view(), View::Builtin(_)));
                return Ok(builtin.cloned().unwrap_or_default());
            }
            Datum::Class(kingdom, name) => self.find_class(vm, *kingdom, name).map(Value::from),
            Datum::Function(code, captures) => {
                let captures = all(captures)?;
                let found =
                    self.kingdoms.code(*code).filter(|&code| vm.captures(code) == Some(captures.len()));
                if found.is_none() {
                    self.members[from as usize].inbox.missing = Some(code.unit);
                }
                found.map(|code| Value::function(code, captures.into()))
            }
        };
        let is_hopeless = from == ME || self.members[from as usize].inbox.gave_up(Hold::Code);
        code.or(is_hopeless.then_some(Value::NIL)).ok_or(Hold::Code)
    }
}
