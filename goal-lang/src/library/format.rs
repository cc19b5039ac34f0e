//! `format`. Its fields start with `%`, since braces in a string are the language's own.

use super::Call;
use super::limits::MAX_FIELD;
use super::numbers::digits;
use super::support::ALLOCATION;
use crate::error::{Error, Result};
use crate::value::Value;
use crate::vm::Vm;

const FLAGS: &str = "-+ 0,";

pub(super) fn install(vm: &mut Vm) {
    vm.define(
        "Strings",
        "format(template, ...)",
        "The template with a value in each field, as in `format(\"%-8s%6.2f\", name, x)`. A field is `%`, flags, \
         a width, `.` and decimals, and a letter: `s` any value, `q` quoted, `d` rounded, `f` fixed, `e` exponent, \
         `x` `X` `o` `b` other bases. Flags: `-` to the left, `0` zeros, `+` or a space for a sign, `,` thousands. \
         A number's field also takes a vector. `%%` is a percent sign.",
        format,
    );
}

struct Field<'a> {
    flags: &'a str,
    width: usize,
    decimals: Option<usize>,
    letter: char,
}

fn format(call: &mut Call<'_>) -> Result<Value> {
    let (mut rest, mut out, mut fields) = (call.scanned(0)?, String::new(), 0);
    while let Some((plain, after)) = rest.split_once('%') {
        call.append(&mut out, plain)?;
        if let Some(after) = after.strip_prefix('%') {
            call.append(&mut out, "%")?;
            rest = after;
            continue;
        }
        rest = after;
        let field = Field::read(&mut rest).ok_or_else(|| bad_field(after))?;
        fields += 1;
        if fields < call.args().len() {
            field.write(call, fields, &mut out)?;
        }
        call.vm.charge(ALLOCATION);
    }
    let values = call.args().len() - 1;
    if fields != values {
        let count = |count, what| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
        let (fields, values) = (count(fields, "field"), count(values, "value"));
        return Err(Error::new(format!("`format` has {fields} in `template`, and {values}")));
    }
    call.append(&mut out, rest)?;
    Ok(out.into())
}

fn bad_field(text: &str) -> Error {
    let field: String =
        text.split_inclusive(char::is_alphabetic).take(1).flat_map(str::chars).take(16).collect();
    Error::new(format!("`format` cannot read the field `%{field}` in `template`")).with_hint(format!(
        "a field is like `%s`, `%5d` or `%.2f`, with numbers up to {MAX_FIELD}; `%%` is a percent sign"
    ))
}

fn take<'a>(text: &mut &'a str, most: usize, belongs: impl Fn(u8) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.bytes().take(most).take_while(|&byte| belongs(byte)).count());
    *text = rest;
    taken
}

fn take_number(text: &mut &str) -> Option<usize> {
    match take(text, usize::MAX, |byte| byte.is_ascii_digit()) {
        "" => Some(0),
        digits => digits.parse().ok().filter(|&number| number <= MAX_FIELD),
    }
}

impl<'a> Field<'a> {
    /// Takes what follows a `%` off the text.
    fn read(text: &mut &'a str) -> Option<Self> {
        let flags = take(text, FLAGS.len(), |byte| FLAGS.as_bytes().contains(&byte));
        let width = take_number(text)?;
        let decimals =
            if take(text, 1, |byte| byte == b'.').is_empty() { None } else { Some(take_number(text)?) };
        let letter = take(text, 1, |byte| b"sqdfexXob".contains(&byte)).chars().next()?;
        Some(Self { flags, width, decimals, letter })
    }

    fn write(&self, call: &mut Call<'_>, at: usize, out: &mut String) -> Result<()> {
        let value = call.arg(at);
        if matches!(self.letter, 's' | 'q') {
            let text = self.show(call, value)?;
            return call.append(out, &self.pad(&text));
        }
        let (open, parts, close) =
            value.as_list().map_or(("", std::slice::from_ref(value), ""), |parts| ("[", parts, "]"));
        call.append(out, open)?;
        for (index, part) in parts.iter().enumerate() {
            let wanted = if "dfe".contains(self.letter) { "a number" } else { "a whole number up to 2^53" };
            let text =
                part.as_number().and_then(|it| self.spell(it)).ok_or_else(|| call.refuse(at, wanted))?;
            call.vm.charge(4 * ALLOCATION + 4 * text.len());
            call.append(out, if index > 0 { ", " } else { "" })?;
            call.append(out, &text)?;
        }
        call.append(out, close)
    }

    /// Decimals are the most characters to show, and no more than those are worked out.
    fn show(&self, call: &mut Call<'_>, value: &Value) -> Result<String> {
        let mut text = String::new();
        match (self.decimals, value.as_text()) {
            (Some(most), Some(whole)) if self.letter == 's' => text.extend(whole.chars().take(most)),
            (Some(most), _) => text.extend(call.vm.excerpt(value, 4 * most + 4).chars().take(most)),
            (None, Some(_)) if self.letter == 'q' => text = call.vm.excerpt(value, crate::limits::MAX_TEXT),
            (None, _) => return call.append_shown(&mut text, value).map(|()| text),
        }
        call.vm.charge(4 * text.len());
        Ok(text)
    }

    fn spell(&self, number: f64) -> Option<String> {
        let (size, decimals) = (number.abs(), self.decimals.unwrap_or(6));
        let mut text = match self.letter {
            'x' => digits(size, 16)?,
            'X' => digits(size, 16)?.to_uppercase(),
            'o' => digits(size, 8)?,
            'b' => digits(size, 2)?,
            _ if number.is_nan() => "nan".into(),
            'd' => format!("{:.0}", size.round()),
            'e' => format!("{size:.decimals$e}"),
            _ => format!("{size:.decimals$}"),
        };
        let is_zero = text.bytes().all(|byte| b"0.".contains(&byte));
        let sign = match () {
            () if number < 0.0 && !is_zero => "-",
            () => ["+", " "].into_iter().find(|flag| self.flags.contains(flag)).unwrap_or_default(),
        };
        if self.flags.contains(',') && "df".contains(self.letter) {
            let whole = text.bytes().take_while(u8::is_ascii_digit).count();
            (0..whole).rev().skip(2).step_by(3).filter(|&at| at > 0).for_each(|at| text.insert(at, ','));
        }
        let has_zeros = self.flags.contains('0') && !self.flags.contains('-') && number.is_finite();
        let width = if has_zeros { self.width.saturating_sub(sign.len()) } else { 0 };
        Some(self.pad(&format!("{sign}{text:0>width$}")))
    }

    fn pad(&self, text: &str) -> String {
        let spaces = " ".repeat(self.width - text.chars().take(self.width).count());
        if self.flags.contains('-') { [text, &spaces] } else { [&spaces, text] }.concat()
    }
}
