//! Changing variables and slots, whole or in part.

use std::mem::{replace, take};

use smallvec::SmallVec;

use super::read::position;
use super::step::Here;
use super::{Machine, Undo, Vm};
use crate::class::Type;
use crate::code::{R, Root, Verb};
use crate::error::{Error, Result};
use crate::host::{Host, Permit, Write};
use crate::names::Global;
use crate::value::{Frame, Map, Symbol, Value, Walk, check_items};

/// What happens at the end of a path.
#[derive(Clone)]
pub enum Change {
    Set(Value),
    Push(Value),
    Pop,
    Insert(Value, Value),
    Remove(Value),
}

/// Below this size a copy is cheaper than looking for a dead register that holds the original.
const SMALL: usize = 16;

struct Edited {
    changed: bool,
    result: Value,
}

impl Machine<'_> {
    /// `Op::Edit`, whose path and arguments follow `base`.
    pub(super) fn edit_or_send(
        &mut self,
        here: Here<'_>,
        verb: Verb,
        root: Root,
        base: usize,
        steps: usize,
    ) -> Result<()> {
        // What an earlier statement left here may be a second holder of the list.
        self.task.stack[base] = Value::NIL;
        let (path, args) = self.task.stack[base + 1..].split_at_mut(steps);
        let path: SmallVec<[Value; 4]> = path.iter_mut().map(take).collect();
        let mut arg = |at: usize| take(&mut args[at]);
        let change = match verb {
            Verb::Set => Change::Set(arg(0)),
            Verb::Push => Change::Push(arg(0)),
            Verb::Pop => Change::Pop,
            Verb::Insert => Change::Insert(arg(0), arg(1)),
            Verb::Remove => Change::Remove(arg(0)),
        };
        let found = self.follow(here, root, &path, verb != Verb::Set)?;
        if let Some(receiver) = found.receiver {
            let args = match change {
                Change::Insert(a, b) => [a, b],
                Change::Set(a) | Change::Push(a) | Change::Remove(a) => [a, Value::NIL],
                Change::Pop => [Value::NIL; 2],
            };
            self.task.stack[base] = receiver.into();
            self.task.stack[base + 1..]
                .iter_mut()
                .zip(args)
                .take(verb.arguments())
                .for_each(|(to, arg)| *to = arg);
            return self
                .task
                .send(self.vm, base, verb.arguments(), here.site.name, here.proto.space, None)
                .map(drop);
        }
        self.task.stack[base] = self.change(here, root, &path, found, change)?;
        Ok(())
    }

    pub(super) fn edit(&mut self, here: Here<'_>, root: Root, path: &[Value], change: Change) -> Result<()> {
        let found = self.follow(here, root, path, false)?;
        self.change(here, root, path, found, change).map(drop)
    }

    pub(super) fn join_global(&mut self, here: Here<'_>, a: R, b: R, global: Global) -> Result<()> {
        let (mut joined, end) = (take(&mut self.task.stack[here.at(a)]), self.task.stack[here.at(b)].clone());
        self.vm.journal_global(global);
        // Working out `b` may have given the global another value, which an error must leave there.
        let other =
            Some(take(&mut self.vm.globals[global.0 as usize])).filter(|it| it.bits() != joined.bits());
        if joined.is_held_elsewhere() {
            self.task.let_go(self.vm, here.top());
        }
        let outcome = self.vm.join(&mut joined, &end);
        self.vm.set(global, other.filter(|_| outcome.is_err()).unwrap_or(joined));
        outcome
    }

    /// Reads along a path, through its last step too if `whole`.
    #[inline(always)]
    fn follow(&mut self, here: Here<'_>, root: Root, path: &[Value], whole: bool) -> Result<Found> {
        // An instruction can remember one slot: that of the frame which its path starts at.
        let mut first_slot = None;
        if let (Root::Constant(register), Some(name)) = (root, path.first().and_then(Value::as_symbol))
            && let Some(frame) = self.task.stack[here.at(register)].as_frame()
        {
            first_slot = Some(self.vm.slot_for(here, frame, name)?);
        }
        let mut value = match root {
            Root::Variable(register) | Root::Constant(register) => &self.task.stack[here.at(register)],
            Root::Global(global) => self.vm.read_global(global)?,
        };
        let mut found = Found { slot: None, receiver: None, would_copy: false };
        let costly = |value: &Value| value.is_held_elsewhere() && size(value) > SMALL;
        for (done, step) in path.iter().enumerate() {
            found.would_copy |= costly(value);
            if let (Some(frame), Some(name)) = (value.as_frame(), step.as_symbol()) {
                let slot =
                    first_slot.take().map_or_else(|| self.vm.find_slot(frame, name, here.proto.space), Ok)?;
                (found.slot, found.would_copy) = (Some((frame, slot, done + 1)), false);
                value = self.read_slot(frame, slot);
            } else if whole || done + 1 < path.len() || value.as_map().is_none() || step.as_symbol().is_some()
            {
                // The site names where the path starts, and what its last step is taken from.
                let operand =
                    if done == 0 { Some(0) } else { (!whole && done + 1 == path.len()).then_some(1) };
                value = self.vm.part(value, step).map_err(|error| error.blaming_whole_as(operand))?;
            }
        }
        if whole {
            found.would_copy |= costly(value);
            found.receiver = value.as_frame();
            if found.receiver.is_none() && value.as_list().is_none() && value.as_map().is_none() {
                return Err(self.vm.no_collection(value, here.site.name));
            }
        }
        Ok(found)
    }

    #[inline(always)]
    fn change(
        &mut self,
        here: Here<'_>,
        root: Root,
        path: &[Value],
        found: Found,
        change: Change,
    ) -> Result<Value> {
        if found.would_copy {
            self.task.let_go(self.vm, here.top());
        }
        match (found.slot, root) {
            (Some((frame, slot, done)), _) => self.write_slot(here.top(), frame, slot, &path[done..], change),
            (None, Root::Variable(register)) => {
                Ok(self.vm.apply(&mut self.task.stack[here.at(register)], path, change, false)?.result)
            }
            (None, Root::Global(global)) => {
                self.vm.journal_global(global);
                let mut value = take(&mut self.vm.globals[global.0 as usize]);
                let edited = self.vm.apply(&mut value, path, change, false);
                self.vm.set(global, value);
                Ok(edited?.result)
            }
            (None, Root::Constant(register)) => {
                // What is wrong with the value itself matters more.
                self.vm.apply(&mut self.task.stack[here.at(register)].clone(), path, change, false)?;
                let place = here.proto.place(here.site.operands[0]);
                let name = place.text();
                let message = match name.ends_with([')', ']']) {
                    true => format!("`{name}` gives a copy, so changing it would do nothing"),
                    false => format!("`{name}` is a constant, so its contents cannot change"),
                };
                Err(Error::new(message).with_hint("lists and maps are values, and `let`, `for` and captures hold copies: change one in a `var` or a slot"))
            }
        }
    }

    /// Changes a slot, and stacks its daemons from `top` on.
    #[inline]
    pub(super) fn write_slot(
        &mut self,
        top: usize,
        frame: Frame,
        slot: usize,
        path: &[Value],
        change: Change,
    ) -> Result<Value> {
        let (result, old) = self.vm.store(self.host, frame, slot, path, change)?;
        if let Some(old) = old {
            self.task.fire(self.vm, top, frame, slot, old)?;
        }
        Ok(result)
    }
}

