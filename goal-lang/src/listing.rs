//! Compiled code for people to read: as bytecode, and as the text that it came from.

use std::fmt::Write;

use goal_syntax::ast::Span;

use crate::code::{Op, Proto, Root, Site};
use crate::error::Place;
use crate::names::Space;
use crate::value::{Class, Code, Symbol};
use crate::vm::Vm;

/// Bytes of a constant that are shown.
const CONSTANT_SHOWN: usize = 60;

impl Vm {
    /// A heading for each of `codes`, then its instructions: position, line, name and operands.
    pub fn listing(&self, codes: &[Code]) -> String {
        let mut text = String::new();
        for &code in codes {
            let proto = self.proto(code);
            let _ = writeln!(text, "{}: {} registers", self.title(code), proto.registers);
            for (at, (op, site)) in proto.ops.iter().zip(&proto.sites).enumerate() {
                let (line, name) = (proto.place(site.span).line(), <&str>::from(op));
                let row = format!("{at:>5}  line {line:<4} {name:<16}{}", self.operands(proto, at, op, site));
                let _ = writeln!(text, "{}", row.trim_end());
            }
        }
        text
    }

    /// "Kite method gust at kite.goal:4".
    pub fn title(&self, code: Code) -> String {
        let name = self.declaration(code).unwrap_or_else(|| self.proto(code).name.clone());
        format!("{name} at {}", self.extent(code))
    }

    /// From the first to the last of the source that has given it an instruction.
    fn extent(&self, code: Code) -> Place {
        let proto = self.proto(code);
        let spans = proto.sites.iter().map(|site| site.span).filter(|span| span.start < span.end);
        let whole = spans.reduce(|a, b| Span { start: a.start.min(b.start), end: a.end.max(b.end) });
        proto.place(whole.unwrap_or_default())
    }

    /// A function as an expression: its name if it is declared, and else its text, without what it captures.
    pub fn function_text(&self, code: Code) -> String {
        let (proto, body) = (self.proto(code), self.extent(code));
        let before = &proto.source.text[..body.span.start as usize];
        match before.rfind('(').filter(|_| body.text().starts_with('{')) {
            Some(open) => format!("fn{}{}", &before[open..], body.text()),
            None => proto.short_name().into(),
        }
    }

    /// The text of the `init` that a class declares or inherits, unless that is the library's.
    pub fn init_text(&self, class: Class) -> Option<String> {
        let init = self.layout(class).init.filter(|&code| self.code_space(code) != Space::LIBRARY)?;
        Some(self.extent(init).text().into())
    }

    /// The methods, handlers, daemons and behaviours that a class has, the library's left out.
    pub fn codes_of(&self, class: Class) -> Vec<Code> {
        let layout = self.layout(class);
        let methods = layout.methods.values().map(|method| method.code);
        let handlers = layout.handlers.values().flatten().map(|on| on.code);
        let daemons = layout.slots.iter().flat_map(|slot| slot.daemons.iter().copied());
        let all = methods.chain(handlers).chain(daemons).chain(layout.behaviours.iter().map(|it| it.code));
        let mut codes: Vec<_> = all.filter(|&code| self.code_space(code) != Space::LIBRARY).collect();
        codes.sort_by_cached_key(|&code| self.extent(code).span.start);
        codes
    }

