//! Regular expressions, as scripts see them.

use regex_automata::util::captures::Captures;

use super::lists::check_callback;
use super::pattern::Search;
use super::sequences::{offset, position};
use super::support::{ALLOCATION, BYTES};
use super::{Call, Flow};
use crate::error::Result;
use crate::value::{Items, Map, Value};
use crate::vm::Vm;

#[rustfmt::skip]
pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Regular expressions";
    vm.define(TOPIC, "regex-test(text, pattern)",
        "Whether the pattern matches somewhere. Patterns are those of Rust's `regex`: Unicode classes, `(?i)`, named groups, \
         no back-references or look-around. In a string, write `\\\\d` for `\\d` and `\\{2}` for `{2}`.",
        |call| Ok(Search::new(call)?.next(call)?.is_some().into()));
    vm.define(TOPIC, "regex-find(text, pattern, from?)",
        "The first match at or after `from`, or `nil`. A match is a map of its \"text\", \"start\" and \"end\", the list of its \
         \"groups\" with the whole at 0, and the map of its \"named\" groups.",
        |call| {
            let (mut search, from) = (Search::new(call)?, call.optional(2, Call::whole)?.unwrap_or(0));
            search.skip_to(offset(call, from));
            let found = search.next(call)?;
            Ok(found.map(|found| describe(call, &mut search, &found)).transpose()?.into())
        });
    vm.define(TOPIC, "regex-find-all(text, pattern)", "Every match, without overlaps.", |call| {
        let (mut search, mut all) = (Search::new(call)?, Items::new());
        while let Some(found) = search.next(call)? {
            all.push(describe(call, &mut search, &found)?);
        }
        Ok(all.into())
    });
    vm.define(TOPIC, "regex-split(text, pattern)", "The parts between the matches.", |call| {
        let (mut search, mut parts, mut from) = (Search::new(call)?, Vec::new(), 0);
        while let Some(found) = search.next(call)?.and_then(|found| found.get_match()) {
            parts.push(&search.text[from..found.start()]);
            from = found.end();
        }
        parts.push(&search.text[from..]);
        call.vm.charge(search.text.len() / BYTES);
        call.pieces(parts.iter().copied())
    });
    vm.define_control(TOPIC, "regex-replace(text, pattern, replacement)",
        "The text with each match replaced: by a string, in which `$0` to `$9` are its groups and `$$` is `$`, \
         or by what `replacement(match)` gives.",
        |call, _| replace(call));
    vm.define(TOPIC, "regex-escape(text)", "The pattern that matches just this text.", |call| {
        let text = call.text(0)?;
        call.vm.charge(2 * text.len());
        call.afford_text(text.len() + text.matches(regex_syntax::is_meta_character).count())?;
        Ok(regex_syntax::escape(text).into())
    });
}

fn describe(call: &mut Call<'_>, search: &mut Search<'_>, found: &Captures) -> Result<Value> {
    let text = search.text;
    let (mut groups, mut named) = (Items::new(), Map::default());
    search.spend(call, 16 * ALLOCATION)?;
    for (span, name) in found.iter().zip(found.group_info().all_names().map(|(_, _, name)| name)) {
        search.spend(call, 2 * ALLOCATION + span.map_or(0, |span| span.len()) + name.map_or(0, str::len))?;
        let group = Value::from(span.map(|span| &text[span]));
        if let Some(name) = name {
            named.insert(&name.into(), group.clone())?;
        }
        groups.push(group);
    }
    let whole = found.get_match().map_or(0..0, |it| it.range());
    Ok(Value::from(Map::from([
        ("text", groups.first().cloned().into()),
        ("start", position(call, whole.start).into()),
        ("end", position(call, whole.end).into()),
        ("groups", groups.into()),
        ("named", named.into()),
    ])))
}

fn replace(call: &mut Call<'_>) -> Result<Flow> {
    let mut search = Search::new(call)?;
    let Some(replacement) = call.arg(2).as_text() else {
        call.function(2).map_err(|_| call.refuse(2, "a string or a function"))?;
        return check_callback(call, 2, 1).map(|()| call.hand_over());
    };
    let (text, mut out, mut from) = (search.text, String::new(), 0);
    while let Some(found) = search.next(call)? {
        let whole = found.get_match().map_or(from..from, |it| it.range());
        search.spend(call, replacement.len())?;
        call.append(&mut out, &text[from..whole.start])?;
        expand(call, replacement, text, &found, &mut out)?;
        from = whole.end;
    }
    call.append(&mut out, &text[from..])?;
    Ok(Flow::Return(out.into()))
}

fn expand(call: &mut Call<'_>, mut rest: &str, text: &str, found: &Captures, out: &mut String) -> Result<()> {
    while let Some((plain, after)) = rest.split_once('$') {
        let group = after.chars().next().and_then(|c| c.to_digit(10)).map(|digit| digit as usize);
        let piece = match group {
            Some(group) if group < found.group_len() => found.get_group(group).map_or("", |span| &text[span]),
            None if after.starts_with('$') => "$",
            _ => return Err(call.refuse(2, "a group's number or another `$` after each `$`")),
        };
        call.append(out, plain)?;
        call.append(out, piece)?;
        rest = &after[1..];
    }
    call.append(out, rest)
}
