//! The inner loop's second try: cases that are still plain, but too long to stand in it. Each gives `None`,
//! having changed nothing, where `step` is needed after all.

use std::mem::take;
use std::ptr;

use super::read::position;
use super::{Task, Vm};
use crate::class::{Slot, Type};
use crate::code::{NO_KEY, Op, R, Root, Takes, Verb};
use crate::library::{Body, Call};
use crate::limits::MAX_ITEMS;
use crate::value::{Builtin, Code, Frame, Value, Walk};

const MEMO_SIZE: usize = 1 << 10;

/// What instructions have found in layouts. An instruction's own cache holds one layout; this serves one
/// that meets many, as the methods of a parent class do.
pub(super) struct Memo(Box<[Memory; MEMO_SIZE]>);

#[derive(Clone, Copy)]
struct Memory {
    op: usize,
    key: u32,
    found: Found,
}

#[derive(Clone, Copy)]
pub(super) enum Found {
    Slot(u16, Takes),
    Method(Code),
}

impl Default for Memo {
    fn default() -> Self {
        Self(Box::new([Memory { op: 0, key: NO_KEY, found: Found::Slot(0, Takes::Nothing) }; MEMO_SIZE]))
    }
}

impl Memo {
    #[inline(always)]
    fn place(op: &Op, key: u32) -> (usize, usize) {
        let op = ptr::from_ref(op).addr();
        (op, (op / size_of::<Op>() + key as usize * 61) % MEMO_SIZE)
    }

    #[inline(always)]
    fn get(&self, op: &Op, key: u32) -> Option<Found> {
        let (op, at) = Self::place(op, key);
        Some(self.0[at]).filter(|it| it.op == op && it.key == key).map(|it| it.found)
    }

    pub(super) fn put(&mut self, op: &Op, key: u32, found: Found) {
        let (op, at) = Self::place(op, key);
        self.0[at] = Memory { op, key, found };
    }

    #[inline(always)]
    pub(super) fn slot(&self, op: &Op, key: u32) -> Option<(usize, Takes)> {
        if let Found::Slot(at, takes) = self.get(op, key)? { Some((at.into(), takes)) } else { None }
    }

    #[inline(always)]
    pub(super) fn method(&self, op: &Op, key: u32) -> Option<Code> {
        if let Found::Method(code) = self.get(op, key)? { Some(code) } else { None }
    }
}

impl Slot {
    pub(super) fn takes(&self) -> Takes {
        match self.kind {
            _ if !self.daemons.is_empty() => Takes::Nothing,
            None => Takes::Anything,
            Some(Type::Number) => Takes::Number,
            Some(Type::Vector) => Takes::Vector,
            Some(_) => Takes::Parts,
        }
    }
}

/// An item that is there already, of a list or map that nothing else holds.
#[inline(always)]
pub(super) fn item_mut<'a>(container: &'a mut Value, index: &Value) -> Option<&'a mut Value> {
    if container.as_list().is_some() {
        return container.own_list()?.get_mut(position(index)?);
    }
    entry_mut(container, index)
}

#[inline(never)]
fn entry_mut<'a>(container: &'a mut Value, key: &Value) -> Option<&'a mut Value> {
    container.own_map()?.get_mut(key)
}

#[inline(never)]
pub(super) fn same_text(a: &Value, b: &Value) -> Option<bool> {
    /// Longer ones cost fuel.
    const SHORT: usize = 64;
    let (a, b) = (a.as_text()?, b.as_text()?);
    (a.len() != b.len() || a.len() <= SHORT).then(|| a == b)
}

impl Vm {
    /// A map's entry, or a character of a string that is known to be ASCII.
    #[inline(never)]
    pub(super) fn look_up(&self, container: &Value, key: &Value) -> Option<Value> {
        match container.as_map() {
            Some(map) => Some(map.get(key).cloned().unwrap_or_default()),
            None => self
                .letters
                .get(usize::from(*container.as_counted()?.as_ascii()?.get(key.as_index()?)?))
                .cloned(),
        }
    }

