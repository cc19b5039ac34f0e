//! Low Goal as text: Goal source wherever a literal exists, and `<kind ...>` for what has only an identity.

use std::fmt::{self, Display, Formatter, Write};

use crate::{Datum, FrameId, Instruction, Reach};

impl Display for FrameId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "<frame {:016x}>", self.0)
    }
}

impl Display for Datum {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("nil"),
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Number(number) => write_number(*number, f),
            Self::Text(text) => write!(f, "\"{}\"", Escaped(text)),
            Self::List(items) => write!(f, "[{}]", Commas(items)),
            Self::Map(entries) if entries.is_empty() => f.write_str("[:]"),
            Self::Map(entries) => {
                for (at, (key, value)) in entries.iter().enumerate() {
                    write!(f, "{}{key}: {value}", if at == 0 { "[" } else { ", " })?;
                }
                f.write_char(']')
            }
            Self::Frame(frame) => write!(f, "{frame}"),
            Self::Class(kingdom, name) => write!(f, "<class {} of {:016x}>", Escaped(name), kingdom.0),
            Self::Function(code, captures) => {
                write!(f, "<fn {} of {:016x}", code.index, code.unit.0)?;
                if !captures.is_empty() {
                    write!(f, " with {}", Commas(captures))?;
                }
                f.write_char('>')
            }
            // A kingdom's own name may shadow the bare one.
            Self::Builtin(name) => write!(f, "prelude.{}", Escaped(name)),
        }
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (mark, target, name, args) = match self {
            Self::Send { reach: Reach::Broadcast, target, method, args } => (".", target, method, args),
            Self::Send { reach: Reach::Local, target, method, args } => ("@", target, method, args),
            // No statement looks for a handler among a frame's parents.
            Self::Event { target, name, args } => ("<event>", target, name, args),
        };
        write!(f, "{mark} {target} <- {}({})", Escaped(name), Commas(args))
    }
}

/// The shortest form that reads back. What has no literal is written as the division that gives it.
fn write_number(number: f64, f: &mut Formatter<'_>) -> fmt::Result {
    match number.abs() {
        size if size.is_nan() => f.write_str("0 / 0"),
        f64::INFINITY => write!(f, "{} / 0", number.signum()),
        size if size == 0.0 || (1e-7..1e21).contains(&size) => write!(f, "{number}"),
        _ => write!(f, "{number:e}"),
    }
}

struct Commas<'a>(&'a [Datum]);

impl Display for Commas<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut items = self.0.iter().enumerate();
        items.try_for_each(|(at, item)| write!(f, "{}{item}", if at == 0 { "" } else { ", " }))
    }
}

/// The inside of a string. Names go through it too, since a peer may send any text as one.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // A literal's accents are composed as it is read.
        let would_change = !unicode_normalization::is_nfc(self.0);
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | '{' => write!(f, "\\{c}"),
            '\n' | '\t' | '\r' => write!(f, "{}", c.escape_default()),
            _ if c.is_control() || would_change && !c.is_ascii() => write!(f, "{}", c.escape_unicode()),
            _ => f.write_char(c),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CodeRef, KingdomId, UnitId};

    #[test]
    fn values_are_written_as_in_goal() {
        let code = CodeRef { unit: UnitId(7), index: 2 };
        let entries = vec![(Datum::Bool(true), Datum::Nil), (Datum::List(vec![]), Datum::Map(vec![]))];
        for (datum, text) in [
            (Datum::vector([1.0, -0.0, 1e21]), "[1, -0, 1e21]"),
            (Datum::vector([f64::NAN, f64::INFINITY, f64::NEG_INFINITY]), "[0 / 0, 1 / 0, -1 / 0]"),
            (Datum::Text("é \"{a}\"\n\x1b".into()), r#""é \"\{a}\"\n\u{1b}""#),
            (Datum::Map(entries), "[true: nil, []: [:]]"),
            (Datum::Class(KingdomId(3), "Sheep\x07".into()), r"<class Sheep\u{7} of 0000000000000003>"),
            (Datum::Function(code, vec![]), "<fn 2 of 0000000000000007>"),
            (
                Datum::Function(code, vec![Datum::Builtin("sin".into()), Datum::Nil]),
                "<fn 2 of 0000000000000007 with prelude.sin, nil>",
            ),
        ] {
            assert_eq!(datum.to_string(), text);
        }
    }

    #[test]
    fn instructions_are_written_as_sends() {
        let (target, args) = (FrameId(0xab), vec![Datum::vector([1.0; 3]), Datum::Nil]);
        let send = |reach| Instruction::Send { reach, target, method: "walk".into(), args: args.clone() };
        assert_eq!(send(Reach::Broadcast).to_string(), ". <frame 00000000000000ab> <- walk([1, 1, 1], nil)");
        assert_eq!(send(Reach::Local).to_string(), "@ <frame 00000000000000ab> <- walk([1, 1, 1], nil)");
        let click = Instruction::Event { target, name: "click".into(), args: vec![] };
        assert_eq!(click.to_string(), "<event> <frame 00000000000000ab> <- click()");
    }
}
