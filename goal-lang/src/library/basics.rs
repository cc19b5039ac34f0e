//! What works on any value.

use std::cmp::Ordering;

use super::{Call, Flow};
use crate::error::{Error, Result};
use crate::names::Space;
use crate::value::{Text, Value, View, Walk};
use crate::vm::Vm;

/// The longest list that is sorted in one go. A longer one is merged in Goal, where it can be preempted.
const SORTED_AT_ONCE: usize = 4_096;

pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Values";
    vm.define(
        TOPIC,
        "type-of(value)",
        "The name of the value's type, such as \"number\" or \"frame\".",
        |call| Ok(call.arg(0).type_name().into()),
    );
    vm.define(TOPIC, "len(value)", "The items of a list or map, or the characters of a string.", |call| {
        Ok(Value::from(match call.arg(0).view() {
            View::List(items) => items.len(),
            View::Map(map) => map.len(),
            View::Text(_) => call.vm.measure(call.arg(0), Text::count),
            _ => return Err(call.refuse(0, "a list, a map or a string")),
        }))
    });
    vm.define(TOPIC, "str(value)", "The value as `print` shows it.", |call| {
        let mut text = String::new();
        let shown = call.vm.show(call.arg(0), &mut text);
        call.vm.charge(16 + text.len());
        shown.map(|()| text.into())
    });
    vm.define(
        TOPIC,
        "number(text)",
        "The number that the text spells, or `nil`. A number gives itself.",
        |call| {
            if call.arg(0).as_number().is_some() {
                return Ok(call.arg(0).clone());
            }
            let text = call.text(0)?.trim();
            call.vm.charge(16 + text.len());
            let hex = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
            let spelled =
                matches!(text, "inf" | "-inf" | "nan") || text.contains(|c: char| c.is_ascii_digit());
            Ok(hex.map(|number| number as f64).or_else(|| text.parse().ok().filter(|_| spelled)).into())
        },
    );
    vm.define(TOPIC, "assert(condition, message?)", "An error, unless the condition is true.", |call| {
        match call.arg(0).is_true() {
            true => Ok(call.arg(0).clone()),
            false if call.has(1) => Err(failure(call, 1)),
            false => Err(Error::new("assertion failed")),
        }
    });
    vm.define(
        TOPIC,
        "error(message, hint?)",
        "Raises an error like the machine's own: a `catch` gets a map.",
        |call| {
            let mut error = failure(call, 0);
            error.0.is_deliberate = true;
            Err(if call.has(1) { error.with_hint(call.text(1)?) } else { error })
        },
    );
    vm.define_control(
        "Lists",
        "sort(list, less?)",
        "The list in rising order, or in that of `less(a, b)`. Equal items keep their order.",
        |call, _| sort(call),
    );
}

fn failure(call: &Call<'_>, at: usize) -> Error {
    const LONGEST: usize = 2_000;
    Error::new(match call.arg(at).as_text() {
        Some(text) => text[..text.floor_char_boundary(LONGEST)].into(),
        None => call.vm.excerpt(call.arg(at), LONGEST),
    })
}

fn sort(call: &mut Call<'_>) -> Result<Flow> {
    let items = call.list(0)?;
    if call.has(1) && call.arg(1).type_name() != "function" {
        return Err(call.refuse(1, "a function"));
    }
    let numbers = || items.iter().all(|item| item.as_number().is_some_and(|number| !number.is_nan()));
    let words = || items.iter().all(|item| item.as_text().is_some_and(|text| text.len() < 256));
    if call.has(1) || items.len() > SORTED_AT_ONCE || !numbers() && !words() {
        let merge = call.vm.lookup(Space::LIBRARY, "_merge-sort").cloned().unwrap_or_default();
        return Ok(Flow::Call(merge, vec![call.arg(0).clone(), call.arg(1).clone(), SORTED_AT_ONCE.into()]));
    }
    call.vm.charge(items.len() * 40);
    let mut items = items.to_vec();
    items.sort_by(|a, b| {
        let by_number = a.float().partial_cmp(&b.float());
        by_number.or_else(|| Walk::default().order(a, b).ok()?).unwrap_or(Ordering::Equal)
    });
    Ok(Flow::Return(items.into_iter().collect()))
}