struct Found {
    /// The last slot on the path, and how many steps lead to it. The change is a write to that slot.
    slot: Option<(Frame, usize, usize)>,
    /// The frame at the path's end, for which a list's message is an ordinary one.
    receiver: Option<Frame>,
    would_copy: bool,
}

fn size(value: &Value) -> usize {
    value.as_list().map(<[Value]>::len).or_else(|| value.as_map().map(Map::len)).unwrap_or(0)
}

impl Vm {
    /// Changes a living frame's slot as a script would, but fires nothing. Gives the change's result and,
    /// if daemons are due, the old value for them.
    #[inline]
    pub fn store(
        &mut self,
        host: &mut dyn Host,
        frame: Frame,
        slot: usize,
        path: &[Value],
        change: Change,
    ) -> Result<(Value, Option<Value>)> {
        let info = &self.frame_layout(frame).slots[slot];
        let (name, is_local, is_vector) = (info.name, info.prefixes.local, info.kind == Some(Type::Vector));
        match (path, &change) {
            ([], Change::Set(value)) => self.check_fit(info, value)?,
            ([_], Change::Set(part)) if part.as_number().is_some() => {}
            _ if is_vector => {
                let name = self.symbol_name(name);
                return Err(Error::new(format!("slot `{name}` must stay a vector of three numbers")));
            }
            _ => {}
        }
        let tagged = self.data(frame).tag().is_some();
        let permit = match tagged {
            true => host.permit(self, &Write { frame, slot, path, change: &change, initial: false })?,
            false => Permit::Apply,
        };
        let (observed, wants_old) = self.is_observed(frame, slot);
        self.shade(frame);
        if let Some(journal) = self.journal.as_mut().filter(|_| !tagged || is_local) {
            journal.push(Undo::Slot(frame, slot, self.frames[frame.index as usize].slots[slot].clone()));
        }
        let mut value = match permit {
            Permit::Apply | Permit::Quiet => take(&mut self.data_mut(frame).slots[slot]),
            Permit::Vary => self.take_variation(frame, slot, name),
            Permit::Drop if matches!(change, Change::Pop | Change::Remove(_)) => {
                self.slots(frame)[slot].clone()
            }
            Permit::Drop => return Ok((Value::NIL, None)),
        };
        let old = if wants_old { value.clone() } else { Value::NIL };
        let edited = self.apply(&mut value, path, change, observed || tagged);
        match permit {
            Permit::Apply | Permit::Quiet => self.data_mut(frame).slots[slot] = value,
            Permit::Vary => {
                self.extras.entry(frame.index).or_default().variations.push((name, value));
                self.rekey(frame);
            }
            Permit::Drop => return Ok((edited?.result, None)),
        }
        let Edited { changed, result } = edited?;
        if changed && tagged {
            host.written(self, frame, slot, permit);
        }
        Ok((result, (changed && observed && permit != Permit::Quiet).then_some(old)))
    }

