//! Strings. Positions and widths count characters, as `len` and `text[i]` do.

use std::iter;

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::Call;
use super::support::BYTES;
use crate::error::Result;
use crate::value::Value;
use crate::vm::Vm;

/// Fuel for each byte that is looked up in Unicode's tables.
const LOOKUP: usize = 8;

#[rustfmt::skip]
pub(super) fn install(vm: &mut Vm) {
    const TOPIC: &str = "Strings";
    vm.define(TOPIC, "upper(text)", "The text in capitals, by Unicode's rules: \"ß\" gives \"SS\".",
        |call| recase(call, char::to_uppercase, str::to_uppercase));
    vm.define(TOPIC, "lower(text)", "The text in small letters.",
        |call| recase(call, char::to_lowercase, str::to_lowercase));
    vm.define(TOPIC, "capitalize(text)", "The text with its first character as a capital.", |call| {
        let mut rest = call.text(0)?.chars();
        let mut out: String = rest.next().into_iter().flat_map(char::to_uppercase).collect();
        call.append(&mut out, rest.as_str())?;
        Ok(out.into())
    });

    vm.define(TOPIC, "trim(text, characters?)", "The text without white space, or any of those characters, at its ends.",
        |call| trim(call, |text, goes| text.trim_matches(goes)));
    vm.define(TOPIC, "trim-start(text, characters?)", "As `trim`, at the start only.",
        |call| trim(call, |text, goes| text.trim_start_matches(goes)));
    vm.define(TOPIC, "trim-end(text, characters?)", "As `trim`, at the end only.",
        |call| trim(call, |text, goes| text.trim_end_matches(goes)));
    vm.define(TOPIC, "strip-prefix(text, prefix)", "The text without that start, if it has it.", |call| {
        let text = call.scanned(0)?;
        Ok(text.strip_prefix(call.text(1)?).unwrap_or(text).into())
    });
    vm.define(TOPIC, "strip-suffix(text, suffix)", "The text without that end, if it has it.", |call| {
        let text = call.scanned(0)?;
        Ok(text.strip_suffix(call.text(1)?).unwrap_or(text).into())
    });
    vm.define(TOPIC, "starts-with(text, prefix)", "Whether the text starts so.",
        |call| Ok(call.text(0)?.starts_with(call.scanned(1)?).into()));
    vm.define(TOPIC, "ends-with(text, suffix)", "Whether the text ends so.",
        |call| Ok(call.text(0)?.ends_with(call.scanned(1)?).into()));
    vm.define(TOPIC, "pad-start(value, width, filler?)",
        "The value as text, with spaces or the one character `filler` before it to make up the width.",
        |call| pad(call, |text, padding| [padding, text].concat()));
    vm.define(TOPIC, "pad-end(value, width, filler?)", "As `pad-start`, with the padding after it.",
        |call| pad(call, |text, padding| [text, padding].concat()));

    vm.define(TOPIC, "split(text, separator?, most?)",
        "The parts between separators, cut at `most` of them at most. With no separator, the words; with \"\", the characters.",
        split);
    vm.define(TOPIC, "lines(text)", "The lines, without their ends.", |call| {
        let text = call.scanned(0)?;
        call.pieces(text.lines())
    });
    vm.define(TOPIC, "join(list, separator?)", "The items as `str` shows them, in one string, with the separator between them.",
        join);
    vm.define(TOPIC, "replace(text, old, replacement, most?)", "The text with each `old` replaced, or the first `most` of them.",
        replace);

    vm.define(TOPIC, "chars(text)", "The characters, each as a string.", |call| {
        let text = call.scanned(0)?;
        call.pieces(text.split_inclusive(|_| true))
    });
    vm.define(TOPIC, "graphemes(text)", "What a reader takes for the characters: a letter with its accents, a flag, a whole emoji.",
        |call| {
            let text = call.text(0)?;
            call.spend(LOOKUP * text.len())?;
            call.pieces(text.graphemes(true))
        });
    vm.define(TOPIC, "normalize-text(text, form?)",
        "The text in Unicode's form \"NFC\" (the default), \"NFD\", \"NFKC\" or \"NFKD\", so that what reads alike is equal.",
        normalize);
    vm.define(TOPIC, "code-point(text)", "The Unicode number of the first character, or `nil` for \"\".",
        |call| Ok(call.text(0)?.chars().next().map(|c| c as usize).into()));
    vm.define(TOPIC, "code-points(text)", "The Unicode number of each character.", |call| {
        let text = call.scanned(0)?;
        call.afford_items(text.chars().count(), 2)?;
        Ok(text.chars().map(|c| c as usize).collect())
    });
    vm.define(TOPIC, "from-code-point(code)", "The character of that Unicode number.", |call| {
        Ok(character(call.arg(0)).ok_or_else(|| call.refuse(0, "a character's Unicode number"))?.to_string().into())
    });
    vm.define(TOPIC, "from-code-points(codes)", "The string of those Unicode numbers.", |call| {
        let mut out = String::new();
        for code in call.list(0)? {
            let c = character(code).ok_or_else(|| call.refuse(0, "a list of characters' Unicode numbers"))?;
            call.append(&mut out, c.encode_utf8(&mut [0; 4]))?;
        }
        Ok(out.into())
    });
    vm.define(TOPIC, "to-bytes(text)", "The text in UTF-8, as numbers from 0 to 255.", |call| {
        let text = call.text(0)?;
        call.afford_items(text.len(), 1)?;
        Ok(text.bytes().map(usize::from).collect())
    });
    vm.define(TOPIC, "from-bytes(bytes)", "The string that those bytes spell in UTF-8.", |call| {
        let items = call.list(0)?;
        call.vm.charge(2 * items.len());
        let bytes: Option<Vec<_>> = items.iter().map(|item| u8::try_from(item.as_index()?).ok()).collect();
        let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
        text.map(Value::from).ok_or_else(|| call.refuse(0, "a list of the bytes of UTF-8 text"))
    });
}

