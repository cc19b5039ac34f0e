//! Cuts a stream of bytes into lines, and lines into statements.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use crate::command;

/// The most that one line or statement may hold, so that input without an end cannot fill memory.
const MAX_BYTES: usize = 1 << 20;

/// How long a statement that could end, such as an `if` with no `else`, waits for a line that goes on.
const LOOK_AHEAD: Duration = Duration::from_millis(100);

pub(crate) struct Line {
    /// With a fault, as much as shows where the statement ends.
    text: String,
    fault: Option<String>,
}

pub(crate) struct Lines<R> {
    input: Option<R>,
    number: usize,
}

impl<R: BufRead> Lines<R> {
    pub(crate) fn new(input: R) -> Self {
        Self { input: Some(input), number: 0 }
    }

    fn read(input: &mut R, number: usize) -> io::Result<Option<Line>> {
        let mut bytes = Vec::new();
        if input.take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(None);
        }
        let fault = |what| Some(format!("line {number} of the input {what}, so its statement was skipped"));
        if bytes.pop_if(|last| *last == b'\n').is_none() && bytes.len() > MAX_BYTES {
            input.skip_until(b'\n')?;
            let fault = fault(format!("is longer than {} MiB", MAX_BYTES >> 20));
            return Ok(Some(Line { text: String::new(), fault }));
        }
        bytes.pop_if(|last| *last == b'\r');
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        Ok(Some(match str::from_utf8(bytes) {
            Ok(text) => Line { text: text.into(), fault: None },
            Err(error) => {
                let (valid, rest) = bytes.split_at(error.valid_up_to());
                let column = String::from_utf8_lossy(valid).chars().count() + 1;
                // A letter in each bad byte's place keeps names, strings and brackets as they were meant.
                let text = String::from_utf8_lossy(bytes).replace(char::REPLACEMENT_CHARACTER, "x");
                Line {
                    text,
                    fault: fault(format!("is not UTF-8 (the byte 0x{:02X}, in column {column})", rest[0])),
                }
            }
        }))
    }
}

impl<R: BufRead> Iterator for Lines<R> {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        self.number += 1;
        Self::read(self.input.as_mut()?, self.number).unwrap_or_else(|error| {
            self.input = None;
            Some(Line { text: String::new(), fault: Some(format!("cannot read standard input: {error}")) })
        })
    }
}

/// Yields each statement or command, or why one was skipped. A bad line takes its whole statement with it:
/// the rest of a block must not run as if it stood alone.
pub(crate) struct Statements {
    lines: Receiver<Line>,
    held: Option<Line>,
}

impl Statements {
    pub(crate) fn new(lines: Receiver<Line>) -> Self {
        Self { lines, held: None }
    }

    fn first_line(&mut self) -> Option<Line> {
        self.held.take().or_else(|| self.lines.iter().find(|line| !line.is_blank()))
    }

    fn soon(&self) -> Option<Line> {
        std::iter::from_fn(|| self.lines.recv_timeout(LOOK_AHEAD).ok()).find(|line| !line.is_blank())
    }

    fn continuation(&mut self, text: &str) -> Option<Line> {
        let (line, belongs) = if !goal_syntax::is_complete(text) {
            let line = self.lines.recv().ok()?;
            let belongs = !command::is_known(&line.text);
            (line, belongs)
        } else if goal_syntax::may_continue(text) {
            let line = self.soon()?;
            let belongs = line.goes_on();
            (line, belongs)
        } else if text.contains('{') && !goal_syntax::parse(text).1.is_empty() {
            // Past a syntax error, only the layout shows where the block ends.
            let line = self.soon()?;
            let closes = line.text.trim_start().starts_with([')', ']', '}']);
            let belongs = closes || line.goes_on() || indent(&line.text) > indent(text);
            (line, belongs)
        } else {
            return None;
        };
        if belongs {
            return Some(line);
        }
        self.held = Some(line);
        None
    }
}

impl Iterator for Statements {
    type Item = Result<String, String>;

