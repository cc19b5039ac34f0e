//! What a headless peer costs to start and to keep.

use std::thread;
use std::time::{Duration, Instant};

use crate::samples::Samples;
use crate::support::{Peer, World};
use crate::table::Table;
use crate::usage::{cpu_time, resident_mb};

const PEERS: [(&str, &str); 2] = [("`join` alone", "join"), ("the meadow", "run")];
const STARTS: usize = 21;
const SETTLING: Duration = Duration::from_secs(1);
const IDLING: Duration = Duration::from_secs(5);

/// Each start is a first one, which also makes and saves an identity.
pub(crate) fn measure_start(table: &Table) {
    for (label, command) in PEERS {
        let mut starts = Samples::default();
        for _ in 0..STARTS {
            let world = World::new();
            let start = Instant::now();
            let peer = Peer::start(&mut world.headless("ann", command));
            peer.enter("print(\"up\")");
            starts.push(peer.prints(0, "up") - start);
        }
        table.row(&format!("{label}: to the first answer, median"), starts.median_ms(), "ms", Some(100.0));
    }
}

pub(crate) fn measure_idle(table: &Table) {
    for (label, command) in PEERS {
        let world = World::new();
        let peer = Peer::start(&mut world.headless("ann", command));
        peer.until("true", "true");
        thread::sleep(SETTLING);
        let (before, start) = (cpu_time(&peer), Instant::now());
        thread::sleep(IDLING);
        let share = (cpu_time(&peer) - before).div_duration_f64(start.elapsed());
        table.row(&format!("{label}: share of a core"), share * 100.0, "%", Some(2.0));
        table.row(&format!("{label}: resident memory"), resident_mb(&peer), "MB", Some(30.0));
    }
}
