//! A crowd's bones through a link, and edits to that crowd from another site.

use std::thread;
use std::time::{Duration, Instant};

use crate::hosts::{Host, lan, sites};
use crate::kingdoms::check_calm;
use crate::meter::Meter;
use crate::support::{Peer, World, finish};
use crate::table::Table;
use crate::usage::cpu_time;

const FIGURES: u32 = 1200;
const STAY: Duration = Duration::from_secs(5);

/// Seconds each way.
const DELAY: f64 = 0.02;
const EDITS: usize = 40;

/// Every bone of a walking figure turns on every tick.
fn host_crowd(world: &World, host: &Host, flags: &str) -> Peer {
    world.write(
        "land.goal",
        format!(
            r#"object crowd : Thing {{ }}
            for n in 0..{FIGURES} {{ spawn Figure(parent = crowd, name = "f{{n}}", pos = [n % 40, 0, n / 40], phase = n * tick) }}
            let first-figure = children-of(crowd)[0]
            watch(first-figure, "label", fn(old, now) {{ first-figure.glow += 1 }})
            fn walk() {{ for it in children-of(crowd) {{ it.clip = "walk" }} }}
            offer(crowd, "", true); print("ready")"#
        ),
    );
    let peer = host.peer(world, "ann", &format!("run land.goal --at 9000,0 {flags}"));
    peer.prints(0, "ready");
    peer
}

/// It goes out of the crowd's sight before they meet, so all that it gets comes by the link.
fn linked_guest(world: &World, host: &Host, flags: &str, terms: &str) -> Peer {
    world.write("desk.goal", "");
    let peer = host.peer(world, "bob", &format!("run desk.goal --at 0,0 {flags}"));
    peer.enter(&format!(r#"let link = open-link("ann", "crowd", nil, [{terms}])"#));
    let count = 1 + 41 * FIGURES;
    while peer.ask("wait(1) or link.root and len(subtree(link.root))") != count.to_string() {
        check_calm([&peer]);
    }
    peer
}

pub(crate) fn measure(table: &Table) {
    let (world, lan) = (World::new(), lan::<2>());
    let ann = host_crowd(&world, &lan.hosts[0], "--lan");
    let bob = linked_guest(&world, &lan.hosts[1], "--lan", r#""kind": "pull""#);
    ann.output_of("walk(); wait(2)");
    let meter = Meter::on(&lan.hosts[1]);
    let taken = || bob.ask("link <- taken()").parse::<f64>().unwrap();
    let (before, cpu, start) = (taken(), [&ann, &bob].map(cpu_time), Instant::now());
    meter.read();
    thread::sleep(STAY);
    let (bytes, updates, seconds) = (meter.read().received, taken() - before, start.elapsed().as_secs_f64());
    table.row_at_least(
        "bones' updates applied at another process",
        updates / seconds / 1e3,
        "k/s",
        1440.0 * 0.99,
    );
    table.row("bytes on the wire for each", bytes / updates, "B", Some(12.0));
    for (side, (peer, before)) in
        ["the sender", "the receiver"].into_iter().zip([&ann, &bob].into_iter().zip(cpu))
    {
        table.row(
            &format!("CPU time of one, at {side}"),
            (cpu_time(peer) - before).as_secs_f64() * 1e6 / updates,
            "µs",
            None,
        );
    }
    ann.output_of("for it in children-of(crowd) { it.clip = nil }");
    let poses = |root| {
        format!("sum(map(children-of({root}), fn(it) {{ return sum(flatten(values(pose-of(it)))) }}))")
    };
    bob.until(&poses("link.root"), &ann.ask(&poses("crowd")));
    check_calm([&ann, &bob]);
}

/// The editor takes all but the bones' turns. It times a change until what that has caused there is back.
pub(crate) fn measure_edits(table: &Table) {
    let (world, sites) = (World::new(), sites::<2, 1>(DELAY));
    finish(&mut world.orbi("key club.key")).succeeded();
    let ann = host_crowd(&world, &sites.lans[0].hosts[0], "--key club.key --listen 203.0.113.1:7447");
    let (start, terms) = (Instant::now(), r#""kind": "feedback", "level": "optional""#);
    let bob =
        linked_guest(&world, &sites.lans[1].hosts[0], "--key club.key --connect 203.0.113.1:7447", terms);
    table.row("until the crowd has crossed 10 Mbit/s", start.elapsed().as_secs_f64(), "s", None);
    bob.output_of(r#"link <- settle(); let it = part-of(link.root, "f0"); watch(it, "glow", fn(old, now) { print("back") })"#);
    ann.output_of("walk(); wait(2)");
    let edit = |n| {
        let (seen, start) = (bob.out.len(), Instant::now());
        bob.enter(&format!("it.label = \"{n}\""));
        1e3 * ((bob.prints(seen, "back") - start).as_secs_f64() - 2.0 * DELAY)
    };
    let mut delays: Vec<f64> = (0..EDITS).map(edit).collect();
    delays.sort_by(f64::total_cmp);
    table.row("an edit's answer, beyond the round trip: median", delays[EDITS / 2], "ms", Some(50.0));
    table.row("the worst", delays[EDITS - 1], "ms", Some(50.0));
    check_calm([&ann, &bob]);
}
