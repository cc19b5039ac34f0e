//! How soon the terminal answers beside scripts that never yield.

use std::thread;
use std::time::Duration;

use crate::samples::Samples;
use crate::support::World;
use crate::table::Table;

const ROUNDS: u64 = 1000;

pub(crate) fn measure(table: &Table) {
    let world = World::new();
    let peer = world.author("ann", "for i in 0..1000 { task { while true { } } }");
    let mut answers = Samples::default();
    for round in 0..ROUNDS {
        // An uneven pause, so that lines fall on every part of a time slice.
        thread::sleep(Duration::from_micros(1000 + round * 617 % 2000));
        answers.time_line(&peer, &format!("print({round})"), &peer, &round.to_string());
    }
    table.row("an answer beside 1,000 runaway tasks, median", answers.median_ms(), "ms", None);
    table.row("an answer beside 1,000 runaway tasks, p99", answers.percentile_ms(99), "ms", Some(10.0));
}
