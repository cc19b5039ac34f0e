//! One instruction, in the cases that `fast` leaves: all that allocates, fills a cache or fails.

use std::cmp::Ordering;
use std::mem::take;

use super::arith::{Arith, negate, range_ends};
use super::aside::Found;
use super::edit::Change;
use super::{Machine, Undo, Vm};
use crate::code::{Op, Proto, R, Root, Site};
use crate::error::{Error, Result};
use crate::names::{Global, Space};
use crate::value::{Frame, Items, Symbol, Value, View, Walk};

/// Fuel for leaving the inner loop.
const STEP_COST: usize = 4;

pub(super) enum Next {
    Go,
    Pause,
}

/// The instruction in progress.
#[derive(Clone, Copy)]
pub(super) struct Here<'a> {
    pub(super) proto: &'a Proto,
    op: &'a Op,
    pub(super) site: &'a Site,
    base: usize,
}

impl Here<'_> {
    /// A register's position in the task's stack.
    #[inline(always)]
    pub(super) fn at(self, register: R) -> usize {
        self.base + usize::from(register)
    }

    /// The first position that holds nothing alive.
    #[inline(always)]
    pub(super) fn top(self) -> usize {
        self.at(self.site.live)
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn step(&mut self) -> Result<Next> {
        let Some(call) = self.task.calls.last_mut() else { return Ok(Next::Go) };
        let proto = self.vm.proto(call.code()).clone();
        let next = call.next(&proto);
        let here =
            Here { proto: &proto, op: &proto.ops[next], site: &proto.sites[next], base: call.base as usize };
        // The last instruction is a return, which never comes here, so this stays inside the proto.
        call.pc = call.pc.wrapping_add(1);
        self.vm.charge(STEP_COST);

        macro_rules! reg {
            ($register:expr) => {
                self.task.stack[here.at($register)]
            };
        }
        macro_rules! arith {
            ($op:ident, $to:expr, $a:expr, $b:expr) => {{
                let result = Arith::$op.apply(&$a, &$b)?;
                self.vm.charge(result.as_list().map_or(0, <[Value]>::len));
                reg!($to) = result;
            }};
        }
        macro_rules! test {
            ($a:expr, $b:expr, $holds:pat, $when:expr, $by:expr) => {{
                let order = self.vm.order(&$a, &$b)?;
                self.jump_if(matches!(order, Some($holds)) == $when, $by);
            }};
        }

        match *here.op {
            Op::GetGlobal { to, global } => reg!(to) = self.vm.read_global(global)?.clone(),
            Op::SetGlobal { from, global } => {
                self.vm.journal_global(global);
                self.vm.set(global, reg!(from).clone());
            }
            Op::Define { from, global } => {
                self.vm.set(global, take(&mut reg!(from)));
                self.host.defined(self.vm, global);
            }
            Op::Closure { to, first, count, code } => {
                let captures =
                    self.task.stack[here.at(first)..][..count.into()].iter_mut().map(take).collect();
                reg!(to) = Value::function(code, captures);
            }

            Op::Add { to, a, b } => arith!(Add, to, reg!(a), reg!(b)),
            Op::Subtract { to, a, b } => arith!(Subtract, to, reg!(a), reg!(b)),
            Op::Multiply { to, a, b } => arith!(Multiply, to, reg!(a), reg!(b)),
            Op::Divide { to, a, b } => arith!(Divide, to, reg!(a), reg!(b)),
            Op::Remainder { to, a, b } => arith!(Remainder, to, reg!(a), reg!(b)),
            Op::AddK { to, a, k } => arith!(Add, to, reg!(a), k.into()),
            Op::SubtractK { to, a, k } => arith!(Subtract, to, reg!(a), k.into()),
            Op::MultiplyK { to, a, k } => arith!(Multiply, to, reg!(a), k.into()),
            Op::DivideK { to, a, k } => arith!(Divide, to, reg!(a), k.into()),
            Op::RemainderK { to, a, k } => arith!(Remainder, to, reg!(a), k.into()),
            Op::KAdd { to, b, k } => arith!(Add, to, k.into(), reg!(b)),
            Op::KSubtract { to, b, k } => arith!(Subtract, to, k.into(), reg!(b)),
            Op::KMultiply { to, b, k } => arith!(Multiply, to, k.into(), reg!(b)),
            Op::KDivide { to, b, k } => arith!(Divide, to, k.into(), reg!(b)),
            Op::Negate { to, a } => {
                self.vm.charge(reg!(a).as_list().map_or(0, <[Value]>::len));
                reg!(to) = negate(&reg!(a))?;
            }
            Op::Join { to, a, b } => {
                let (end, mut joined) =
                    (reg!(b).clone(), if to == a { take(&mut reg!(a)) } else { reg!(a).clone() });
                if to == a && joined.is_held_elsewhere() {
                    self.task.let_go(self.vm, here.top());
                }
                let outcome = self.vm.join(&mut joined, &end);
                if outcome.is_ok() || to == a {
                    reg!(to) = joined;
                }
                outcome?;
            }
            Op::JoinGlobal { a, b, global } => self.join_global(here, a, b, global)?,
            Op::Range { to, a, b } => reg!(to) = self.vm.range(&reg!(a), &reg!(b))?,
            Op::Len { to, a, builtin }
            | Op::Sqrt { to, a, builtin }
            | Op::Abs { to, a, builtin }
            | Op::Floor { to, a, builtin } => reg!(to) = self.call_pure(builtin, here.at(a), 1)?,

            Op::Less { when, a, b, by } => test!(reg!(a), reg!(b), Ordering::Less, when, by),
            Op::LessOrEqual { when, a, b, by } => {
                test!(reg!(a), reg!(b), Ordering::Less | Ordering::Equal, when, by)
            }
            Op::LessK { when, a, by, k } => test!(reg!(a), k.into(), Ordering::Less, when, by),
            Op::LessOrEqualK { when, a, by, k } => {
                test!(reg!(a), k.into(), Ordering::Less | Ordering::Equal, when, by)
            }
            Op::GreaterK { when, a, by, k } => test!(reg!(a), k.into(), Ordering::Greater, when, by),
            Op::GreaterOrEqualK { when, a, by, k } => {
                test!(reg!(a), k.into(), Ordering::Greater | Ordering::Equal, when, by);
            }
            Op::Equal { when, a, b, by } => {
                let mut walk = Walk::default();
                let equal = walk.equal(&reg!(a), &reg!(b));
                self.vm.charge(walk.steps);
                self.jump_if(equal? == when, by);
            }
            Op::RangeStart { at, by } => {
                // Numbers come here only when one is a NaN.
                range_ends(&reg!(at), &reg!(at + 1))?;
                self.jump_if(true, by);
            }
            Op::Each { pair, at, by, cost } => {
                let more = self.each(here.at(at), pair)?;
                self.vm.charge(cost as usize);
                self.jump_if(more, by);
            }

            Op::List { to, first, count } => {
                self.vm.charge(count.into());
                reg!(to) = match &mut self.task.stack[here.at(first)..][..count.into()] {
                    [x, y, z] => Items::from_buf([take(x), take(y), take(z)]).into(),
                    items => items.iter_mut().map(take).collect(),
                };
            }
            Op::Text { to, first, count } => {
                let mut text = String::new();
                let parts = &self.task.stack[here.at(first)..][..count.into()];
                let shown = parts.iter().try_for_each(|part| self.vm.show(part, &mut text));
                self.vm.charge(16 + text.len());
                shown?;
                reg!(to) = text.into();
            }
            Op::GetIndex { to, from, index } => reg!(to) = self.vm.item(&reg!(from), &reg!(index))?,
            Op::GetSlot { to, from, .. } | Op::GetAxis { to, from, .. } => {
                reg!(to) = match reg!(from).as_frame() {
                    Some(frame) => {
                        let at = self.vm.slot_for(here, frame, here.site.name)?;
                        self.read_slot(frame, at).clone()
                    }
                    None => self.vm.item(&reg!(from), &here.site.name.into())?,
                };
            }
            Op::SetSlot { frame, value, variable, .. } => {
                let root = if variable { Root::Variable(frame) } else { Root::Constant(frame) };
                let Some(frame) = reg!(frame).as_frame() else {
                    self.edit(here, root, &[here.site.name.into()], Change::Set(reg!(value).clone()))?;
                    return Ok(Next::Go);
                };
                let at = self.vm.slot_for(here, frame, here.site.name)?;
                self.write_slot(here.top(), frame, at, &[], Change::Set(reg!(value).clone()))?;
            }
            Op::SetIndex { variable, index, value } => {
                self.edit(
                    here,
                    Root::Variable(variable),
                    &[reg!(index).clone()],
                    Change::Set(reg!(value).clone()),
                )?;
            }
            Op::SetGlobalIndex { index, value, global } => {
                self.edit(
                    here,
                    Root::Global(global),
                    &[reg!(index).clone()],
                    Change::Set(reg!(value).clone()),
                )?;
            }
            Op::SetSlotIndex { frame, index, value, .. } => {
                let path = [here.site.name.into(), reg!(index).clone()];
                self.edit(here, Root::Constant(frame), &path, Change::Set(reg!(value).clone()))?;
            }
            Op::Edit { verb, steps, base, root } => {
                self.edit_or_send(here, verb, root, here.at(base), steps.into())?
            }
            Op::InitSlot { value } => {
                if let Some(frame) = reg!(0).as_frame() {
                    self.init_slot(frame, here.site.name, reg!(value).clone())?;
                }
            }

            Op::Call { count, base } => return self.call_value(here.at(base), count.into()),
            Op::CallGlobal { count, base, global } => {
                reg!(base) = self.vm.read_global(global)?.clone();
                return self.call_value(here.at(base), count.into());
            }
            Op::CallBuiltin { count, base, builtin } => {
                self.vm.failed.take().map_or(Ok(()), Err)?;
                return self.call_builtin(builtin, here.at(base), count.into());
            }
            Op::Send { count, base, target, ref key, ref code } => {
                reg!(base) = reg!(target).clone();
                self.announce_send(here.at(base), count.into(), here.site.name);
                if let Some((layout, method)) =
                    self.task.send(self.vm, here.at(base), count.into(), here.site.name, proto.space, None)?
                {
                    key.set(layout);
                    code.set(method);
                    self.vm.memo.put(here.op, layout, Found::Method(method));
                }
            }
            Op::Super { count, base, class } => {
                self.task.send(
                    self.vm,
                    here.at(base),
                    count.into(),
                    here.site.name,
                    proto.space,
                    Some(class),
                )?;
            }
            Op::Make { base, site } => self.make(here.at(base), &proto.makes[site as usize], proto.space)?,
            Op::Throw { from } => return Err(self.vm.thrown(reg!(from).clone())),

            Op::GetCapture { .. } => return Err(Error::new("this function has lost what it captured")),
            Op::Move { .. }
            | Op::Take { .. }
            | Op::Const { .. }
            | Op::Jump { .. }
            | Op::Loop { .. }
            | Op::Test { .. }
            | Op::EqualK { .. }
            | Op::Is { .. }
            | Op::RangeNext { .. }
            | Op::Return { .. }
            | Op::ReturnNil => unreachable!("the inner loop never leaves these undone"),
        }
        Ok(Next::Go)
    }

    fn jump_if(&mut self, taken: bool, by: i32) {
        if let Some(call) = self.task.calls.last_mut().filter(|_| taken) {
            call.pc = call.pc.wrapping_offset(by as isize);
        }
    }

    #[inline]
    pub(super) fn read_slot(&self, frame: Frame, slot: usize) -> &Value {
        if self.vm.data(frame).has_extras && self.task.reads_variations(self.vm) {
            return self.vm.seen(frame, slot);
        }
        &self.vm.slots(frame)[slot]
    }

    /// One round of a `for`. A string's items are its characters, and a map's, its keys.
    fn each(&mut self, at: usize, pair: bool) -> Result<bool> {
        let (state, variables) = self.task.stack[at..].split_at_mut(2);
        let cursor = state[1].as_index().unwrap_or(0);
        let found = match state[0].view() {
            View::List(items) => items.get(cursor).map(|item| (cursor + 1, cursor.into(), item.clone())),
            View::Map(map) => map
                .next(cursor)
                .map(|(next, key, item)| (next, key.clone(), if pair { item } else { key }.clone())),
            View::Text(text) => text[cursor..].chars().next().map(|c| {
                let position = variables[0].as_index().filter(|_| cursor > 0).map_or(0, |last| last + 1);
                (cursor + c.len_utf8(), position.into(), self.vm.letter(c))
            }),
            _ => {
                let error =
                    Error::new(format!("cannot loop over {}", state[0].a_type())).blaming(0, &state[0]);
                return Err(error.with_hint("`for` takes a list, a map, a string, or a range such as `0..n`"));
            }
        };
        let Some((next, key, item)) = found else { return Ok(false) };
        state[1] = next.into();
        variables[0] = key;
        variables[usize::from(pair)] = item;
        Ok(true)
    }
}

