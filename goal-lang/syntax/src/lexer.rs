//! Text to tokens. Spellings from other languages are reported here and, where their meaning is plain,
//! replaced by Goal's, so that the rest of the statement is still checked.

use crate::ast::Span;
use crate::diagnostic::{Report, quoted};
use crate::token::{Kind, Token};
use crate::{Diagnostic, habits, literal, names};
use logos::Logos;

#[derive(Logos, Clone, Copy)]
#[logos(skip r"[ \t\r\x0c]+")]
enum Raw {
    #[token("+", |_| Kind::Plus)]
    #[token("-", |_| Kind::Minus)]
    #[token("*", |_| Kind::Star)]
    #[token("/", |_| Kind::Slash)]
    #[token("%", |_| Kind::Percent)]
    #[token("++", |_| Kind::Join)]
    #[token("..", |_| Kind::Range)]
    #[token("==", |_| Kind::Equal)]
    #[token("!=", |_| Kind::NotEqual)]
    #[token("<", |_| Kind::Less)]
    #[token("<=", |_| Kind::LessOrEqual)]
    #[token(">", |_| Kind::Greater)]
    #[token(">=", |_| Kind::GreaterOrEqual)]
    #[token("=", |_| Kind::Assign)]
    #[token("+=", |_| Kind::PlusAssign)]
    #[token("-=", |_| Kind::MinusAssign)]
    #[token("*=", |_| Kind::StarAssign)]
    #[token("/=", |_| Kind::SlashAssign)]
    #[token("<-", |_| Kind::Send)]
    #[token(".", |_| Kind::Dot)]
    #[token("@", |_| Kind::At)]
    #[token(",", |_| Kind::Comma)]
    #[token(":", |_| Kind::Colon)]
    #[token(";", |_| Kind::Semicolon)]
    #[token("\n", |_| Kind::Newline)]
    #[token("(", |_| Kind::OpenParen)]
    #[token(")", |_| Kind::CloseParen)]
    #[token("[", |_| Kind::OpenBracket)]
    #[token("]", |_| Kind::CloseBracket)]
    #[token("{", |_| Kind::OpenBrace)]
    #[token("}", |_| Kind::CloseBrace)]
    // Letters are taken in too, so that `12px` is one error and not two tokens.
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*)?([eE][+-][0-9])?[0-9a-zA-Z_]*", |_| Kind::Number)]
    Plain(Kind),

    #[token("&&")]
    #[token("||")]
    #[token("!")]
    #[token("~=")]
    #[token("<>")]
    #[token("!==")]
    #[token("===")]
    #[token("...")]
    #[token("..=")]
    #[token("**")]
    #[token("^")]
    #[token("%=")]
    #[token("++=")]
    #[token(":=")]
    #[token("=>")]
    #[token("->")]
    ForeignOperator,

    /// The first character of a name, or a character that has no meaning. `names` tells which: the
    /// Unicode classes would make this automaton a hundred times larger.
    #[regex(r"[a-zA-Z_]|[^\x00-\x7f]")]
    Letter,
    #[token("\"")]
    Quote,
    #[token("'")]
    #[token("`")]
    ForeignQuote,
    #[token("#")]
    Comment,
    #[token("//")]
    #[token("/*")]
    ForeignComment,
}

pub(crate) struct Lexed {
    /// Ends with `End`. No `Newline` follows another. The brackets within a string are balanced.
    pub(crate) tokens: Vec<Token>,
    pub(crate) comments: Vec<Span>,
    /// Text that was skipped after an error held brackets, so the others cannot be expected to match.
    pub(crate) lost_brackets: bool,
}

/// The outermost string that has an open `{`, and what to undo if the string turns out to be broken.
#[derive(Clone, Copy, Default)]
struct OpenString {
    start: usize,
    tokens: usize,
    errors: usize,
}

struct Lexer<'a> {
    source: &'a str,
    raw: logos::Lexer<'a, Raw>,
    report: &'a mut Report,
    out: Lexed,
    string: OpenString,
    /// The closers awaited within `string`; `TextEnd` stands for the `}` that resumes a string.
    awaited: Vec<Kind>,
    /// One unknown character is reported for a line: prose or binary data has them in crowds.
    line_has_unknown: bool,
}

pub(crate) fn lex(source: &str, report: &mut Report) -> Lexed {
    let mut lexer = Lexer {
        source,
        raw: Raw::lexer(source),
        report,
        out: Lexed { tokens: Vec::with_capacity(source.len() / 4), comments: vec![], lost_brackets: false },
        string: OpenString::default(),
        awaited: Vec::new(),
        line_has_unknown: false,
    };
    while let Some(raw) = lexer.raw.next() {
        lexer.token(raw);
    }
    if !lexer.awaited.is_empty() {
        lexer.broken_string();
    }
    lexer.out.tokens.push(Token::missing(Kind::End, source.len() as u32));
    lexer.out
}

