//! Errors, with their places in the source.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use goal_syntax::Diagnostic;
use goal_syntax::ast::Span;

use crate::value::Value;

pub type Result<T> = std::result::Result<T, Error>;

/// One file of Goal, or one line from a prompt.
pub struct Source {
    pub name: String,
    pub text: String,
    line_starts: OnceCell<Vec<u32>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Rc<Self> {
        Rc::new(Self { name: name.into(), text: text.into(), line_starts: OnceCell::new() })
    }
}

#[derive(Clone)]
pub struct Place {
    pub source: Rc<Source>,
    pub span: Span,
}

impl Place {
    /// From 1.
    pub fn line(&self) -> usize {
        let Source { text, line_starts, .. } = &*self.source;
        let starts =
            line_starts.get_or_init(|| text.match_indices('\n').map(|(at, _)| at as u32 + 1).collect());
        1 + starts.partition_point(|&start| start <= self.span.start)
    }

    pub fn text(&self) -> &str {
        self.source.text.get(self.span.start as usize..self.span.end as usize).unwrap_or_default()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name, self.line())
    }
}

/// One pointer wide, so that results stay in registers.
pub struct Error(pub(crate) Box<Details>);

#[derive(Default)]
pub(crate) struct Details {
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
    pub(crate) place: Option<Place>,
    /// The calls that led here, innermost first.
    pub(crate) callers: Vec<String>,
    /// The value of a `throw`.
    pub(crate) thrown: Option<Value>,
    /// Which operand of the failed instruction is at fault, and what it is. Its name is looked up later.
    pub(crate) culprit: Option<(usize, String)>,
    pub(crate) is_deliberate: bool,
    is_fatal: bool,
}

impl Error {
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// No `try` catches it.
    pub fn fatal(mut self) -> Self {
        self.0.is_fatal = true;
        self
    }

    /// Whether a script chose its words, by `error` or `throw`. The machine's own may quote any value.
    pub fn is_deliberate(&self) -> bool {
        self.0.is_deliberate || self.0.thrown.is_some()
    }

    pub fn is_fatal(&self) -> bool {
        self.0.is_fatal
    }

    /// Suggests what `wrong` was meant to be: one of `known`, or a subtraction.
    pub fn suggesting<'a>(self, wrong: &str, known: impl Iterator<Item = &'a str> + Clone) -> Self {
        let known_before = |&(at, _): &(usize, &str)| known.clone().any(|name| name == &wrong[..at]);
        let subtraction = wrong.rmatch_indices('-').find(known_before).map(|(at, _)| {
            let (left, right) = (&wrong[..at], &wrong[at + 1..]);
            format!("a hyphen before a letter is part of a name; to subtract, write `{left} - {right}`")
        });
        let similar = goal_syntax::suggest(wrong, known).map(|name| format!("did you mean `{name}`?"));
        match (similar, subtraction) {
            (Some(similar), Some(subtraction)) => self.with_hint(format!("{similar} Or: {subtraction}")),
            (Some(hint), None) | (None, Some(hint)) => self.with_hint(hint),
            (None, None) => self,
        }
    }

    pub fn at(mut self, place: Place) -> Self {
        self.0.place = Some(place);
        self
    }

    pub(crate) fn blaming(mut self, operand: usize, value: &Value) -> Self {
        self.0.culprit = Some((operand, value.a_type()));
        self
    }

    /// For an error in taking a part: the whole is now `operand`, and the key has no name.
    pub(crate) fn blaming_whole_as(mut self, operand: Option<usize>) -> Self {
        let whole = self.0.culprit.take().filter(|culprit| culprit.0 == 0);
        self.0.culprit = operand.zip(whole.map(|culprit| culprit.1));
        self
    }

    pub(crate) fn unblamed(mut self) -> Self {
        self.0.culprit = None;
        self
    }

    pub fn from_syntax(diagnostic: Diagnostic, source: &Rc<Source>) -> Self {
        let mut error =
            Self::new(diagnostic.message).at(Place { source: source.clone(), span: diagnostic.span });
        error.0.hint = diagnostic.hint;
        error
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The message, the source line, the hint and the callers. Its only control codes are its own.
    pub fn render(&self, color: bool) -> String {
        let Details { message, hint, place, callers, .. } = &*self.0;
        let plain = |text: &str| text.replace(char::is_control, " ");
        let mut text = match place {
            Some(Place { source, span }) => {
                let diagnostic = Diagnostic { message: message.clone(), span: *span, hint: hint.clone() };
                diagnostic.render(&source.name, &source.text, color)
            }
            None => {
                let hint = hint.as_deref().map(|hint| format!("\n  = hint: {}", plain(hint)));
                format!("error: {}{}", plain(message), hint.unwrap_or_default())
            }
        };
        for caller in callers {
            text.extend(["\n  ", &plain(caller)]);
        }
        text
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// "`name` takes 2 arguments, not 3".
pub(crate) fn wrong_count(name: &str, least: usize, most: usize, given: usize) -> Error {
    let wanted = match (least, most) {
        (0, 0) => "no arguments".into(),
        (1, 1) => "1 argument".into(),
        (1, usize::MAX) => "at least 1 argument".into(),
        (_, usize::MAX) => format!("at least {least} arguments"),
        _ if least == most => format!("{least} arguments"),
        _ => format!("{least} to {most} arguments"),
    };
    Error::new(format!("`{name}` takes {wanted}, not {given}"))
}