impl Vm {
    pub(super) fn read_global(&self, global: Global) -> Result<&Value> {
        self.get(global).ok_or_else(|| {
            Error::new(format!("`{}` has no value here yet", self.global_name(global).1))
                .with_hint("its `let` or `var` has not run, or its value stays on its author's peer")
        })
    }

    pub(super) fn journal_global(&mut self, global: Global) {
        if let Some(journal) = &mut self.journal {
            journal.push(Undo::Global(global, self.globals[global.0 as usize].clone()));
        }
    }

    fn order(&mut self, a: &Value, b: &Value) -> Result<Option<Ordering>> {
        const READ_NUMBER: &str = "`number(text)` gives the number that a string spells";
        let mut walk = Walk::default();
        let order = walk.order(a, b);
        self.charge(walk.steps);
        let a_is_fine = matches!(a.view(), View::Number(_) | View::Text(_) | View::List(_));
        order.map_err(|error| match b.view() {
            _ if !a_is_fine => error.blaming(0, a),
            View::Number(_) if a.as_text().is_some() => error.with_hint(READ_NUMBER).blaming(0, a),
            View::Text(_) if a.as_number().is_some() => error.with_hint(READ_NUMBER).blaming(1, b),
            View::Number(_) | View::Text(_) | View::List(_) => error,
            _ => error.blaming(1, b),
        })
    }

