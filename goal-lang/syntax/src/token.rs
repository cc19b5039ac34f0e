//! The grammar's terminals. A token holds no text: the source is read again where the tree needs it.

use crate::ast::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum Kind {
    Name, Number,
    /// `"text"`; then the three pieces of `"start {a} middle {b} end"`. Each has one delimiter at each end.
    Text, TextStart, TextMiddle, TextEnd,

    // Reserved words.
    And, Break, Catch, Class, Continue, Else, False, Fn, For, If, In, Let, Nil, Not, Or, Return, This,
    Super, Throw, True, Try, Var, While,
    // Words that the lexer gives as `Name`, and that `words` makes keywords by where they stand.
    After, Aspect, Daemon, Emit, Every, Implements, Import, Method, New, Object, On, Prefix, Slot, Spawn, Task,

    Plus, Minus, Star, Slash, Percent, Join, Range,
    Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual,
    Assign, PlusAssign, MinusAssign, StarAssign, SlashAssign,
    Send, Dot, At, Comma, Colon, Semicolon, Newline,
    OpenParen, CloseParen, OpenBracket, CloseBracket, OpenBrace, CloseBrace,

    /// A whole `{ }` of statements, already parsed.
    Block,
    /// A whole `{ }` of members, already parsed.
    Members,
    /// Tells the grammar that a member follows, not a statement.
    MemberStart,
    /// The end of a statement or member, or of the text.
    End,
    /// Text whose error has been reported.
    Bad,
}

impl Kind {
    /// A name or a reserved word, as the lexer gives them.
    pub(crate) fn is_word(self) -> bool {
        self == Kind::Name || self.is_reserved()
    }

    pub(crate) fn is_reserved(self) -> bool {
        (Kind::And as u8..=Kind::While as u8).contains(&(self as u8))
    }

    pub(crate) fn is_comparison(self) -> bool {
        use Kind::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }

    /// A binary operator, an assignment or a comma: what a newline may follow within a statement.
    pub(crate) fn wants_more(self) -> bool {
        use Kind::*;
        self.is_comparison()
            || matches!(self, Plus | Minus | Star | Slash | Percent | Join | Range | And | Or | Send | Comma)
            || matches!(self, Assign | PlusAssign | MinusAssign | StarAssign | SlashAssign)
    }

    pub(crate) fn ends_value(self) -> bool {
        use Kind::*;
        matches!(self, Name | Number | Text | TextEnd | True | False | Nil | This | CloseParen | CloseBracket)
    }

    /// Starts a declaration whose `{ }` holds members.
    pub(crate) fn declares_members(self) -> bool {
        matches!(self, Kind::Class | Kind::Object | Kind::Aspect)
    }

    /// Starts a statement or member in which a `{ }` follows an expression.
    pub(crate) fn has_header(self) -> bool {
        matches!(self, Kind::If | Kind::While | Kind::For | Kind::Every)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
}

impl Token {
    /// A token that the source lacks. No other token is empty.
    pub(crate) fn missing(kind: Kind, at: u32) -> Token {
        Token { kind, span: Span { start: at, end: at } }
    }

    pub(crate) fn is_missing(self) -> bool {
        self.span.start == self.span.end
    }

    pub(crate) fn text(self, source: &str) -> &str {
        &source[self.span.start as usize..self.span.end as usize]
    }

    /// Whether `next` follows with no space between.
    pub(crate) fn touches(self, next: Token) -> bool {
        self.span.end == next.span.start
    }

    /// From the start of this token to the end of `last`.
    pub(crate) fn through(self, last: Token) -> Span {
        Span { start: self.span.start, end: last.span.end }
    }
}