fn character(code: &Value) -> Option<char> {
    char::from_u32(code.as_index()?.try_into().ok()?)
}

fn recase<I: Iterator<Item = char>>(
    call: &mut Call<'_>,
    one: fn(char) -> I,
    all: fn(&str) -> String,
) -> Result<Value> {
    let text = call.scanned(0)?;
    if !text.is_ascii() {
        call.spend(LOOKUP * text.len())?;
        call.afford_text(text.chars().flat_map(one).map(char::len_utf8).sum())?;
    }
    Ok(all(text).into())
}

fn trim(call: &mut Call<'_>, cut: for<'t> fn(&'t str, &dyn Fn(char) -> bool) -> &'t str) -> Result<Value> {
    let text = call.scanned(0)?;
    let kept = match call.optional(1, Call::text)? {
        None => cut(text, &char::is_whitespace),
        Some(characters) => {
            call.spend(LOOKUP * characters.len())?;
            let mut set = crate::OrderedSet::default();
            characters.chars().for_each(|c| _ = set.insert(c));
            cut(text, &|c| set.contains(&c))
        }
    };
    call.spend(2 * (text.len() - kept.len()))?;
    Ok(kept.into())
}

fn pad(call: &mut Call<'_>, place: fn(&str, &str) -> String) -> Result<Value> {
    let (width, filler) = (call.amount(1)?, call.optional(2, Call::text)?.unwrap_or(" "));
    if filler.chars().take(2).count() != 1 {
        return Err(call.refuse(2, "one character"));
    }
    let mut text = String::new();
    call.append_shown(&mut text, call.arg(0))?;
    let missing = width.saturating_sub(text.chars().count());
    call.afford_text(missing.saturating_mul(filler.len()).saturating_add(text.len()))?;
    Ok(place(&text, &filler.repeat(missing)).into())
}

fn split(call: &mut Call<'_>) -> Result<Value> {
    let (text, separator) = (call.scanned(0)?, call.optional(1, Call::text)?);
    let most = call.optional(2, Call::amount)?.unwrap_or(usize::MAX);
    call.spend(text.len() + separator.map_or(0, str::len))?;
    match separator {
        None => call.pieces(cuts(text.trim_start(), most, |rest| {
            rest.split_once(char::is_whitespace).map(|(word, rest)| (word, rest.trim_start()))
        })),
        Some("") => {
            call.pieces(cuts(text, most, |rest| rest.split_at_checked(rest.chars().next()?.len_utf8())))
        }
        Some(separator) => call.pieces(text.splitn(most.saturating_add(1), separator)),
    }
}

/// The heads that `cut` takes off, `most` at most, and then any rest.
fn cuts(
    mut rest: &str,
    mut most: usize,
    cut: fn(&str) -> Option<(&str, &str)>,
) -> impl Iterator<Item = &str> + Clone {
    iter::from_fn(move || {
        let whole = Some(rest).filter(|rest| !rest.is_empty())?;
        let (head, tail) = cut(whole).filter(|_| most > 0).unwrap_or((whole, ""));
        (rest, most) = (tail, most.saturating_sub(1));
        Some(head)
    })
}

fn join(call: &mut Call<'_>) -> Result<Value> {
    let (items, separator) = (call.list(0)?, call.optional(1, Call::text)?.unwrap_or_default());
    let mut out = String::new();
    for (at, item) in items.iter().enumerate() {
        call.append(&mut out, if at > 0 { separator } else { "" })?;
        call.append_shown(&mut out, item)?;
    }
    Ok(out.into())
}

fn replace(call: &mut Call<'_>) -> Result<Value> {
    let (text, old, replacement) = (call.text(0)?, call.text(1)?, call.text(2)?);
    if old.is_empty() {
        return Err(call.refuse(1, "a string of at least one character"));
    }
    let count = text.matches(old).take(call.optional(3, Call::amount)?.unwrap_or(usize::MAX)).count();
    call.spend(4 * (text.len() / BYTES + count) + old.len())?;
    call.afford_text(count.saturating_mul(replacement.len()).saturating_add(text.len() - count * old.len()))?;
    Ok(text.replacen(old, replacement, count).into())
}

fn normalize(call: &mut Call<'_>) -> Result<Value> {
    let text = call.text(0)?;
    let characters: &mut dyn Iterator<Item = char> = match call.optional(1, Call::text)? {
        None | Some("NFC") => &mut text.nfc(),
        Some("NFD") => &mut text.nfd(),
        Some("NFKC") => &mut text.nfkc(),
        Some("NFKD") => &mut text.nfkd(),
        Some(_) => return Err(call.refuse(1, "\"NFC\", \"NFD\", \"NFKC\" or \"NFKD\"")),
    };
    call.spend(LOOKUP * text.len())?;
    let mut out = String::new();
    for c in characters {
        call.append(&mut out, c.encode_utf8(&mut [0; 4]))?;
    }
    Ok(out.into())
}
