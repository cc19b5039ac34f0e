//! The kingdoms that several subjects share, and the checks that their peers are sound.

use crate::support::{Peer, eventually};

pub(crate) const FIELD: &str = include_str!("kingdoms/field.goal");
pub(crate) const FLOCK: &str = include_str!("kingdoms/flock.goal");

pub(crate) fn field_of(posts: u64) -> String {
    format!("{FIELD}\nplant({posts}, [0, 0, 0])")
}

/// What the field's `census()` gives on a peer that holds all of one planting.
pub(crate) fn census(posts: u64) -> String {
    format!("[{posts}, {}]", (0..posts).sum::<u64>())
}

/// A line that prints "held" as soon as its peer holds that many posts.
pub(crate) fn await_posts(posts: u64) -> String {
    let arrival = "while find(\"tally\") == nil { wait(0) }";
    format!("{arrival}\nwhile len(instances(Post)) < {posts} {{ wait(0) }}; print(\"held\")")
}

/// A peer that missed most of a flight would make its traffic look cheap.
#[track_caller]
pub(crate) fn check_flight(peer: &Peer, seconds: f64) {
    let moves: f64 = peer.ask("fewest-moves()").parse().unwrap();
    let ticks = seconds * 60.0;
    assert!(moves.is_finite() && moves > ticks / 4.0, "a bird made {moves} moves in {ticks} ticks");
}

/// Waits until all give one answer.
#[track_caller]
pub(crate) fn agree<'a>(peers: impl IntoIterator<Item = &'a Peer> + Clone, expression: &str) {
    eventually(|| {
        let mut answers: Vec<_> = peers.clone().into_iter().map(|peer| peer.ask(expression)).collect();
        answers.dedup();
        match &answers[..] {
            [answer] if answer != "an error" => Ok(()),
            _ => Err(format!("no agreement on {expression}: {answers:#?}")),
        }
    });
}

/// A run in which anybody met an error has measured something else.
#[track_caller]
pub(crate) fn check_calm<'a>(peers: impl IntoIterator<Item = &'a Peer>) {
    for peer in peers {
        assert!(errors(peer).is_empty(), "{:#?}\n{}", errors(peer).first(), peer.complaints());
    }
}

pub(crate) fn errors(peer: &Peer) -> Vec<String> {
    peer.err.since(0).into_iter().filter(|line| line.starts_with("error")).collect()
}
