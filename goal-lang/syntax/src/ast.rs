//! The syntax tree. Every node knows its place in the source.

use compact_str::CompactString;

/// A range of bytes in one source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    /// In Unicode's composed form (NFC).
    pub text: CompactString,
    pub span: Span,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub body: Vec<Stmt>,
    /// Every `#` comment, in order.
    pub comments: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    Let {
        name: Name,
        value: Expr,
    },
    Var {
        name: Name,
        value: Option<Expr>,
    },
    /// `target = value`, or `target += value` and the like. The compiler checks that `target` is a place.
    Assign {
        target: Expr,
        op: Option<BinaryOp>,
        value: Expr,
    },
    Expr(Expr),
    /// `. target <- method(args)`, or with `@`: the statement's last send, classed.
    Classed {
        reach: Reach,
        target: Expr,
        method: Name,
        args: Vec<Expr>,
    },
    /// `if` and each `else if`, then `else`.
    If {
        branches: Vec<(Expr, Block)>,
        otherwise: Option<Block>,
    },
    While {
        condition: Expr,
        body: Block,
    },
    /// `for first in over`, or `for first, second in over`.
    For {
        first: Name,
        second: Option<Name>,
        over: Expr,
        body: Block,
    },
    Break,
    Continue,
    Return(Option<Expr>),
    Throw(Expr),
    Try {
        body: Block,
        error: Option<Name>,
        handler: Block,
    },
    /// `after delay method(args)`.
    After {
        delay: Expr,
        method: Name,
        args: Vec<Expr>,
    },
    Emit {
        event: Name,
        args: Vec<Expr>,
    },
    Import {
        path: String,
    },
    Fn {
        name: Name,
        function: Function,
    },
    Class(Class),
    /// `object name : Class { }`.
    Object(Class),
    /// `aspect name[params] { }`.
    Aspect {
        name: Name,
        params: Vec<Name>,
        members: Vec<Member>,
    },
    /// Text that did not parse; a diagnostic says why.
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// `.`
    Broadcast,
    /// `@`
    Local,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub params: Vec<Name>,
    pub body: Block,
}

/// `name`, or `kingdom.name`.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub kingdom: Option<Name>,
    pub name: Name,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    pub name: Name,
    pub parent: Option<Path>,
    /// `implements aspect[slot, ...], ...`; the brackets may be left out.
    pub aspects: Vec<(Path, Vec<Name>)>,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub kind: MemberKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MemberKind {
    /// `slot name: type = default`.
    Slot {
        prefixes: Prefixes,
        /// The number in `transient(0.01)`: finite, and above 0.
        precision: Option<f64>,
        name: Name,
        kind: Option<Path>,
        default: Option<Expr>,
    },
    /// `name = value`: overrides an inherited default.
    Default {
        name: Name,
        value: Expr,
    },
    Method {
        prefixes: Prefixes,
        name: Name,
        function: Function,
    },
    /// `daemon slot(old) { }`.
    Daemon {
        slot: Name,
        old: Option<Name>,
        body: Block,
    },
    /// `every period { }`; `tick` is an ordinary name.
    Every {
        period: Expr,
        body: Block,
    },
    /// `on event(params) { }`, `private` when it starts with `@`.
    On {
        private: bool,
        event: Name,
        function: Function,
    },
    /// Text that did not parse; a diagnostic says why.
    Error,
}

/// The words that may stand before `slot` (all but `author`) or `method` (`private`, `author`, `secret`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Prefixes {
    pub transient: bool,
    pub optional: bool,
    pub local: bool,
    pub private: bool,
    pub author: bool,
    pub secret: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Nil,
    Bool(bool),
    Number(f64),
    /// A string with its escapes worked out.
    Text(String),
    /// `"a {expr} b"`: its pieces of text and its expressions, in order.
    Interpolation(Vec<Expr>),
    Name(Name),
    /// `self`.
    This,
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    Function(Function),
    /// `task { }`; its value is the task's number.
    Task(Block),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    Index(Box<Expr>, Box<Expr>),
    Slot(Box<Expr>, Name),
    Send {
        target: Box<Expr>,
        method: Name,
        args: Vec<Expr>,
    },
    /// `super <- method(args)`.
    Super {
        method: Name,
        args: Vec<Expr>,
    },
    /// `spawn Class(slot = value)` when `shared`, or else `new Class(slot = value)`.
    Make {
        shared: bool,
        class: Box<Path>,
        slots: Vec<(Name, Expr)>,
    },
    /// Text that did not parse; a diagnostic says why.
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// `++`
    Join,
    /// `..`
    Range,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
}

impl Stmt {
    pub fn declared_name(&self) -> Option<&Name> {
        match &self.kind {
            StmtKind::Let { name, .. } | StmtKind::Var { name, .. } => Some(name),
            StmtKind::Fn { name, .. } | StmtKind::Aspect { name, .. } => Some(name),
            StmtKind::Class(class) | StmtKind::Object(class) => Some(&class.name),
            _ => None,
        }
    }
}
