//! How soon a late joiner holds a large world, and what that does to the ticks of those already there.

use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

use crate::kingdoms::{await_posts, census, check_calm, field_of};
use crate::samples::Samples;
use crate::support::{Peer, World};
use crate::table::Table;

const POSTS: u64 = 10_000;
const ROUNDS: usize = 7;

/// Lets a tick that was held up arrive, and the last joiner's leaving pass.
const PAUSE: Duration = Duration::from_millis(300);

const METRONOME: &str = r#"class Metronome { every tick { print("tick", time()) } }"#;

pub(crate) fn measure(table: &Table) {
    let world = World::new();
    let owner = world.author("ann", &format!("{METRONOME}\n{}", field_of(POSTS)));
    let third = world.visitor("bob", "tally");
    for peer in [&owner, &third] {
        peer.until("census()", &census(POSTS));
        peer.output_of("new Metronome(); wait(0.5)");
    }
    let (mut joins, mut busy, mut quiet) = (Samples::default(), Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let start = Instant::now();
        let mut joiner = Peer::start(&mut world.headless(&format!("joiner{round}"), "join"));
        joiner.enter(&await_posts(POSTS));
        let held = joiner.prints(0, "held");
        joins.push(held - start);
        busy.push(start..held);
        assert_eq!(joiner.ask("census()"), census(POSTS));
        check_calm([&owner, &third, &joiner]);
        joiner.quit();

        thread::sleep(PAUSE);
        let calm = Instant::now();
        quiet.push(calm..calm + (held - start));
        thread::sleep(held - start + PAUSE);
    }
    table.row("until a joiner holds 10,000 frames, median", joins.median_ms(), "ms", Some(1000.0));
    for (who, peer) in [("the owner", &owner), ("a third peer", &third)] {
        for (when, spans, limit) in [("meanwhile", &busy, Some(10.0)), ("with no joiner", &quiet, None)] {
            let worst = worst_ticks(peer, spans);
            table.row(&format!("the latest tick of {who} {when}, median"), worst.median_ms(), "ms", limit);
            table.row(
                &format!("the latest tick of {who} {when}, worst"),
                worst.percentile_ms(100),
                "ms",
                limit,
            );
        }
    }
}

/// The lateness of the worst tick that was due in each span. A tick prints its nominal time, and the one
/// whose line came soonest after that counts as punctual.
fn worst_ticks(peer: &Peer, spans: &[Range<Instant>]) -> Samples {
    let tick = |(came, line): (Instant, String)| {
        Some((came, Duration::from_secs_f64(line.strip_prefix("tick ")?.parse().ok()?)))
    };
    let ticks: Vec<_> = peer.out.timed().into_iter().filter_map(tick).collect();
    let zero = ticks.iter().map(|&(came, time)| came - time).min().expect("no tick was printed");
    let mut worst = Samples::default();
    for span in spans {
        let due = ticks.iter().filter(|(_, time)| span.contains(&(zero + *time)));
        worst.push(due.map(|&(came, time)| came - (zero + time)).max().expect("the ticks stopped"));
    }
    worst
}
