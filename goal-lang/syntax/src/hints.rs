//! Guesses at what the author of a refused statement meant. They are consulted only once the grammar
//! has failed, so none takes a spelling away from the language.

use crate::diagnostic::quoted;
use crate::explain::Refusal;
use crate::habits::{is_double_dash, step};
use crate::token::{Kind, Token};
use crate::{Diagnostic, KEYWORDS, suggest, words};

const MEMBERS: &str = "a body holds `slot`, `method`, `daemon`, `every`, `on` and `name = value`";
const BRACES: &str = "a block goes between `{` and `}`";

/// An error that says more than the refused token can, because the slip came before it.
pub(crate) fn foreign_statement(refusal: &Refusal) -> Option<Diagnostic> {
    let Refusal { source, statement, before, found, .. } = *refusal;
    if let Some(step) = step(statement, source) {
        return Some(step);
    }
    if let Some(pair) = before.windows(2).find(|pair| is_double_dash(pair[0], pair[1])) {
        let error = Diagnostic::new("`--` does not start a comment", pair[0].through(pair[1]));
        return Some(error.with_hint("a comment starts with `#`"));
    }
    if found.kind.is_comparison() && refusal.failure.expects("and") {
        let error = Diagnostic::new("comparisons do not chain", found.span);
        return Some(error.with_hint("join them with `and`: `a < b and b < c`"));
    }
    if found.kind.is_reserved() && wants_new_name(refusal) {
        let message = format!("`{}` is a reserved word", found.text(source));
        return Some(Diagnostic::new(message, found.span).with_hint("choose another name"));
    }
    if refusal.in_member { None } else { foreign_keyword(refusal) }
}

fn wants_new_name(refusal: &Refusal) -> bool {
    refusal.failure.expects("name")
        && !refusal.before.is_empty()
        && !refusal.failure.expects("number")
        && !matches!((refusal.behind(1), refusal.found.kind), (Kind::For | Kind::Comma, Kind::In))
        && !matches!(refusal.found.kind, Kind::This | Kind::Let | Kind::Var)
}

fn foreign_keyword(refusal: &Refusal) -> Option<Diagnostic> {
    let Refusal { source, statement, before, found, .. } = *refusal;
    if found.kind == Kind::Block
        && let Some(word) = before.iter().rfind(|token| matches!(token.text(source), "function" | "func"))
    {
        let message = format!("Goal has no `{}`", word.text(source));
        return Some(Diagnostic::new(message, word.span).with_hint("write `fn`"));
    }
    let head = *statement.first()?;
    let second = statement.get(1).map_or(Kind::End, |token| token.kind);
    if head.kind != Kind::Name || !(before.len() == 1 || found.kind == Kind::Block) {
        return None;
    }
    let word = head.text(source);
    let hint = match word {
        "function" | "def" | "func" | "fun" => "write `fn name(a, b) { }`",
        "local" if statement.get(1)?.text(source) != "slot" => {
            "declare a variable with `var`, or a constant with `let`"
        }
        "const" | "val" => "write `let`",
        "elif" | "elseif" | "elsif" => "write `} else if condition {`",
        "switch" | "match" => "write `if` and `else if`",
        "do" | "loop" | "repeat" => "write `while condition { }`",
        "foreach" => "write `for item in list { }`",
        "raise" => "write `throw`",
        "except" | "finally" => "write `try { } catch e { }`",
        "require" | "include" => "write `import \"other.goal\"`",
        "struct" => "write `class`",
        _ if words::member_word(word).is_some() && (second.is_word() || second == Kind::Number) => {
            let message = format!("`{word}` belongs directly inside a class, an object or an aspect");
            return Some(Diagnostic::new(message, head.span));
        }
        _ => return None,
    };
    Some(Diagnostic::new(format!("a statement cannot start with `{word}`"), head.span).with_hint(hint))
}

/// The hint for an "expected this, found that" error.
pub(crate) fn hint(refusal: &Refusal) -> Option<String> {
    comparison_as_send(refusal)
        .or_else(|| misspelt_keyword(refusal))
        .or_else(|| fixed_hint(refusal).map(str::to_owned))
        .or_else(|| missing_parentheses(refusal))
}

/// `x<-1`, or `x<-y` with no arguments.
fn comparison_as_send(refusal: &Refusal) -> Option<String> {
    let at =
        (1..=2).find(|&back| refusal.behind(back) == Kind::Send).map(|back| refusal.before.len() - back)?;
    let [left, arrow, right] = *refusal.statement.get(at.checked_sub(1)?..at + 2)? else { return None };
    let is_operand = matches!(right.kind, Kind::Name | Kind::Number);
    if left.kind == Kind::Super || !(right.kind == Kind::Number || arrow.touches(right)) {
        return None;
    }
    let left = if matches!(left.kind, Kind::Name | Kind::Number) { left.text(refusal.source) } else { "a" };
    let right = if is_operand { right.text(refusal.source) } else { "b" };
    Some(format!(
        "`<-` sends a message, like `frame <- method()`; to compare, write {}",
        quoted(&format!("{left} < -{right}"))
    ))
}

fn misspelt_keyword(refusal: &Refusal) -> Option<String> {
    let [head] = *refusal.before else { return None };
    if head.kind != Kind::Name
        || !(refusal.found.kind.is_word() || matches!(refusal.found.kind, Kind::Number | Kind::Block))
    {
        return None;
    }
    let word = head.text(refusal.source);
    let fitting =
        KEYWORDS.iter().copied().filter(|word| words::member_word(word).is_some() == refusal.in_member);
    suggest(word, fitting).map(|keyword| format!("did you mean `{keyword}`?"))
}

