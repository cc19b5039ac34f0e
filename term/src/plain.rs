//! Reading without an editor: from a pipe, a file, or a terminal that cannot redraw a line.

use std::io::{self, Write};
use std::sync::mpsc::sync_channel;
use std::thread;

use crate::editor::PROMPT;
use crate::link::Link;
use crate::statements::{Lines, Statements};

/// Lines that may be read ahead of the running one.
const READ_AHEAD: usize = 16;

pub(crate) fn run(link: &Link) -> io::Result<()> {
    // A thread of its own, because standard input cannot be read with a timeout.
    let (send, lines) = sync_channel(READ_AHEAD);
    let read = move || Lines::new(io::stdin().lock()).try_for_each(|line| send.send(line));
    thread::Builder::new().name("term-stdin".into()).spawn(read)?;

    let mut statements = Statements::new(lines);
    loop {
        if link.interactive {
            let _ = io::stderr().write_all(PROMPT.as_bytes());
        }
        match statements.next() {
            Some(Ok(text)) => {
                if link.enter(text).is_break() {
                    return Ok(());
                }
            }
            Some(Err(fault)) => link.say(&format!("error: {fault}")),
            None => break,
        }
    }
    if link.interactive {
        link.quit();
    }
    Ok(())
}
