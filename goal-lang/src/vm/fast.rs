//! The inner loop: the plain case of each instruction. It stops at the first that needs more, and
//! leaves that one undone for `step`.
//!
//! Invariants that its `unsafe` rests on:
//! - The compiler keeps every register below its proto's `registers`, keeps every jump inside the proto,
//!   and ends each proto with a return.
//! - The task's stack reaches past the window of each of its calls, and does not move in here.
//! - The task's stretch begins at one of its calls.
//! - A proto is not dropped while a call is in it.
#![allow(unsafe_code)]

use super::aside::{item_mut, same_text};
use super::task::{ActiveCall, Stretch, Task};
use super::{Vm, remainder};
use crate::code::{Op, R, Root, Verb};
use crate::limits::{MAX_CALL_DEPTH, MAX_ITEMS};
use crate::names::Space;
use crate::value::{Code, Value};

/// Runs until the fuel is gone, an instruction needs `step`, or the stretch ends. The last call's `pc` is then the next to run.
#[inline(never)]
#[allow(clippy::undocumented_unsafe_blocks, reason = "each rests on the invariants above")]
pub(super) fn run(vm: &mut Vm, task: &mut Task) {
    let Some(&ActiveCall { mut pc, base, .. }) = task.calls.last() else { return };
    let stack = task.stack.as_mut_ptr();
    let mut regs = stack.wrapping_add(base as usize);
    let mut fuel = vm.fuel;
    let Stretch { space, first } = task.stretch;

    macro_rules! at {
        ($register:expr) => {{
            let at = regs.wrapping_add($register as usize);
            debug_assert!(at < stack.wrapping_add(task.stack.len()));
            at
        }};
    }
    macro_rules! get {
        ($register:expr) => {{
            let at = at!($register);
            unsafe { &*at }
        }};
    }
    macro_rules! get_mut {
        ($register:expr) => {{
            let at = at!($register);
            unsafe { &mut *at }
        }};
    }
    macro_rules! set {
        ($register:expr, $value:expr) => {{
            let value = Value::from($value);
            drop(std::mem::replace(get_mut!($register), value));
        }};
    }
    macro_rules! num {
        ($register:expr) => {
            get!($register).float()
        };
    }

    'run: loop {
        let op = unsafe { &*pc };
        // Stepping here, and back on the way out, lets each instruction jump straight to the dispatch.
        pc = pc.wrapping_add(1);

        // What does not hold is left to `step`.
        macro_rules! need {
            ($option:expr) => {
                match $option {
                    Some(it) => it,
                    None => {
                        std::hint::cold_path();
                        pc = pc.wrapping_sub(1);
                        break 'run;
                    }
                }
            };
        }
        macro_rules! need_that {
            ($condition:expr) => {
                need!($condition.then_some(()))
            };
        }
        // A result that is no NaN came from numbers.
        macro_rules! arith {
            ($to:expr, $result:expr) => {{
                let result: f64 = $result;
                need_that!(!result.is_nan());
                set!($to, result);
            }};
        }
        macro_rules! jump {
            ($by:expr) => {{
                pc = pc.wrapping_offset($by as isize);
                continue 'run;
            }};
        }
        macro_rules! test {
            ($a:expr, $compare:tt, $b:expr, $when:expr, $by:expr) => {{
                let (a, b): (f64, f64) = ($a, $b);
                need_that!(!(a.is_nan() | b.is_nan()));
                if (a $compare b) == $when {
                    jump!($by);
                }
            }};
        }
        macro_rules! go {
            ($to:expr, $cost:expr) => {{
                pc = $to;
                fuel -= i64::from($cost);
                if fuel <= 0 {
                    std::hint::cold_path();
                    break 'run;
                }
                continue 'run;
            }};
        }
        macro_rules! back {
            ($by:expr, $cost:expr) => {
                go!(pc.wrapping_offset($by as isize), $cost)
            };
        }
        macro_rules! call {
            ($code:expr, $base:expr, $count:expr $(, $prepare:expr)?) => {{
                let code: Code = $code;
                let entry = need!(vm.entries.get(code.0 as usize));
                let base = unsafe { regs.offset_from_unsigned(stack) } + $base as usize;
                let depth = task.calls.len();
                need_that!(entry.params == $count);
                need_that!(entry.space == space || entry.space == Space::LIBRARY);
                need_that!(base + entry.registers as usize <= task.stack.len());
                need_that!(depth < task.calls.capacity() && depth < MAX_CALL_DEPTH);
                unsafe {
                    let next = task.calls.as_mut_ptr().add(depth);
                    (*next.sub(1)).pc = pc;
                    next.write(ActiveCall { pc: entry.start, base: base as u32, code: code.0 });
                    task.calls.set_len(depth + 1);
                }
                $($prepare;)?
                regs = stack.wrapping_add(base);
                go!(entry.start, entry.cost)
            }};
        }
        macro_rules! leave {
            ($result:expr) => {{
                let depth = task.calls.len();
                set!(0, $result);
                if depth == first as usize + 1 {
                    task.calls.truncate(depth - 1);
                    pc = task.calls.last().map_or(pc, |caller| caller.pc);
                    break 'run;
                }
                let caller = unsafe {
                    task.calls.set_len(depth - 1);
                    task.calls.get_unchecked(depth - 2)
                };
                (pc, regs) = (caller.pc, stack.wrapping_add(caller.base as usize));
                continue 'run;
            }};
        }
        // Where the next instruction replaces a list with one of its items, the list is never counted.
        macro_rules! load {
            ($to:expr, $value:expr) => {{
                let (to, mut value): (R, &Value) = ($to, $value);
                if value.is_heap()
                    && let Some(items) = value.as_list()
                {
                    let at = match unsafe { &*pc } {
                        &Op::GetIndex { to: next, from, index }
                            if next == to && from == to && index != to =>
                        {
                            get!(index).as_index()
                        }
                        &Op::GetAxis { to: next, from, axis, .. } if next == to && from == to => {
                            Some(axis as usize)
                        }
                        _ => None,
                    };
                    if let Some(item) = at.and_then(|at| items.get(at)) {
                        (value, pc) = (item, pc.wrapping_add(1));
                    }
                }
                set!(to, value.clone())
            }};
        }
        macro_rules! slot {
            ($frame:expr, $key:expr, $slot:expr) => {{
                let data = need!(vm.frames.get(need!(get!($frame).as_frame()).index as usize));
                let at = if data.key == $key.get() {
                    $slot.get() as usize
                } else {
                    need!(vm.memo.slot(op, data.key)).0
                };
                need!(data.slots.get(at))
            }};
        }
        // The slot, where the cache holds and nobody needs to hear of a write.
        macro_rules! slot_mut {
            ($frame:expr, $key:expr, $slot:expr) => {
                vm.frames
                    .get_mut($frame.index as usize)
                    .filter(|data| data.write_key == $key.get() && !vm.guarded)
                    .and_then(|data| data.slots.get_mut($slot.get() as usize))
            };
        }
        // The copy comes first: if it is of the container itself, that is no longer held alone.
        macro_rules! set_item {
            ($container:expr, $index:expr, $value:expr) => {{
                let (value, index) = (get!($value).clone(), get!($index).clone());
                let item = need!(item_mut($container, &index));
                drop(std::mem::replace(item, value));
            }};
        }

        match *op {
            Op::Move { to, from } => set!(to, get!(from).clone()),
            Op::Take { to, from } => set!(to, std::mem::take(get_mut!(from))),
            Op::Const { to, ref value } => set!(to, value.clone()),
            Op::GetGlobal { to, global } => {
                let value = need!(vm.globals.get(global.0 as usize));
                need_that!(!value.is_unset());
                load!(to, value);
            }
            Op::SetGlobal { from, global } => {
                need_that!(!vm.guarded);
                *need!(vm.globals.get_mut(global.0 as usize)) = get!(from).clone();
            }
            Op::GetCapture { to, index } => {
                set!(to, need!(need!(get!(0).as_closure()).captures.get(index as usize)).clone())
            }

            Op::Add { to, a, b } => arith!(to, num!(a) + num!(b)),
            Op::Subtract { to, a, b } => arith!(to, num!(a) - num!(b)),
            Op::Multiply { to, a, b } => arith!(to, num!(a) * num!(b)),
            Op::Divide { to, a, b } => arith!(to, num!(a) / num!(b)),
            Op::Remainder { to, a, b } => arith!(to, remainder(num!(a), num!(b))),
            Op::AddK { to, a, k } | Op::KAdd { to, b: a, k } => arith!(to, num!(a) + k),
            Op::SubtractK { to, a, k } => arith!(to, num!(a) - k),
            Op::MultiplyK { to, a, k } | Op::KMultiply { to, b: a, k } => arith!(to, num!(a) * k),
            Op::DivideK { to, a, k } => arith!(to, num!(a) / k),
            Op::RemainderK { to, a, k } => arith!(to, remainder(num!(a), k)),
            Op::KSubtract { to, b, k } => arith!(to, k - num!(b)),
            Op::KDivide { to, b, k } => arith!(to, k / num!(b)),
            Op::Negate { to, a } => arith!(to, -num!(a)),
            Op::Sqrt { to, a, .. } => arith!(to, num!(a).sqrt()),
            Op::Abs { to, a, .. } => arith!(to, num!(a).abs()),
            Op::Floor { to, a, .. } => arith!(to, num!(a).floor()),
            Op::Len { to, a, .. } => set!(to, f64::from(need!(get!(a).as_list()).len() as u32)),

            Op::Jump { by } => jump!(by),
            Op::Loop { by, cost } => back!(by, cost),
            Op::Test { when, a, by } => {
                if get!(a).is_true() == when {
                    jump!(by);
                }
            }
            Op::Less { when, a, b, by } => test!(num!(a), <, num!(b), when, by),
            Op::LessOrEqual { when, a, b, by } => test!(num!(a), <=, num!(b), when, by),
            Op::LessK { when, a, by, k } => test!(num!(a), <, k, when, by),
            Op::LessOrEqualK { when, a, by, k } => test!(num!(a), <=, k, when, by),
            Op::GreaterK { when, a, by, k } => test!(num!(a), >, k, when, by),
            Op::GreaterOrEqualK { when, a, by, k } => test!(num!(a), >=, k, when, by),
            Op::Equal { when, a, b, by } => {
                let (a, b) = (get!(a), get!(b));
                let equal = match a.as_number() {
                    Some(a) => a == b.float(),
                    None => a.bits() == b.bits() || a.is_heap() && b.is_heap() && need!(same_text(a, b)),
                };
                if equal == when {
                    jump!(by);
                }
            }
            Op::EqualK { when, a, by, k } => {
                if (num!(a) == k) == when {
                    jump!(by);
                }
            }
            Op::Is { when, a, by, ref value } => {
                if (get!(a).bits() == value.bits()) == when {
                    jump!(by);
                }
            }
            Op::RangeStart { at, by } => test!(num!(at), <, num!(at as usize + 1), false, by),
            Op::RangeNext { at, by, cost } => {
                let next = num!(at) + 1.0;
                if next < num!(at as usize + 1) {
                    // The counter is a number, so there is nothing to drop.
                    std::mem::forget(std::mem::replace(get_mut!(at), next.into()));
                    back!(by, cost);
                }
            }
            Op::Each { pair, at, by, cost } => {
                let (at, cursor) = (at as usize, num!(at as usize + 1));
                if let Some(item) = need!(get!(at).as_list()).get(need!(get!(at + 1).as_index())) {
                    set!(at + 2 + pair as usize, item.clone());
                    if pair {
                        set!(at + 2, cursor);
                    }
                    set!(at + 1, cursor + 1.0);
                    back!(by, cost);
                }
            }

            Op::GetIndex { to, from, index } => match get!(from).as_list() {
                Some(items) => load!(to, need!(items.get(need!(get!(index).as_index())))),
                None => set!(to, need!(vm.look_up(get!(from), get!(index)))),
            },
            Op::GetSlot { ref slot, to, from, ref key } => load!(to, slot!(from, key, slot)),
            Op::GetAxis { ref slot, to, from, axis, ref key } => match get!(from).as_list() {
                Some(items) => set!(to, need!(items.get(axis as usize)).clone()),
                None => set!(to, slot!(from, key, slot).clone()),
            },
            Op::SetSlot { ref slot, frame, value, ref takes, ref key, .. } => {
                let (frame, value) = (need!(get!(frame).as_frame()), get!(value));
                match slot_mut!(frame, key, slot) {
                    Some(slot) if takes.get().whole(value) => drop(std::mem::replace(slot, value.clone())),
                    _ => need!(vm.set_plainly(op, frame, None, value)),
                }
            }
            // Appending to a variable is common enough to be spared the call.
            Op::Edit { verb: Verb::Push, steps: 0, base, root: Root::Variable(variable) } => {
                let items = need!(get_mut!(variable).own_list().filter(|items| items.len() < MAX_ITEMS));
                items.push(std::mem::take(get_mut!(base as usize + 1)));
                set!(base, Value::NIL);
            }
            Op::SetIndex { variable, index, value } => match get!(index).as_index() {
                Some(at) if get!(variable).as_list().is_some() => {
                    let value = get!(value).clone();
                    drop(std::mem::replace(need!(need!(get_mut!(variable).own_list()).get_mut(at)), value));
                }
                _ => set_item!(get_mut!(variable), index, value),
            },
            Op::SetGlobalIndex { index, value, global } => {
                need_that!(!vm.guarded);
                set_item!(need!(vm.globals.get_mut(global.0 as usize)), index, value);
            }
            Op::SetSlotIndex { ref slot, frame, index, value, ref takes, ref key } => {
                let (frame, index, value) = (need!(get!(frame).as_frame()), get!(index), get!(value));
                match slot_mut!(frame, key, slot) {
                    Some(slot) if takes.get().part(value) => {
                        drop(std::mem::replace(need!(item_mut(slot, index)), value.clone()));
                    }
                    _ => need!(vm.set_plainly(op, frame, Some(index), value)),
                }
            }
            Op::Edit { .. } => {
                let window = unsafe {
                    std::slice::from_raw_parts_mut(regs, task.stack.len() - regs.offset_from_unsigned(stack))
                };
                need!(vm.edit_plainly(op, window));
            }

            Op::CallBuiltin { count, base, builtin } => {
                let first = unsafe { regs.offset_from_unsigned(stack) } + base as usize + 1;
                need!(task.calls.last_mut()).pc = pc;
                vm.fuel = fuel;
                let result = vm.call_plainly(task, builtin, first, count.into());
                fuel = vm.fuel;
                set!(base, need!(result));
                go!(pc, 2);
            }
            Op::Call { count, base } => call!(need!(get!(base).as_function()), base, count),
            Op::CallGlobal { count, base, global } => {
                let function = need!(vm.globals.get(global.0 as usize));
                call!(need!(function.as_function()), base, count, set!(base, function.clone()));
            }
            Op::Send { count, base, target, ref key, ref code } => {
                let frame = need!(get!(target).as_frame());
                let layout = need!(vm.frames.get(frame.index as usize)).key;
                let code = if layout == key.get() { code.get() } else { need!(vm.memo.method(op, layout)) };
                call!(code, base, count, set!(base, frame));
            }
            Op::Return { from } => leave!(std::mem::take(get_mut!(from))),
            Op::ReturnNil => leave!(Value::NIL),

            Op::Define { .. }
            | Op::Closure { .. }
            | Op::Join { .. }
            | Op::JoinGlobal { .. }
            | Op::Range { .. }
            | Op::List { .. }
            | Op::Text { .. }
            | Op::InitSlot { .. }
            | Op::Super { .. }
            | Op::Make { .. }
            | Op::Throw { .. } => need!(None),
        }
    }
    vm.fuel = fuel;
    if let Some(call) = task.calls.last_mut() {
        call.pc = pc;
    }
}