    fn operands(&self, proto: &Proto, at: usize, op: &Op, site: &Site) -> String {
        use Op::*;
        let (symbol, global) = (|name: Symbol| self.symbol_name(name), |it| self.global_name(it).1);
        let (to_place, name) = (|by: &i32| at as i64 + 1 + i64::from(*by), symbol(site.name));
        let jump = |when: &bool, by| format!("to {} if {when}", to_place(by));
        match op {
            Move { to, from: a } | Take { to, from: a } | Negate { to, a } => format!("r{to}, r{a}"),
            Len { to, a, .. } | Sqrt { to, a, .. } | Abs { to, a, .. } | Floor { to, a, .. } => {
                format!("r{to}, r{a}")
            }
            Const { to, value } => format!("r{to}, {}", self.excerpt(value, CONSTANT_SHOWN)),
            GetGlobal { to: a, global: it }
            | SetGlobal { from: a, global: it }
            | Define { from: a, global: it } => {
                format!("r{a}, {}", global(*it))
            }
            GetCapture { to, index } => format!("r{to}, capture {index}"),
            Closure { to, first, count, code } => {
                format!("r{to}, {}, {count} from r{first}", self.title(*code))
            }
            Add { to, a, b } | Subtract { to, a, b } | Multiply { to, a, b } | Divide { to, a, b } => {
                format!("r{to}, r{a}, r{b}")
            }
            Remainder { to, a, b } | Join { to, a, b } | Range { to, a, b } => format!("r{to}, r{a}, r{b}"),
            GetIndex { to, from: a, index: b } | SetIndex { variable: to, index: a, value: b } => {
                format!("r{to}, r{a}, r{b}")
            }
            AddK { to, a, k } | SubtractK { to, a, k } | MultiplyK { to, a, k } => {
                format!("r{to}, r{a}, {k}")
            }
            DivideK { to, a, k } | RemainderK { to, a, k } => format!("r{to}, r{a}, {k}"),
            KAdd { to, b, k } | KSubtract { to, b, k } | KMultiply { to, b, k } | KDivide { to, b, k } => {
                format!("r{to}, {k}, r{b}")
            }
            JoinGlobal { a, b, global: it } | SetGlobalIndex { index: a, value: b, global: it } => {
                format!("{}, r{a}, r{b}", global(*it))
            }
            Jump { by } | Loop { by, .. } => format!("to {}", to_place(by)),
            Test { when, a, by } => format!("r{a}, {}", jump(when, by)),
            Less { when, a, b, by } | LessOrEqual { when, a, b, by } | Equal { when, a, b, by } => {
                format!("r{a}, r{b}, {}", jump(when, by))
            }
            LessK { when, a, by, k } | LessOrEqualK { when, a, by, k } | EqualK { when, a, by, k } => {
                format!("r{a}, {k}, {}", jump(when, by))
            }
            GreaterK { when, a, by, k } | GreaterOrEqualK { when, a, by, k } => {
                format!("r{a}, {k}, {}", jump(when, by))
            }
            Is { when, a, by, value } => format!("r{a}, {}, {}", self.brief(value), jump(when, by)),
            RangeStart { at, by } | RangeNext { at, by, .. } | Each { at, by, .. } => {
                format!("r{at}, to {}", to_place(by))
            }
            List { to, first, count } | Text { to, first, count } => format!("r{to}, {count} from r{first}"),
            GetSlot { to, from, .. } | GetAxis { to, from, .. } => format!("r{to}, r{from}.{name}"),
            SetSlot { frame, value, .. } => format!("r{frame}.{name}, r{value}"),
            SetSlotIndex { frame, index, value, .. } => format!("r{frame}.{name}, r{index}, r{value}"),
            Edit { verb, steps, base, root } => {
                let root = match root {
                    Root::Variable(it) | Root::Constant(it) => format!("r{it}"),
                    Root::Global(it) => global(*it).into(),
                };
                format!("{root}, {}, a path of {steps} after r{base}", verb.name())
            }
            InitSlot { value } => format!("{name}, r{value}"),
            Call { count, base } => format!("r{base}, {count} after it"),
            CallGlobal { count, base, global: it } => format!("r{base}, {}, {count} after it", global(*it)),
            CallBuiltin { count, base, builtin } => {
                format!("r{base}, {}, {count} after it", self.builtin_name(*builtin))
            }
            Send { count, base, target, .. } => format!("r{base}, r{target} <- {name}, {count} after it"),
            Super { count, base, .. } => format!("r{base}, {name}, {count} after it"),
            Make { base, site } => {
                let names =
                    proto.makes[*site as usize].names.iter().map(|&name| format!(", {}", symbol(name)));
                format!("r{base}{}", names.collect::<String>())
            }
            Return { from } | Throw { from } => format!("r{from}"),
            ReturnNil => String::new(),
        }
    }
}