    fn take_variation(&mut self, frame: Frame, slot: usize, name: Symbol) -> Value {
        let variations = &mut self.extras.entry(frame.index).or_default().variations;
        match variations.iter().position(|(varied, _)| *varied == name) {
            Some(at) => variations.remove(at).1,
            None => self.slots(frame)[slot].clone(),
        }
    }

    /// Makes `change` at the end of `path`, copying only what something else holds. Without `compare`,
    /// setting a value counts as a change even if it is the same.
    #[inline(always)]
    fn apply(
        &mut self,
        mut value: &mut Value,
        path: &[Value],
        change: Change,
        compare: bool,
    ) -> Result<Edited> {
        let (way, last) = match (&change, path) {
            (Change::Set(_), [way @ .., last]) => (way, Some(last)),
            _ => (path, None),
        };
        for step in way {
            value = self.part_mut(value, step)?;
        }
        let (old, new) = match (change, last) {
            (Change::Set(new), None) => (Some(replace(value, new.clone())), new),
            (Change::Set(new), Some(key)) if value.as_map().is_some() && key.as_symbol().is_none() => {
                (self.map_mut(value).map_or(Ok(None), |map| map.insert(key, new.clone()))?, new)
            }
            (Change::Set(new), Some(step)) => (Some(replace(self.part_mut(value, step)?, new.clone())), new),
            (change, _) => return self.resize(value, change),
        };
        let mut walk = Walk::default();
        let same = compare && old.is_some_and(|old| walk.same(&old, &new).unwrap_or(false));
        self.charge(walk.steps);
        Ok(Edited { changed: !same, result: Value::NIL })
    }

    /// `push`, `pop`, `insert` and `remove`.
    #[inline]
    fn resize(&mut self, value: &mut Value, change: Change) -> Result<Edited> {
        let done = |result| Ok(Edited { changed: true, result });
        if let Some(items) = self.list_mut(value) {
            let len = items.len();
            check_items(len + usize::from(matches!(change, Change::Push(_) | Change::Insert(..))))?;
            return match change {
                Change::Push(item) | Change::Set(item) => {
                    items.push(item);
                    done(Value::NIL)
                }
                Change::Pop => done(items.pop().ok_or_else(|| Error::new("cannot pop an empty list"))?),
                Change::Insert(at, item) => {
                    let at = at
                        .as_index()
                        .filter(|&at| at <= len)
                        .ok_or_else(|| self.bad_index(&at, len, "list"))?;
                    self.charge((len - at) / 8);
                    items.insert(at, item);
                    done(Value::NIL)
                }
                Change::Remove(at) => {
                    let at = at
                        .as_index()
                        .filter(|&at| at < len)
                        .ok_or_else(|| self.bad_index(&at, len, "list"))?;
                    self.charge((len - at) / 8);
                    done(items.remove(at))
                }
            };
        }
        match (self.map_mut(value), change) {
            (Some(map), Change::Remove(key)) => {
                let removed = map.remove(&key);
                Ok(Edited { changed: removed.is_some(), result: removed.unwrap_or_default() })
            }
            (Some(map), Change::Insert(key, item)) => {
                let old = map.insert(&key, item.clone())?;
                let same = old.is_some_and(|old| Walk::default().same(&old, &item).unwrap_or(false));
                Ok(Edited { changed: !same, result: Value::NIL })
            }
            (Some(_), _) => Err(Error::new("a map has no `push` or `pop`")
                .with_hint("write `map[key] = value`, or `map <- remove(key)`")),
            (None, _) => Err(Error::new(format!(
                "this message needs a list, a map or a frame, not {}",
                value.a_type()
            ))),
        }
    }

    fn map_mut<'a>(&mut self, value: &'a mut Value) -> Option<&'a mut Map> {
        if value.is_held_elsewhere() {
            let map = value.as_map()?;
            self.charge(16 + 4 * map.len());
            *value = map.clone().into();
        }
        value.own_map()
    }

    #[inline]
    fn part_mut<'a>(&mut self, value: &'a mut Value, step: &Value) -> Result<&'a mut Value> {
        self.part(value, step).map_err(Error::unblamed)?;
        let part = match value.as_list().is_some() {
            true => self.list_mut(value).and_then(|items| items.get_mut(position(step)?)),
            false => self.map_mut(value).and_then(|map| map.get_mut(step)),
        };
        part.ok_or_else(|| Error::new("only a list, a map or a frame can be changed in part"))
    }
}