    fn next(&mut self) -> Option<Self::Item> {
        let Line { mut text, mut fault } = self.first_line()?;
        while !command::is_command(&text)
            && let Some(line) = self.continuation(&text)
        {
            text.extend(["\n", &line.text]);
            fault = fault.or(line.fault);
            if text.len() > MAX_BYTES {
                return Some(Err(format!("a statement is longer than {} MiB", MAX_BYTES >> 20)));
            }
        }
        Some(fault.map_or(Ok(text), Err))
    }
}

impl Line {
    fn is_blank(&self) -> bool {
        self.fault.is_none() && self.text.trim_start().chars().next().is_none_or(|first| first == '#')
    }

    fn goes_on(&self) -> bool {
        let ends_name = |c: char| !c.is_alphanumeric() && c != '_' && c != '-';
        matches!(self.text.trim_start().split(ends_name).next(), Some("else" | "catch"))
    }
}

fn indent(text: &str) -> usize {
    text.len() - text.trim_start().len()
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    fn feed(input: &[u8]) -> (std::sync::mpsc::Sender<Line>, Statements) {
        let (send, lines) = channel();
        Lines::new(input).for_each(|line| send.send(line).unwrap());
        (send, Statements::new(lines))
    }

    fn cut(input: &[u8]) -> Vec<String> {
        let (_, statements) = feed(input);
        statements.map(|statement| statement.unwrap_or_else(|fault| format!("! {fault}"))).collect()
    }

    #[test]
    fn a_statement_may_span_lines() {
        assert_eq!(cut(b"fn f() {\n\n  g(1,\n 2)\n}\n# note\n\nf()"), ["fn f() {\n\n  g(1,\n 2)\n}", "f()"]);
    }

    #[test]
    fn else_and_catch_may_start_a_line() {
        assert_eq!(cut(b"if a { }\n# why\nelse if b { }\nelse { }\n"), ["if a { }\nelse if b { }\nelse { }"]);
        assert_eq!(cut(b"try { }\ncatch e { }\nf()\n"), ["try { }\ncatch e { }", "f()"]);
        assert_eq!(cut(b"if a { }\nelse-where()\n"), ["if a { }", "else-where()"]);
    }

    #[test]
    fn a_lone_if_does_not_wait_for_more_input() {
        let (_still_open, mut statements) = feed(b"if a { }\n");
        assert_eq!(statements.next(), Some(Ok("if a { }".into())));
    }

    #[test]
    fn a_byte_order_mark_and_crlf_are_dropped() {
        assert_eq!(cut(b"\xef\xbb\xbff(\r\n)\r\n:quit\r\n"), ["f(\n)", ":quit"]);
    }

    #[test]
    fn an_unfinished_statement_is_sent_at_a_command_or_the_end() {
        assert_eq!(cut(b"f(1,\n:peers\ng("), ["f(1,", ":peers", "g("]);
    }

    #[test]
    fn a_bad_line_takes_its_block_with_it() {
        assert_eq!(
            cut(b"while caf\xe9 {\n  harm()\n}\nf()\n"),
            [
                "! line 1 of the input is not UTF-8 (the byte 0xE9, in column 10), so its statement was skipped",
                "f()"
            ]
        );
    }

    #[test]
    fn a_syntax_error_takes_its_block_with_it() {
        let block = "if false {\n  let x = = 2\n  harm()\n}\nelse {\n  harm()\n}";
        assert_eq!(cut(format!("{block}\nf()\n").as_bytes()), [block, "f()"]);
    }

    #[test]
    fn the_limit_on_a_line_is_exact() {
        let line = |length| [&vec![b'a'; length][..], b"\nf()\n"].concat();
        assert_eq!(cut(&line(MAX_BYTES))[0].len(), MAX_BYTES);
        assert_eq!(
            cut(&line(MAX_BYTES + 1)),
            ["! line 1 of the input is longer than 1 MiB, so its statement was skipped", "f()"]
        );
    }
}