fn fixed_hint(refusal: &Refusal) -> Option<&'static str> {
    use Kind::*;
    let Refusal { source, statement, before, found, in_member, failure } = *refusal;
    let head = statement.first()?.kind;
    let expects = |terminal| failure.expects(terminal);
    let in_parameters = in_parameters(before);
    Some(match (found.kind, found.text(source)) {
        (Fn, _) if in_member && before.is_empty() => "in a class, write `method name() { }`",
        (Let | Var, _) if in_member && before.is_empty() => "in a class, write `slot name = value`",
        _ if in_member && (before.is_empty() || (before.len() == 1 && head == Name)) => MEMBERS,
        _ if expects("text end") || matches!(refusal.behind(1), TextStart | TextMiddle) => {
            r"in a string `{ }` holds one expression; for a plain brace write `\{`"
        }
        (Else, _) if before.is_empty() => "`else` must follow the `}` of an `if`",
        (Catch, _) if before.is_empty() => "`catch` must follow the `}` of a `try`",
        (Block, _) if before.is_empty() => "a block belongs to an `if`, a loop, a function or a `task`",
        _ if expects("catch") => "write `try { } catch e { }`",
        (OpenParen, _) if refusal.behind(1) == Catch => "write `catch e { }`",
        _ if head == For && !before.iter().any(|token| token.kind == In) => {
            "write `for item in list { }` or `for i in 0..n { }`"
        }
        _ if head == After => "write `after seconds method(arguments)`, which sends to `self`",
        _ if head == Import => "write `import \"other.goal\"`",
        (Assign, _) if in_parameters => "a parameter has no default value",
        (Colon, _) if in_parameters || (matches!(head, Let | Var) && before.len() == 2) => {
            "only a slot has a type"
        }
        (Assign, _) if matches!(head, Dot | At) && expects("end") => {
            "only a send can be broadcast or local: call a method that sets the slot"
        }
        (Assign, _) if matches!(head, If | While) && !expects("number") => "to compare, write `==`",
        (Assign, _) if expects("]") => r#"a map is written `["key": value]`"#,
        (Assign, _) if expects(",") && expects(")") => {
            "to compare, write `==`; only `new` and `spawn` take `name = value`"
        }
        (Name, "then" | "do") | (Colon, _) if expects("block") => BRACES,
        (Name, "end") => BRACES,
        (End, _) if refusal.behind(1) == Colon => BRACES,
        (Name, "extends") | (OpenParen | Less, _) if expects("members") => "write `class Child : Parent { }`",
        (Comma, _) if head == Class && refusal.behind(2) == Colon => {
            "a class has one parent; mix in more with `implements`"
        }
        (Colon, _) if expects("end") && refusal.behind(1) == Name && !in_member => {
            "a send is written `frame <- method()`"
        }
        (Comma, _) if matches!(head, Let | Var) => "declare each name in a statement of its own",
        (Comma, _) if head == Return => "to return several values, return a list: `[a, b]`",
        (End, _) if head == Let && before.len() == 2 => "a `let` needs its value; a `var` may start as `nil`",
        (Join, _) if expects("number") => "`++` joins two strings or lists; to count, write `x += 1`",
        (Not, _) if expects("number") => "put the `not` and its operand in `( )`",
        (If, _) if expects("number") => {
            "`if` has no value: write `condition and a or b`, or assign in each branch"
        }
        (This, _) if expects(")") && expects("name") => "`self` is not listed among the parameters",
        (Range, _) if refusal.behind(1).ends_value() && before.iter().any(|token| token.kind == Range) => {
            "a range has two ends and no step"
        }
        _ if refusal.behind(1) == Super => "write `super <- method()`",
        _ if in_make(refusal) => "slots are set by name: `new Class(slot = value)`",
        _ if expects("block") && !expects("(") && found.kind != End => BRACES,
        _ => return None,
    })
}

fn in_parameters(before: &[Token]) -> bool {
    let mut outside = before
        .iter()
        .rev()
        .map(|token| token.kind)
        .skip_while(|kind| matches!(kind, Kind::Name | Kind::Comma));
    outside.next() == Some(Kind::OpenParen)
        && matches!(
            outside.find(|&kind| kind != Kind::Name),
            Some(Kind::Fn | Kind::Method | Kind::On | Kind::Daemon)
        )
}

/// Whether the refused token stands directly in the `( )` of a `new` or `spawn`, where a slot's name is due.
fn in_make(refusal: &Refusal) -> bool {
    let expects = |terminal| refusal.failure.expects(terminal);
    refusal.before.iter().any(|token| matches!(token.kind, Kind::New | Kind::Spawn))
        && !expects("and")
        && !expects("number")
        && (expects("=") || (expects("name") && expects(")")))
}

/// `method m { }`, `frame <- m`, `print "hello"`.
fn missing_parentheses(refusal: &Refusal) -> Option<String> {
    let last = refusal.before.last().filter(|last| last.kind == Kind::Name)?;
    let name = last.text(refusal.source);
    if refusal.failure.expects("(") && !refusal.failure.expects("and") && !refusal.failure.expects("block") {
        return Some(format!(
            "write {}, even with nothing between the brackets",
            quoted(&format!("{name}()"))
        ));
    }
    let is_argument =
        matches!(refusal.found.kind, Kind::Text | Kind::TextStart | Kind::Number | Kind::Name | Kind::This);
    (refusal.before.len() == 1 && is_argument)
        .then(|| format!("to call it, put the arguments in brackets: {}", quoted(&format!("{name}(...)"))))
}
