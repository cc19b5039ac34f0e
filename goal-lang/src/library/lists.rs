//! Lists. Those that call back, or hash their items, are checked here and run in `lists.goal`.

use super::limits::MAX_APPLIED;
use super::support::ALLOCATION;
use super::{Call, Flow};
use crate::error::Result;
use crate::host::Host;
use crate::limits::MAX_ARGUMENTS;
use crate::value::{Items, Map, Value, Walk};
use crate::vm::Vm;

#[rustfmt::skip]
pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Lists";
    vm.define(TOPIC, "range(from, to, step?)", "The numbers from one up to the other, which is left out. A negative step counts down.",
        range);
    vm.define(TOPIC, "fill(count, value)", "A list that holds the value that many times.", |call| {
        let count = call.amount(0)?;
        call.afford_items(count, 1)?;
        Ok(Items::from_elem(call.arg(1).clone(), count).into())
    });
    vm.define_control(TOPIC, "generate(count, make)", "The list of `make(0)`, `make(1)` and so on.", |call, _| {
        call.afford_items(call.amount(0)?, 0)?;
        call.function(1).map(|_| call.hand_over())
    });
    vm.define(TOPIC, "flatten(list)", "The list, with each list in it replaced by its items. It opens one level.", |call| {
        let items = call.list(0)?;
        let parts = items.iter().map(|item| item.as_list().unwrap_or(std::slice::from_ref(item)));
        call.vm.charge(2 * items.len());
        call.afford_items(parts.clone().map(<[Value]>::len).fold(0, usize::saturating_add), 1)?;
        Ok(parts.flatten().cloned().collect())
    });
    vm.define(TOPIC, "zip(a, b)", "The pairs `[a[i], b[i]]`, as far as the shorter list goes.", |call| {
        let pairs = call.list(0)?.iter().zip(call.list(1)?);
        call.afford_items(pairs.len(), ALLOCATION)?;
        Ok(pairs.map(|(a, b)| Value::from_iter([a.clone(), b.clone()])).collect())
    });
    vm.define(TOPIC, "chunks(list, size)", "The list cut into lists of that size. The last may be shorter.", |call| {
        let items = call.list(0)?;
        let size = call.amount(1).ok().filter(|&size| size > 0).ok_or_else(|| call.refuse(1, "a whole number from 1 up"))?;
        call.vm.charge(items.len() + ALLOCATION * items.len().div_ceil(size));
        Ok(items.chunks(size).map(|chunk| chunk.iter().cloned().collect::<Value>()).collect())
    });
    vm.define(TOPIC, "search-sorted(list, value)",
        "Where the value belongs in a list in rising order: the first position whose item is not less.", search_sorted);
    vm.define_control(TOPIC, "sum(list)", "The sum of numbers or of vectors; 0 for none.", |call, _| total(call, 1));
    vm.define_control(TOPIC, "mean(list)", "The average of numbers or of vectors; `nan` for none.",
        |call, _| total(call, call.list(0)?.len()));
    vm.define(TOPIC, "product(list)", "The product of numbers; 1 for none.",
        |call| Ok(call.numbers(0)?.iter().product::<f64>().into()));
    vm.define_control(TOPIC, "unique(list)", "The list without any item that equals an earlier one.",
        |call, _| call.list(0).map(|_| call.hand_over()));
    vm.define("", "_is-key(value)", "", |call| {
        call.vm.charge(4 * ALLOCATION);
        Ok(Map::default().insert(call.arg(0), Value::NIL).is_ok().into())
    });

    vm.define_control(TOPIC, "map(list, change)", "The list of `change(item)` for each item.", with_callback);
    vm.define_control(TOPIC, "flat-map(list, change)", "`flatten(map(list, change))`.", with_callback);
    vm.define_control(TOPIC, "filter(list, test)", "The items for which `test(item)` is true.", with_callback);
    vm.define_control(TOPIC, "reduce(list, combine, start?)",
        "Folds each item in with `combine(so-far, item)`, beginning with `start`, or else with the first item.",
        with_callback);
    vm.define_control(TOPIC, "any(list, test?)", "Whether some item is true, or passes `test(item)`.", with_any_callback);
    vm.define_control(TOPIC, "all(list, test?)", "Whether every item is true, or passes `test(item)`.", with_any_callback);
    vm.define_control(TOPIC, "first-where(list, test)", "The first item that passes `test(item)`, or `nil`.", with_callback);
    vm.define_control(TOPIC, "index-where(list, test)", "The position of the first item that passes, or `nil`.", with_callback);
    vm.define_control(TOPIC, "count-where(list, test)", "How many items pass `test(item)`.", with_callback);
    vm.define_control(TOPIC, "sort-by(list, key)",
        "The list in rising order of `key(item)`, which is called once for each. Equal items keep their order.", with_callback);
    vm.define_control(TOPIC, "min-by(list, key)", "The first item with the least `key(item)`, or `nil`.", with_callback);
    vm.define_control(TOPIC, "max-by(list, key)", "The first item with the greatest `key(item)`, or `nil`.", with_callback);
    vm.define_control(TOPIC, "group-by(list, key)", "A map from each `key(item)` to the list of its items.", with_callback);

    vm.define_control("Values", "apply(function, args)", "Calls the function with the list's items for arguments.", apply);
}

