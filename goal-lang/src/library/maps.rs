//! Maps. Those that make one are checked here and run in `lists.goal`, since keys can be long to compare.

use super::Call;
use super::lists::check_callback;
use super::support::{ALLOCATION, BYTES};
use crate::error::Result;
use crate::value::{Value, View};
use crate::vm::Vm;

#[rustfmt::skip]
pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Maps";
    vm.define(TOPIC, "keys(map)", "The keys, in the order added.", |call| each(call, 2, |key, _| key.clone()));
    vm.define(TOPIC, "values(map)", "The values, in the order of their keys.", |call| each(call, 2, |_, value| value.clone()));
    vm.define(TOPIC, "entries(map)", "The pairs `[key, value]`.",
        |call| each(call, ALLOCATION, |key, value| Value::from_iter([key.clone(), value.clone()])));
    vm.define_control(TOPIC, "from-entries(pairs)", "The map of a list of `[key, value]`. Of equal keys, the last counts.", |call, _| {
        let pairs = call.list(0)?;
        call.vm.charge(pairs.len());
        match pairs.iter().all(|pair| matches!(pair.as_list(), Some([_, _]))) {
            true => Ok(call.hand_over()),
            false => Err(call.refuse(0, "a list of `[key, value]`")),
        }
    });
    vm.define(TOPIC, "has(map, key)", "Whether the map has the key, even with `nil` for its value.",
        |call| Ok(entry(call)?.is_some().into()));
    vm.define(TOPIC, "get(map, key, default?)", "The key's value, or the default if the map lacks the key.",
        |call| Ok(entry(call)?.unwrap_or(call.arg(2)).clone()));
    vm.define_control(TOPIC, "merge(a, b)", "The entries of both maps. Where both have a key, `b` gives its value.",
        |call, _| call.map(0).and(call.map(1)).map(|_| call.hand_over()));
    vm.define_control(TOPIC, "pick(map, keys)", "The entries for those of the list's keys that the map has.",
        |call, _| call.map(0).and(call.list(1)).map(|_| call.hand_over()));
    vm.define_control(TOPIC, "omit(map, keys)", "The map without the list's keys.",
        |call, _| call.map(0).and(call.list(1)).map(|_| call.hand_over()));
    vm.define_control(TOPIC, "map-values(map, change)", "The map with `change(value)` for each value.",
        |call, _| call.map(0).and(check_callback(call, 1, 1)).map(|()| call.hand_over()));
    vm.define_control(TOPIC, "filter-entries(map, test)", "The entries for which `test(key, value)` is true.",
        |call, _| call.map(0).and(check_callback(call, 1, 2)).map(|()| call.hand_over()));
}

fn each(call: &mut Call<'_>, fuel: usize, item: fn(&Value, &Value) -> Value) -> Result<Value> {
    let map = call.map(0)?;
    call.afford_items(map.len(), fuel)?;
    Ok(map.iter().map(|(key, value)| item(key, value)).collect())
}

fn entry<'a>(call: &mut Call<'a>) -> Result<Option<&'a Value>> {
    call.vm.charge(match call.arg(1).view() {
        View::Text(text) => text.len() / BYTES,
        View::List(items) => 4 * items.len(),
        _ => 0,
    });
    Ok(call.map(0)?.get(call.arg(1)))
}
