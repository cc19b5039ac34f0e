//! What works alike on a list's items and on a string's characters.

use super::Call;
use super::support::BYTES;
use crate::error::{Error, Result};
use crate::value::{Value, View, Walk};
use crate::vm::Vm;

#[rustfmt::skip]
pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Lists and strings";
    vm.define(TOPIC, "slice(sequence, from, to?)",
        "The part from one position up to another, or to the end. A negative one counts from the end; one out of range stops there.",
        slice);
    vm.define(TOPIC, "first(sequence)", "The first item or character, or `nil`.", |call| Ok(match sequence(call)? {
        Sequence::List(items) => items.first().cloned().into(),
        Sequence::Text(text) => text.chars().next().map(String::from).into(),
    }));
    vm.define(TOPIC, "last(sequence)", "The last item or character, or `nil`.", |call| Ok(match sequence(call)? {
        Sequence::List(items) => items.last().cloned().into(),
        Sequence::Text(text) => text.chars().next_back().map(String::from).into(),
    }));
    vm.define(TOPIC, "reverse(sequence)", "The items or characters, last first.", |call| match sequence(call)? {
        Sequence::List(items) => call.afford_items(items.len(), 1).map(|()| items.iter().rev().cloned().collect()),
        Sequence::Text(text) => {
            call.vm.charge(text.len());
            Ok(text.chars().rev().collect::<String>().into())
        }
    });
    vm.define(TOPIC, "repeat(sequence, times)", "The list or string joined to itself that many times.", repeat);
    vm.define(TOPIC, "contains(sequence, part)", "Whether a list has that item, or a string that text.",
        |call| Ok(search(call, 0)?.is_some().into()));
    vm.define(TOPIC, "index-of(sequence, part, from?)",
        "The first position of an item in a list or of text in a string, at or after `from`; or `nil`.", |call| {
        let from = call.optional(2, Call::whole)?.unwrap_or(0);
        Ok(search(call, from)?.into())
    });
    vm.define(TOPIC, "last-index-of(sequence, part)", "The last position of the item or text, or `nil`.", |call| {
        Ok(match sequence(call)? {
            Sequence::List(items) => next_same(call, &mut Walk::default(), &mut items.iter().enumerate().rev())?,
            Sequence::Text(text) => text.rfind(needle(call, text)?).map(|at| position(call, at)),
        }.into())
    });
    vm.define(TOPIC, "count-of(sequence, part)", "How often the item or text occurs, without overlaps.", count);
}

enum Sequence<'a> {
    List(&'a [Value]),
    Text(&'a str),
}

fn sequence<'a>(call: &Call<'a>) -> Result<Sequence<'a>> {
    match call.arg(0).view() {
        View::List(items) => Ok(Sequence::List(items)),
        View::Text(text) => Ok(Sequence::Text(text)),
        View::Map(_) => Err(call
            .refuse(0, "a list or a string")
            .with_hint("`keys` and `values` give a map's lists, and `has` tests for a key")),
        _ => Err(call.refuse(0, "a list or a string")),
    }
}

/// From 0 to `len`.
fn resolve(position: i64, len: usize) -> usize {
    let distance = usize::try_from(position.unsigned_abs()).unwrap_or(usize::MAX).min(len);
    if position < 0 { len - distance } else { distance }
}

/// The byte of a position in the first argument, a string.
pub(super) fn offset(call: &mut Call<'_>, position: i64) -> usize {
    call.vm.measure(call.arg(0), |text, read| text.byte_of(resolve(position, text.count(read)), read))
}

/// The position of a byte in the first argument, a string.
pub(super) fn position(call: &mut Call<'_>, byte: usize) -> usize {
    call.vm.measure(call.arg(0), |text, read| text.character_of(byte, read))
}

fn slice(call: &mut Call<'_>) -> Result<Value> {
    let (whole, from) = (sequence(call)?, call.whole(1)?);
    let to = call.optional(2, Call::whole)?.unwrap_or(i64::MAX);
    match whole {
        Sequence::List(items) => {
            let part = items.get(resolve(from, items.len())..resolve(to, items.len())).unwrap_or_default();
            call.afford_items(part.len(), 1)?;
            Ok(part.iter().cloned().collect())
        }
        Sequence::Text(text) => {
            let part = text.get(offset(call, from)..offset(call, to)).unwrap_or_default();
            call.afford_text(part.len())?;
            Ok(part.into())
        }
    }
}

fn repeat(call: &mut Call<'_>) -> Result<Value> {
    let (whole, times) = (sequence(call)?, call.amount(1)?);
    match whole {
        Sequence::List(items) => {
            let count = items.len().saturating_mul(times);
            call.afford_items(count, 1)?;
            Ok(items.iter().cycle().take(count).cloned().collect())
        }
        Sequence::Text(text) => {
            call.afford_text(text.len().saturating_mul(times))?;
            Ok(text.repeat(times).into())
        }
    }
}

/// The text to look for, with a search of all of `text` paid for.
fn needle<'a>(call: &mut Call<'a>, text: &str) -> Result<&'a str> {
    let part = call.text(1)?;
    call.vm.charge(2 * text.len() / BYTES + part.len());
    Ok(part)
}

/// One `walk` serves a whole call, so that its limit is the call's.
fn next_same<'a>(
    call: &mut Call<'_>,
    walk: &mut Walk,
    items: &mut impl Iterator<Item = (usize, &'a Value)>,
) -> Result<Option<usize>> {
    for (at, item) in items {
        let before = walk.steps;
        let same = walk.same(item, call.arg(1));
        call.vm.charge(1 + walk.steps - before);
        if same.map_err(|limit| Error::new(format!("`{}`: `part` is {}", call.name(), limit.message())))? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

fn search(call: &mut Call<'_>, from: i64) -> Result<Option<usize>> {
    match sequence(call)? {
        Sequence::List(items) => next_same(
            call,
            &mut Walk::default(),
            &mut items.iter().enumerate().skip(resolve(from, items.len())),
        ),
        Sequence::Text(text) => {
            let start = offset(call, from);
            let found = text[start..].find(call.text(1)?).map(|at| start + at);
            needle(call, &text[start..found.unwrap_or(text.len())])?;
            Ok(found.map(|at| position(call, at)))
        }
    }
}

fn count(call: &mut Call<'_>) -> Result<Value> {
    let mut count = 0;
    match sequence(call)? {
        Sequence::List(items) => {
            let (mut walk, mut items) = (Walk::default(), items.iter().enumerate());
            while next_same(call, &mut walk, &mut items)?.is_some() {
                count += 1;
            }
        }
        Sequence::Text(text) => count = text.matches(needle(call, text)?).count(),
    }
    call.vm.charge(count);
    Ok(count.into())
}