impl Lexer<'_> {
    fn token(&mut self, raw: Result<Raw, ()>) {
        match raw {
            Ok(Raw::Plain(kind)) if self.awaited.is_empty() => self.plain(kind),
            Ok(Raw::Plain(kind)) => self.within_string(kind),
            Ok(Raw::ForeignOperator) => {
                let (kind, hint) = habits::operator(self.raw.slice());
                self.error(format!("Goal has no `{}`", self.raw.slice()), hint);
                self.push(kind);
            }
            Ok(Raw::Letter) => self.word(),
            Ok(Raw::Quote) => {
                if self.awaited.is_empty() {
                    let (tokens, errors) = (self.out.tokens.len(), self.report.count());
                    self.string = OpenString { start: self.raw.span().start, tokens, errors };
                }
                self.text(Kind::Text, Kind::TextStart);
            }
            Ok(Raw::ForeignQuote) | Err(()) => self.unknown(),
            Ok(Raw::Comment) => {
                self.take_line();
                self.out.comments.push(self.span());
            }
            Ok(Raw::ForeignComment) => self.foreign_comment(),
        }
    }

    fn span(&self) -> Span {
        let range = self.raw.span();
        Span { start: range.start as u32, end: range.end as u32 }
    }

    fn push(&mut self, kind: Kind) {
        self.out.tokens.push(Token { kind, span: self.span() });
    }

    fn error(&mut self, message: impl Into<String>, hint: impl Into<String>) {
        self.report.add(Diagnostic::new(message, self.span()).with_hint(hint));
    }

    fn previous(&self) -> Kind {
        self.out.tokens.last().map_or(Kind::Newline, |token| token.kind)
    }

    /// Extends the token to the end of its line.
    fn take_line(&mut self) {
        let rest = self.raw.remainder();
        let line = rest.split_once('\n').map_or(rest, |(line, _)| line);
        self.raw.bump(line.trim_end_matches('\r').len());
    }

    fn note_lost_brackets(&mut self, from: usize) {
        self.out.lost_brackets |=
            self.source[from..self.raw.span().end].contains(['(', ')', '[', ']', '{', '}']);
    }

    fn plain(&mut self, kind: Kind) {
        match kind {
            Kind::Newline => {
                self.line_has_unknown = false;
                if self.previous() != Kind::Newline {
                    self.push(kind);
                }
            }
            Kind::Dot => self.dot(),
            Kind::Minus if self.starts_dashed_comment() => self.foreign_comment(),
            _ => self.push(kind),
        }
    }

    /// `--text` as a statement, or `--` between spaces. It could be two minus signs, but nobody means that.
    fn starts_dashed_comment(&self) -> bool {
        let rest = self.raw.remainder();
        let next = rest.trim_start_matches('-').chars().next().unwrap_or(' ');
        let is_first = matches!(self.previous(), Kind::Newline | Kind::OpenBrace | Kind::CloseBrace);
        let follows_space = self.source[..self.raw.span().start].ends_with(char::is_whitespace);
        rest.starts_with('-') && (is_first && !next.is_ascii_digit() || follows_space && next.is_whitespace())
    }

    fn dot(&mut self) {
        const POINT: &str = "a decimal point needs a digit on each side";
        let rest = self.raw.remainder();
        let digits = &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()];
        let touching = self.out.tokens.last().copied().filter(|token| token.span.end == self.span().start);
        match touching {
            Some(number) if number.kind == Kind::Number && names::word_length(rest) == 0 => {
                self.raw.bump(digits.len());
                let written = number.text(self.source);
                if written.contains('.') {
                    self.error("a number has only one decimal point", "numbers in a list are parted by `,`");
                } else {
                    self.error(POINT, format!("write {}", quoted(&format!("{written}.0"))));
                }
            }
            _ if digits.is_empty() => self.push(Kind::Dot),
            Some(value) if value.kind.ends_value() => {
                self.raw.bump(digits.len());
                let index = quoted(&format!("[{digits}]"));
                self.error("a slot's name cannot be a number", format!("to index a list, write {index}"));
            }
            _ => {
                self.raw.bump(digits.len());
                self.error(POINT, format!("write {}", quoted(&format!("0.{digits}"))));
                self.push(Kind::Bad);
            }
        }
    }

    fn word(&mut self) {
        let first = self.raw.span();
        match names::word_length(&self.source[first.start..]) {
            0 => self.unknown(),
            length => {
                self.raw.bump(length - first.len());
                self.push(names::kind_of(self.raw.slice()));
            }
        }
    }

    fn unknown(&mut self) {
        let Some(c) = self.raw.slice().chars().next() else { return };
        if c.is_whitespace() || c == '\u{feff}' {
            return;
        }
        if !std::mem::replace(&mut self.line_has_unknown, true) {
            self.report.add(habits::unknown_character(c, self.span()));
        }
        let closers: &[char] = match c {
            '\'' | '‘' | '’' => &['\'', '’', '\n'],
            '“' | '”' | '„' => &['"', '”', '“', '\n'],
            '`' => &['`', '\n'],
            _ => &[],
        };
        if !closers.is_empty() {
            match self.raw.remainder().match_indices(closers).next() {
                Some((at, closer)) if closer != "\n" => self.raw.bump(at + closer.len()),
                _ => {
                    self.take_line();
                    self.note_lost_brackets(self.raw.span().start);
                }
            }
        }
        self.push(Kind::Bad);
    }

    fn foreign_comment(&mut self) {
        if self.raw.slice() == "-" {
            self.raw.bump(1);
        }
        let mark = self.raw.slice();
        let may_divide = mark == "//" && self.previous().ends_value();
        let hint = if may_divide {
            "a comment starts with `#`; to divide and round down, write `floor(a / b)`"
        } else {
            "a comment starts with `#`"
        };
        self.error(format!("`{mark}` does not start a comment"), hint);
        let rest = self.raw.remainder();
        if mark == "/*" {
            self.raw.bump(rest.find("*/").map_or(rest.len(), |at| at + 2));
        } else {
            self.take_line();
        }
        if may_divide {
            self.note_lost_brackets(self.raw.span().start);
            self.push(Kind::Bad);
        }
    }

    /// Reads on from a `"`, or from the `}` that resumes a string, to the next `"` or `{`.
    fn text(&mut self, if_closed: Kind, if_interrupted: Kind) {
        loop {
            let rest = self.raw.remainder();
            let stop = rest.bytes().enumerate().find(|(_, byte)| matches!(byte, b'"' | b'{' | b'\\' | b'\n'));
            match stop {
                Some((at, b'\\')) => self.raw.bump(at + 1 + literal::escape_length(&rest[at + 1..])),
                Some((at, b'"')) => {
                    self.raw.bump(at + 1);
                    return self.push(if_closed);
                }
                Some((at, b'{')) => {
                    self.raw.bump(at + 1);
                    self.awaited.push(Kind::TextEnd);
                    return self.push(if_interrupted);
                }
                _ => return self.broken_string(),
            }
        }
    }

    fn within_string(&mut self, kind: Kind) {
        match kind {
            Kind::OpenParen => self.awaited.push(Kind::CloseParen),
            Kind::OpenBracket => self.awaited.push(Kind::CloseBracket),
            Kind::OpenBrace => self.awaited.push(Kind::CloseBrace),
            Kind::CloseBrace if self.awaited.last() == Some(&Kind::TextEnd) => {
                self.awaited.pop();
                return self.text(Kind::TextEnd, Kind::TextMiddle);
            }
            _ if self.awaited.last() == Some(&kind) => drop(self.awaited.pop()),
            Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => return self.broken_string(),
            Kind::Newline => self.broken_string(),
            _ => {}
        }
        self.plain(kind);
    }

    /// Replaces the outermost string, and the rest of its line, by one `Bad` token.
    fn broken_string(&mut self) {
        let OpenString { start, tokens, errors } = self.string;
        if self.raw.slice() != "\n" {
            self.take_line();
        }
        let written = self.source[start..self.raw.span().end].trim_end();
        let span = Span { start: start as u32, end: (start + written.len()) as u32 };
        let (message, hint) = if self.awaited.is_empty() && written.contains(['”', '“']) {
            (
                "this string has no closing `\"`",
                "a curly quote `”` (U+201D) does not end it: write a straight one",
            )
        } else if self.awaited.is_empty() || (self.awaited.len() == 1 && written.ends_with('{')) {
            ("this string has no closing `\"`", r"a string ends on its line; write `\n` for a line break")
        } else if written.contains("\\\"") {
            (
                "a `{` in this string is not closed",
                r"quotes inside `{ }` take no backslash; for a plain brace write `\{`",
            )
        } else {
            (
                "a `{` in this string is not closed",
                r"`{ }` holds a whole expression; for a plain brace write `\{`",
            )
        };
        // The closers of what this line opened would have come after the string.
        self.note_lost_brackets(self.source[..start].rfind('\n').unwrap_or(0));
        self.awaited.clear();
        self.report.truncate(errors);
        self.report.add(Diagnostic::new(message, span).with_hint(hint));
        self.out.comments.pop_if(|comment| comment.start > span.start);
        self.out.tokens.truncate(tokens);
        self.out.tokens.push(Token { kind: Kind::Bad, span });
    }
}
