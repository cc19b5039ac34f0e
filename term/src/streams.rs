//! Standard output and standard error, and what may be written to them.

use std::borrow::Cow;
use std::env;
use std::io::{self, IsTerminal, Write};

use orbi_proc::Term;

/// Whether diagnostics should be coloured.
pub fn wants_color() -> bool {
    io::stderr().is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Spells out the control characters that a terminal would obey. Pipes get the same, since they often end
/// at a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_obeyed = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_obeyed) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_obeyed(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Out,
    Err,
}

impl Stream {
    /// Fails only for standard output: there is nowhere to report a failure of standard error.
    pub(crate) fn write_line(self, text: &str) -> io::Result<()> {
        // One write, so that the two streams never mix within a line.
        let line = [text, "\n"].concat();
        match self {
            Self::Out => io::stdout().write_all(line.as_bytes()),
            Self::Err => io::stderr().write_all(line.as_bytes()).or(Ok(())),
        }
    }
}

/// A terminal that only writes, for a kingdom that runs alone.
pub struct Streams {
    on_failure: fn(io::Error),
}

impl Streams {
    /// `on_failure` is called when standard output cannot be written.
    pub fn new(on_failure: fn(io::Error)) -> Self {
        Self { on_failure }
    }

    fn write(&self, stream: Stream, text: &str) {
        stream.write_line(text).unwrap_or_else(self.on_failure);
    }
}

impl Term for Streams {
    fn print(&mut self, line: &str) {
        self.write(Stream::Out, &printable(line));
    }

    fn value(&mut self, text: &str) {
        self.notice(text);
    }

    fn notice(&mut self, text: &str) {
        self.write(Stream::Err, &printable(text));
    }

    fn error(&mut self, rendered: &str) {
        self.write(Stream::Err, rendered.trim_end_matches('\n'));
    }

    // Nothing is read, so nothing waits for these two.
    fn ready(&mut self) {}

    fn completions(&mut self, _ticket: u64, _start: usize, _words: Vec<String>) {}
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("\x1b[2J\r\x07\u{9b}\x7f"), r"\u{1b}[2J\r\u{7}\u{9b}\u{7f}");
    }

    #[test]
    fn text_stays_as_it_is() {
        let text = "a\tb\n\"né\" \\ 羊 👩‍🌾";
        assert_eq!(printable(text), text);
    }
}