fn with_callback(call: &mut Call<'_>, _: &mut dyn Host) -> Result<Flow> {
    call.list(0)?;
    check_callback(call, 1, if call.name() == "reduce" { 2 } else { 1 })?;
    Ok(call.hand_over())
}

fn with_any_callback(call: &mut Call<'_>, host: &mut dyn Host) -> Result<Flow> {
    if call.has(1) { with_callback(call, host) } else { call.list(0).map(|_| call.hand_over()) }
}

/// The argument must be a function that takes `params` arguments.
pub(super) fn check_callback(call: &Call<'_>, at: usize, params: u8) -> Result<()> {
    if call.function(at)?.as_function().is_some_and(|code| call.vm.proto(code).params != params) {
        return Err(call
            .refuse(at, if params == 1 { "a function of 1 argument" } else { "a function of 2 arguments" }));
    }
    Ok(())
}

fn range(call: &mut Call<'_>) -> Result<Value> {
    let (from, to) = (call.number(0)?, call.number(1)?);
    let step = call.optional(2, Call::number)?.unwrap_or(1.0);
    if step == 0.0 || !step.is_finite() {
        return Err(call.refuse(2, "a finite number other than 0"));
    }
    let count = ((to - from) / step).ceil() as usize;
    call.afford_items(count, 1)?;
    // The division may round up, and count the end itself.
    let numbers = (0..count).map(|at| from + at as f64 * step);
    Ok(numbers.filter(|&number| number != to && (number < to) == (step > 0.0)).collect())
}

fn search_sorted(call: &mut Call<'_>) -> Result<Value> {
    let (items, mut walk, mut failed) = (call.list(0)?, Walk::default(), false);
    let at = items.partition_point(|item| {
        let order = walk.order(item, call.arg(1));
        failed |= order.is_err();
        order.is_ok_and(|order| order.is_some_and(std::cmp::Ordering::is_lt))
    });
    call.vm.charge(4 * walk.steps);
    if failed { Err(call.refuse(1, "a value that `<` can compare with the items")) } else { Ok(at.into()) }
}

/// Vectors are added in Goal: many long ones can share their memory.
fn total(call: &mut Call<'_>, divisor: usize) -> Result<Flow> {
    let items = call.list(0)?;
    call.vm.charge(items.len());
    if let Some(sum) = items.iter().try_fold(0.0, |sum, item| Some(sum + item.as_number()?)) {
        return Ok(Flow::Return((sum / divisor as f64).into()));
    }
    let len = |item: &Value| item.as_list().map(<[Value]>::len);
    if items.iter().all(|item| len(item).is_some() && len(item) == len(&items[0])) {
        return Ok(call.hand_over());
    }
    Err(call.refuse(0, "a list of numbers, or of vectors of one length"))
}

fn apply(call: &mut Call<'_>, _: &mut dyn Host) -> Result<Flow> {
    let (function, args) = (call.function(0)?, call.list(1)?);
    let is_goal = function.as_function().is_some();
    let most = if is_goal { MAX_ARGUMENTS } else { MAX_APPLIED };
    if args.len() > most {
        return Err(call.refuse(1, &format!("a list of at most {most} arguments")));
    }
    call.vm.charge(ALLOCATION + args.len());
    Ok(if is_goal { Flow::Call(function.clone(), args.to_vec()) } else { call.hand_over() })
}