    /// The slot `name` of a living frame, for code of `space`.
    #[inline]
    pub fn find_slot(&self, frame: Frame, name: Symbol, space: Space) -> Result<usize> {
        let layout = self.living(frame)?;
        let at = layout
            .slot(name)
            .ok_or_else(|| self.no_slot(&self.describe(frame), layout, self.symbol_name(name)))?;
        let slot = &layout.slots[at];
        if slot.prefixes.private && (slot.home != space || slot.prefixes.secret && self.data(frame).is_veiled)
        {
            let (name, frame) = (self.symbol_name(name), self.describe(frame));
            let why = if slot.prefixes.secret {
                "secret: only its kingdom's code has it, at its owner"
            } else {
                "private to its kingdom"
            };
            return Err(Error::new(format!("slot `{name}` of {frame} is {why}")));
        }
        Ok(at)
    }

    /// As `find_slot`, through the memo and filling the instruction's own cache.
    #[inline]
    pub(super) fn slot_for(&mut self, here: Here<'_>, frame: Frame, name: Symbol) -> Result<usize> {
        if let Some((at, _)) = self.memo.slot(here.op, self.data(frame).key) {
            return Ok(at);
        }
        let at = self.find_slot(frame, name, here.proto.space)?;
        let layout = self.frame_layout(frame);
        if layout.slots[at].prefixes.secret {
            return Ok(at);
        }
        let (layout, admitted) = (layout.key, layout.slots[at].takes());
        self.memo.put(here.op, layout, Found::Slot(at as u16, admitted));
        let (slot, key, takes) = match here.op {
            Op::GetSlot { slot, key, .. } | Op::GetAxis { slot, key, .. } => (slot, key, None),
            Op::SetSlot { slot, key, takes, .. } | Op::SetSlotIndex { slot, key, takes, .. } => {
                (slot, key, Some(takes))
            }
            _ => return Ok(at),
        };
        if let Ok(at) = u8::try_from(at) {
            slot.set(at);
            key.set(layout);
            takes.inspect(|takes| takes.set(admitted));
        }
        Ok(at)
    }
}
