//! The traffic of moving frames between two hosts, in each way of sharing them.

use std::thread;
use std::time::{Duration, Instant};

use crate::hosts::lan;
use crate::kingdoms::{FLOCK, agree, check_calm, check_flight};
use crate::meter::Meter;
use crate::support::World;
use crate::table::Table;

const BIRDS: u32 = 200;

/// Several rounds of checksums.
const FLIGHT: Duration = Duration::from_secs(5);

pub(crate) fn measure(table: &Table) {
    let [distributed, replicated, coarse] = ["Bird", "ReplicatedBird", "CoarseBird"].map(bytes_a_second);
    table.row("200 moving frames, distributed", distributed / 1e3, "kB/s", None);
    table.row("replicated, as a share of that", replicated / distributed * 100.0, "%", Some(2.0));
    table.row("with `transient(0.01) slot pos`, as a share of that", coarse / distributed * 100.0, "%", None);
}

/// Both ways, so that acknowledgements and requests for repair count.
fn bytes_a_second(class: &str) -> f64 {
    let (world, lan) = (World::new(), lan::<2>());
    world.write(
        "sky.goal",
        format!("{FLOCK}\nhatch({BIRDS}, [0, 0, 0], fn() {{ return spawn {class}() }})\nobject sun"),
    );
    let owner = lan.hosts[0].peer(&world, "ann", "run sky.goal --lan");
    let visitor = lan.hosts[1].peer(&world, "bob", "join --lan");
    visitor.until_it_holds("sun");
    visitor.until("len(instances(Bird))", &BIRDS.to_string());
    let meter = Meter::on(&lan.hosts[0]);
    owner.output_of("fly(true); wait(1)");

    visitor.ask("fewest-moves()");
    meter.read();
    let start = Instant::now();
    thread::sleep(FLIGHT);
    let traffic = meter.read();
    let seconds = start.elapsed().as_secs_f64();
    check_flight(&visitor, seconds);

    owner.output_of("fly(false)");
    agree([&owner, &visitor], "perches()");
    check_calm([&owner, &visitor]);
    (traffic.sent + traffic.received) / seconds
}
