//! A tree on one line, with every grouping in brackets.

use goal_syntax::ast::*;

pub(crate) fn statements(body: &[Stmt]) -> String {
    join(body, "; ", statement)
}

fn join<T>(items: &[T], separator: &str, show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(separator)
}

fn optional<T>(before: &str, item: &Option<T>, show: impl Fn(&T) -> String) -> String {
    item.as_ref().map_or(String::new(), |item| format!("{before}{}", show(item)))
}

fn name(name: &Name) -> String {
    name.text.to_string()
}

fn path(path: &Path) -> String {
    path.kingdom.as_ref().map_or(String::new(), |kingdom| format!("{}/", kingdom.text)) + &path.name.text
}

fn block(block: &Block) -> String {
    format!("{{{}}}", statements(&block.body))
}

fn function(function: &Function) -> String {
    format!("({}) {}", join(&function.params, ", ", name), block(&function.body))
}

fn message(method: &Name, args: &[Expr]) -> String {
    format!("{}({})", method.text, join(args, ", ", expr))
}

fn class(class: &Class) -> String {
    let aspects =
        join(&class.aspects, "", |(p, slots)| format!(" +{}[{}]", path(p), join(slots, ", ", name)));
    let members = join(&class.members, "; ", member);
    format!("{}{}{aspects} {{{members}}}", class.name.text, optional(": ", &class.parent, path))
}

fn statement(statement: &Stmt) -> String {
    use StmtKind::*;
    match &statement.kind {
        Let { name, value } => format!("LET {} = {}", name.text, expr(value)),
        Var { name, value } => format!("VAR {}{}", name.text, optional(" = ", value, expr)),
        Assign { target, op, value } => {
            format!("{} {}= {}", expr(target), optional("", op, |op| format!("{op:?}")), expr(value))
        }
        Expr(value) => expr(value),
        Classed { reach, target, method, args } => {
            format!("{reach:?} {} <- {}", expr(target), message(method, args))
        }
        If { branches, otherwise } => {
            let branches =
                join(branches, " OR-IF ", |(test, body)| format!("{} {}", expr(test), block(body)));
            format!("IF {branches}{}", optional(" ELSE ", otherwise, block))
        }
        While { condition, body } => format!("WHILE {} {}", expr(condition), block(body)),
        For { first, second, over, body } => {
            format!("FOR {}{} IN {} {}", first.text, optional(", ", second, name), expr(over), block(body))
        }
        Break => "BREAK".to_owned(),
        Continue => "CONTINUE".to_owned(),
        Return(value) => format!("RETURN{}", optional(" ", value, expr)),
        Throw(value) => format!("THROW {}", expr(value)),
        Try { body, error, handler } => {
            format!("TRY {} CATCH{} {}", block(body), optional(" ", error, name), block(handler))
        }
        After { delay, method, args } => format!("AFTER {} {}", expr(delay), message(method, args)),
        Emit { event, args } => format!("EMIT {}", message(event, args)),
        Import { path } => format!("IMPORT {path:?}"),
        Fn { name, function: f } => format!("FN {}{}", name.text, function(f)),
        Class(c) => format!("CLASS {}", class(c)),
        Object(c) => format!("OBJECT {}", class(c)),
        Aspect { name: n, params, members } => {
            format!("ASPECT {}[{}] {{{}}}", n.text, join(params, ", ", name), join(members, "; ", member))
        }
        Error => "ERROR-STATEMENT".to_owned(),
    }
}

fn prefixes(p: &Prefixes) -> String {
    let all = [
        (p.transient, "TRANSIENT "),
        (p.optional, "OPTIONAL "),
        (p.local, "LOCAL "),
        (p.private, "PRIVATE "),
        (p.author, "AUTHOR "),
    ];
    all.into_iter().filter_map(|(set, word)| set.then_some(word)).collect()
}

fn member(member: &Member) -> String {
    use MemberKind::*;
    match &member.kind {
        Slot { prefixes: p, precision, name, kind, default } => {
            format!(
                "{}SLOT{} {}{}{}",
                prefixes(p),
                optional(" TO ", precision, f64::to_string),
                name.text,
                optional(": ", kind, path),
                optional(" = ", default, expr)
            )
        }
        Default { name, value } => format!("{} = {}", name.text, expr(value)),
        Method { prefixes: p, name, function: f } => {
            format!("{}METHOD {}{}", prefixes(p), name.text, function(f))
        }
        Daemon { slot, old, body } => {
            format!("DAEMON {}({}) {}", slot.text, optional("", old, name), block(body))
        }
        Every { period, body } => format!("EVERY {} {}", expr(period), block(body)),
        On { private, event, function: f } => {
            format!("{}ON {}{}", if *private { "PRIVATE " } else { "" }, event.text, function(f))
        }
        Error => "ERROR-MEMBER".to_owned(),
    }
}

fn expr(e: &Expr) -> String {
    use ExprKind::*;
    match &e.kind {
        Nil => "NIL".to_owned(),
        Bool(value) => value.to_string().to_uppercase(),
        Number(value) => value.to_string(),
        Text(text) => format!("{text:?}"),
        Interpolation(pieces) => format!("JOINED<{}>", join(pieces, ", ", expr)),
        Name(name) => name.text.to_string(),
        This => "SELF".to_owned(),
        List(items) => format!("[{}]", join(items, ", ", expr)),
        Map(entries) => format!("MAP[{}]", join(entries, ", ", |(k, v)| format!("{}: {}", expr(k), expr(v)))),
        Function(f) => format!("FN{}", function(f)),
        Task(body) => format!("TASK {}", block(body)),
        Negate(operand) => format!("(Negate {})", expr(operand)),
        Not(operand) => format!("(Not {})", expr(operand)),
        Binary(op, left, right) => format!("({} {op:?} {})", expr(left), expr(right)),
        Call(callee, args) => format!("{}({})", expr(callee), join(args, ", ", expr)),
        Index(target, index) => format!("{}[{}]", expr(target), expr(index)),
        Slot(target, slot) => format!("{}.{}", expr(target), slot.text),
        Send { target, method, args } => format!("({} <- {})", expr(target), message(method, args)),
        Super { method, args } => format!("(SUPER <- {})", message(method, args)),
        Make { shared, class, slots } => {
            let slots = join(slots, ", ", |(slot, value)| format!("{} = {}", slot.text, expr(value)));
            format!("({} {}<{slots}>)", if *shared { "SPAWN" } else { "NEW" }, path(class))
        }
        Error => "ERROR".to_owned(),
    }
}