    /// A string of one character.
    pub(super) fn letter(&self, c: char) -> Value {
        self.letters.get(c as usize).cloned().unwrap_or_else(|| (&*c.encode_utf8(&mut [0; 4])).into())
    }
    /// `frame.slot = value`, or with an `index`, `frame.slot[index] = value`.
    #[inline(never)]
    pub(super) fn set_plainly(
        &mut self,
        op: &Op,
        frame: Frame,
        index: Option<&Value>,
        value: &Value,
    ) -> Option<()> {
        let data = self.frames.get(frame.index as usize).filter(|_| !self.guarded)?;
        let (at, takes) = self.memo.slot(op, data.key)?;
        let fits = match (index, takes) {
            (Some(_), _) => takes.part(value),
            (None, Takes::Vector | Takes::Parts) => self.fits(self.layout(data.class).slots[at].kind?, value),
            (None, _) => takes.whole(value),
        };
        let is_unheard = data.write_key == data.key;
        let is_trusted = || {
            let is_small = value.as_number().is_some()
                || value.as_bool().is_some()
                || index.is_none() && value.as_vector().is_some();
            self.trusted == Some(frame) && !data.has_extras && at < 64 && is_small
        };
        (fits && (is_unheard || is_trusted())).then_some(())?;
        let slot = self.frames[frame.index as usize].slots.get_mut(at)?;
        let place = match index {
            Some(index) => item_mut(slot, index)?,
            None => slot,
        };
        if !is_unheard && !Walk::default().same(place, value).ok()? {
            self.touched |= 1 << at;
        }
        *place = value.clone();
        Some(())
    }

    /// `Op::Edit` on lists and maps that nothing else holds. `window` is the call's registers.
    #[inline(never)]
    pub(super) fn edit_plainly(&mut self, op: &Op, window: &mut [Value]) -> Option<()> {
        let &Op::Edit { verb, steps, base, root } = op else { return None };
        let (variables, rest) = window.split_at_mut_checked(base.into())?;
        let (result, rest) = rest.split_first_mut()?;
        let (mut path, args) = rest.split_at_mut_checked(steps.into()).map(|(path, args)| (&*path, args))?;
        let register = |register: R| usize::from(register);
        let mut place = match root {
            Root::Variable(at) => variables.get_mut(register(at))?,
            _ if self.guarded => return None,
            Root::Global(global) => self.globals.get_mut(global.0 as usize)?,
            Root::Constant(at) => {
                let data = self.frames.get_mut(variables.get(register(at))?.as_frame()?.index as usize)?;
                let (at, takes) = self.memo.slot(op, data.write_key)?;
                path = path.get(1..)?;
                data.slots.get_mut(at).filter(|_| matches!(takes, Takes::Anything | Takes::Parts))?
            }
        };
        for step in path {
            place = item_mut(place, step)?;
        }
        *result = match verb {
            Verb::Set if !path.is_empty() => std::mem::replace(place, take(args.first_mut()?)),
            Verb::Push => {
                place.own_list().filter(|items| items.len() < MAX_ITEMS)?.push(take(args.first_mut()?));
                Value::NIL
            }
            Verb::Pop => place.own_list()?.pop()?,
            _ => return None,
        };
        Some(())
    }

    /// A pure built-in. Its error is kept for `step` to raise.
    #[inline(never)]
    pub(super) fn call_plainly(
        &mut self,
        task: &Task,
        builtin: Builtin,
        first: usize,
        count: usize,
    ) -> Option<Value> {
        let Body::Pure(body) = self.natives.get(builtin.0 as usize)?.body else { return None };
        body(&mut Call { vm: self, task, builtin, first, count })
            .map_err(|error| self.failed = Some(error))
            .ok()
    }
}
