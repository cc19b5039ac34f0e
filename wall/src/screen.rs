//! A screen's side. It follows the conductor that came last, and so goes back to the one before when that leaves.

use std::collections::BTreeMap;
use std::time::Duration;

use orbi_display::Tile;
use orbi_net::{Scope, WorldKey};
use orbi_proc::Audience;

use crate::line::{self, Heard, Line, Message};
use crate::{Layout, Screen};

/// How often an idle screen looks to its window.
const IDLE: Duration = Duration::from_millis(50);

/// Messages that are taken before a frame is drawn, however many more wait.
const MOST_AT_ONCE: usize = 1024;

/// Until `must_end`, or until its window is closed. Call it on the process's main thread.
pub fn show(
    layout: &Layout,
    screen: &Screen,
    scope: Scope,
    key: Option<WorldKey>,
    must_end: impl Fn() -> bool,
    say: impl Fn(&str),
) -> Result<(), String> {
    let driver = line::bind(&layout.name, &screen.name, scope, key)?;
    let title = format!("orbi: {} of {}", screen.name, layout.name);
    let mut tile =
        Tile::open(&title, screen.pixels, screen.at, layout.quality).map_err(|cause| cause.to_string())?;
    let line = Line::start(driver).map_err(|cause| cause.to_string())?;
    let (mut conductors, mut followed) = (BTreeMap::new(), None);
    let mut unswapped: Option<(u64, Box<dyn FnOnce()>)> = None;
    while !must_end() && tile.is_open() {
        // Of several frames that wait, only the last is drawn.
        let mut due = None;
        for heard in line.heard.recv_timeout(IDLE).into_iter().chain(line.heard.try_iter()).take(MOST_AT_ONCE)
        {
            match heard {
                Heard::Message(peer, Message::Conduct(since)) => _ = conductors.insert(peer, since),
                Heard::Left(peer) => {
                    conductors.remove(&peer);
                    followed.take_if(|it| *it == peer);
                }
                Heard::Notice(text) => say(&text),
                Heard::Message(peer, message) if followed == Some(peer) => match message {
                    Message::Changes { now, is_first, changes } => {
                        is_first.then(|| tile.clear());
                        tile.now = now;
                        changes.into_iter().for_each(|change| change.apply(&mut tile));
                    }
                    Message::Draw { number, now, waits } => (tile.now, due) = (now, Some((number, waits))),
                    Message::Swap(number) => {
                        unswapped.take_if(|it| it.0 <= number).into_iter().for_each(|it| it.1());
                        due = due.map(|(drawn, waits)| (drawn, waits && drawn > number));
                    }
                    _ => {}
                },
                Heard::Message(..) | Heard::Joined(..) => {}
            }
        }
        let latest = conductors.iter().max_by_key(|it| (it.1, it.0)).map(|it| *it.0);
        if latest != followed {
            followed.into_iter().for_each(|peer| line.send(Audience::Peer(peer), &Message::Leave));
            latest.into_iter().for_each(|peer| line.send(Audience::Peer(peer), &Message::Follow));
            (followed, due, unswapped) = (latest, None, None);
        }
        match (followed, due) {
            (None, _) => {
                unswapped = None;
                tile.draw(&[]).map_err(|cause| cause.to_string())?();
            }
            (Some(conductor), Some((number, waits))) => {
                drop(unswapped.take());
                let swap = tile.draw(&screen.panes).map_err(|cause| cause.to_string())?;
                line.send(Audience::Peer(conductor), &Message::Drawn(number));
                if waits { unswapped = Some((number, swap)) } else { swap() }
            }
            _ => {}
        }
    }
    Ok(())
}
