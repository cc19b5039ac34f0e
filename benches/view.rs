//! What a visitor pays for the part of the world that it cannot see.

use std::thread;
use std::time::{Duration, Instant};

use crate::hosts::lan;
use crate::kingdoms::{FIELD, FLOCK, census, check_calm, check_flight};
use crate::meter::Meter;
use crate::support::{Peer, World};
use crate::table::Table;
use crate::usage::resident_mb;

/// The frames of one district. The visitor stands in one, and the others lie in a row 2 km away.
const POSTS: u64 = 2_000;
const BIRDS: u64 = 100;

const STAY: Duration = Duration::from_secs(4);

pub(crate) fn measure(table: &Table) {
    let (small, large) = (costs(1), costs(10));
    let figures =
        [("resident memory", "MB"), ("bytes received on arriving", "kB"), ("bytes received after", "kB/s")];
    for (at, (figure, unit)) in figures.into_iter().enumerate() {
        table.row(&format!("a visitor's {figure}"), small[at], unit, None);
        table.row("with ten times as much beyond its radius", large[at] / small[at], "x", Some(1.2));
    }
}

fn costs(far_districts: u64) -> [f64; 3] {
    let (world, lan) = (World::new(), lan::<4>());
    let settle = format!(
        "fn settle(middle) {{ plant({POSTS}, middle); hatch({BIRDS}, middle, fn() {{ return spawn Bird() }}) }}
         settle([0, 0, 0])
         for at in 0..{far_districts} {{ settle([2000, 0, 128 * at]) }}"
    );
    world.write("land.goal", format!("{FIELD}{FLOCK}{settle}"));
    let author = lan.hosts[0].peer(&world, "ann", "run land.goal --lan");
    await_districts(&author, far_districts + 1);
    let far = [(1, "cy"), (2, "dee")].map(|(at, name)| lan.hosts[at].peer(&world, name, "join --lan"));
    for peer in &far {
        peer.until_it_holds("tally");
        peer.enter(". me.avatar <- walk([2000, 0, 0], [0, 0, 0]); me.radius = 1500");
        await_districts(peer, far_districts);
    }

    let meter = Meter::on(&lan.hosts[3]);
    let visitor = lan.hosts[3].peer(&world, "bob", "join --lan");
    visitor.until_it_holds("tally");
    await_districts(&visitor, 1);
    // The birds wait until now, so that a slow arrival does not count their moves.
    visitor.output_of("wait(1)");
    let arrival = meter.read().received;
    author.output_of("fly(true); wait(1)");

    let watchers = [&visitor, &far[0], &far[1]];
    watchers.iter().for_each(|peer| drop(peer.ask("fewest-moves()")));
    meter.read();
    let start = Instant::now();
    thread::sleep(STAY);
    let (received, seconds) = (meter.read().received, start.elapsed().as_secs_f64());
    let memory = resident_mb(&visitor);
    watchers.iter().for_each(|peer| check_flight(peer, seconds));
    assert_eq!(visitor.ask("census()"), census(POSTS));
    check_calm(watchers.into_iter().chain([&author]));
    [memory, arrival / 1e3, received / seconds / 1e3]
}

/// Waits until the peer holds that many, and no more.
#[track_caller]
fn await_districts(peer: &Peer, count: u64) {
    let frames = format!("[{}, {}]", POSTS * count, BIRDS * count);
    peer.until("[len(instances(Post)), len(instances(Bird))]", &frames);
}
