//! An error with its place, and how it is shown.

use crate::MAX_ERRORS;
use crate::ast::Span;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::ops::Range;

/// In characters. A thrown value can be megabytes long, and would push its own place off the screen.
const LONGEST_MESSAGE: usize = 2000;
/// Of a long source line, this many characters are shown before the caret, and this many from it on.
const SHOWN_BEFORE: usize = 100;
const SHOWN_AFTER: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub message: String,
    pub span: Span,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>, span: Span) -> Diagnostic {
        Diagnostic { message: message.into(), span, hint: None }
    }

    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Diagnostic {
        Diagnostic { hint: Some(hint.into()), ..self }
    }

    /// The message, `file:line:column`, the source line with a caret, and the hint; no newline at the end.
    ///
    /// All of it may be a stranger's text, so control characters are shown as escapes and the size is
    /// bounded. Any span will do. Of one that covers several lines, the first is shown.
    pub fn render(&self, file: &str, text: &str, color: bool) -> String {
        self.render_at(Level::ERROR, file, text, color)
    }

    pub fn render_as_warning(&self, file: &str, text: &str, color: bool) -> String {
        self.render_at(Level::WARNING, file, text, color)
    }

    fn render_at(&self, level: Level, file: &str, text: &str, color: bool) -> String {
        let excerpt = Excerpt::new(text, self.span);
        let file = printable(file);
        let source = Snippet::source(excerpt.shown.as_str())
            .path(file.as_str())
            .line_start(excerpt.line)
            .fold(false)
            .annotation(AnnotationKind::Primary.span(excerpt.marked.clone()));
        let mut group = Group::with_title(level.primary_title(printable(&self.message))).element(source);
        if let Some(hint) = &self.hint {
            group = group.element(Level::HELP.with_name("hint").message(printable(hint)));
        }
        let renderer = if color { Renderer::styled() } else { Renderer::plain() };
        // The excerpt is already cut to size.
        let rendered = renderer.term_width(usize::MAX / 2).render(&[group]);
        // The renderer counts columns from the start of the excerpt, which a long line has lost.
        let place = |column| format!("{file}:{}:{column}\n", excerpt.line);
        let in_excerpt = excerpt.shown[..excerpt.marked.start].chars().count() + 1;
        match rendered.split_once('\n') {
            Some((title, rest)) if in_excerpt != excerpt.column => {
                format!("{title}\n{}", rest.replacen(&place(in_excerpt), &place(excerpt.column), 1))
            }
            _ => rendered,
        }
    }
}

/// The line, counted from 1, that the byte at `offset` is on.
pub fn line_of(text: &str, offset: u32) -> usize {
    let before = &text.as_bytes()[..text.len().min(offset as usize)];
    1 + before.iter().filter(|&&byte| byte == b'\n').count()
}

/// The part of one source line that is shown.
struct Excerpt {
    line: usize,
    /// In characters, from 1.
    column: usize,
    shown: String,
    marked: Range<usize>,
}

impl Excerpt {
    fn new(text: &str, span: Span) -> Excerpt {
        // There is nothing to show after the last newline.
        let text = text.strip_suffix('\n').unwrap_or(text);
        let start = text.floor_char_boundary(span.start as usize);
        let (before, after) = text.split_at(start);
        let before = before.rsplit_once('\n').map_or(before, |(_, line)| line);
        let after = after.split_once('\n').map_or(after, |(line, _)| line).trim_end_matches('\r');
        let length = before.chars().count();

        let mut shown = String::new();
        if length > SHOWN_BEFORE {
            shown.push_str("...");
        }
        shown.extend(before.chars().skip(length.saturating_sub(SHOWN_BEFORE)).map(visible));
        let mut marked = shown.len()..shown.len();
        let mut rest = after.char_indices();
        for (at, c) in rest.by_ref().take(SHOWN_AFTER) {
            shown.push(visible(c));
            if start + at < span.end as usize {
                marked.end = shown.len();
            }
        }
        if rest.next().is_some() {
            shown.push_str("...");
        }
        // Without it an empty line would not count as a line.
        shown.push('\n');
        Excerpt { line: line_of(text, start as u32), column: length + 1, shown, marked }
    }
}

/// Whether `c` could move the cursor, start a terminal command or reorder the text around it.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The renderer turns a tab into spaces.
fn visible(c: char) -> char {
    if c != '\t' && is_unprintable(c) { char::REPLACEMENT_CHARACTER } else { c }
}

fn printable(text: &str) -> String {
    let mut shown = String::new();
    let mut rest = text.chars();
    for c in rest.by_ref().take(LONGEST_MESSAGE) {
        if is_unprintable(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    if !rest.as_str().is_empty() {
        shown.push_str(&format!("... ({} more bytes)", rest.as_str().len()));
    }
    shown
}

/// A piece of source as a message quotes it.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("`{}...`", &text[..cut]),
        None => format!("`{text}`"),
    }
}

/// The errors of one text, up to one past the limit.
#[derive(Default)]
pub(crate) struct Report(Vec<Diagnostic>);

impl Report {
    pub(crate) fn add(&mut self, diagnostic: Diagnostic) {
        if !self.is_full() {
            self.0.push(diagnostic);
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.0.len() > MAX_ERRORS
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    /// Takes back all but the first `count`.
    pub(crate) fn truncate(&mut self, count: usize) {
        self.0.truncate(count);
    }

    pub(crate) fn in_source_order(mut self) -> Vec<Diagnostic> {
        self.0.sort_by_key(|diagnostic| diagnostic.span.start);
        if let Some(last) = self.0.get_mut(MAX_ERRORS) {
            *last = Diagnostic::new(format!("too many errors: only {MAX_ERRORS} are listed"), last.span);
        }
        self.0.dedup();
        self.0
    }
}
