//! Checksums, hosts, PDUs and recordings.

use std::net::{Ipv4Addr, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

use goal_low::{FrameId, KingdomId};
use orbi_proc::{Arrival, Entry, Kept, Listing, Recorded, Recorder};
use orbi_record::Writer;

use crate::hosts::lan;
use crate::kingdoms::check_calm;
use crate::meter::Meter;
use crate::support::{Peer, World};
use crate::table::Table;
use crate::usage::{cpu_time, kernel_time};

const STAY: Duration = Duration::from_secs(4);
const ROUNDS: usize = 3;

fn pucks(arena: &str, class: &str, parent: &str) -> String {
    format!(
        "object rink : {arena} {{ }}
        class Puck : {class} {{
          local slot nudge = 0
          method advance(body, input, dt) {{ body[\"velocity\"].z += self.nudge; self.nudge = 0; return body }}
        }}
        for n in 0..20 {{ spawn Puck({parent} shape = \"sphere\", pos = [n * 2, 5, 0], gravity = 0, velocity = [0, 0.1, 0.2], spin = [1, 0, 0]) }}"
    )
}

/// Twenty bodies drift: as Obstacles, and as Bodies, whose state is sent.
pub(crate) fn measure_checksums(table: &Table) {
    let run = |source: String, then: &dyn Fn(&Peer)| {
        let (world, lan) = (World::new(), lan::<2>());
        world.write("land.goal", source);
        let ann = lan.hosts[0].peer(&world, "ann", "run land.goal --lan");
        let bob = lan.hosts[1].peer(&world, "bob", "join --lan");
        bob.until_it_holds("rink");
        bob.output_of("wait(1)");
        let meter = Meter::on(&lan.hosts[1]);
        meter.read();
        thread::sleep(STAY);
        let rate = meter.read().received / STAY.as_secs_f64();
        then(&bob);
        check_calm([&ann, &bob]);
        rate
    };
    let diverge = |bob: &Peer| {
        let find = "let count = rink <- repairs(); let start = time(); instances(Puck)[0].nudge = 1e-9
            while (rink <- repairs()) == count { wait(0) }; print(time() - start); wait(2.2)";
        let time = |_| bob.output_of(&format!("if true {{ {find} }}"))[0].parse::<f64>().unwrap();
        table.row(
            "until a divergence of 1 nm/s is found, at worst",
            (0..5).map(time).fold(0.0, f64::max),
            "s",
            Some(1.0),
        );
    };
    let state = run(pucks("Thing", "Body", ""), &|_| {});
    let arena = run(pucks("Arena", "Obstacle", "parent = rink,"), &diverge);
    let quiet = run(pucks("Arena", "Thing", "").replace("0..20", "0..0"), &|_| {});
    table.row("20 Bodies' state, on the wire", state / 1e3, "kB/s", None);
    table.row("all of an Arena's traffic for them", arena / 1e3, "kB/s", None);
    table.row(
        "what that has over an empty one, against the state",
        100.0 * (arena - quiet) / state,
        "%",
        Some(1.0),
    );
}

const WALKERS: u32 = 2000;

/// The author is far away, and so gets only commits.
pub(crate) fn measure_hosts(table: &Table) {
    let world = World::new();
    let source = format!(
        "allow-hosts(true)
        class Walker : Thing {{
          slot heading = tau * random()
          every tick {{
            self.heading += noise(self.pos / 50) * dt
            self.rot = [0, self.heading, 0]
            self.pos += forward-of(self.rot) * 1.5 * dt
          }}
        }}
        fn hatch() {{ for n in 0..{WALKERS} {{ spawn Walker(pos = [4096 + 4096 * random(), 0, 4096 + 4096 * random()]) }} }}
        fn own() {{ return count-where(instances(Walker), fn(it) {{ return owner-of(it) == me }}) }}"
    );
    let host = |name| Peer::start(&mut world.headless(name, "join --host"));
    let (ann, one) = (world.author("ann", &source), host("one"));
    ann.output_of("hatch(); while own() > 0 { wait(0.5) }; wait(3)");
    let load = |hosts: &[&Peer]| {
        let round = |_| {
            let before: Vec<_> = hosts.iter().map(|it| cpu_time(it)).collect();
            thread::sleep(STAY);
            hosts.iter().zip(before).map(|(it, before)| cpu_time(it) - before).max().unwrap()
        };
        (0..ROUNDS).map(round).min().unwrap().as_secs_f64() / STAY.as_secs_f64()
    };
    let alone = load(&[&one]);
    let two = host("two");
    ann.output_of("wait(8)");
    let shared = load(&[&one, &two]);
    assert!([&one, &two].iter().all(|it| it.ask("own()").parse::<u32>().unwrap() > WALKERS * 2 / 5));
    check_calm([&ann, &one, &two]);
    table.row(&format!("one host's CPU for {WALKERS} walkers"), 100.0 * alone, "%", None);
    table.row("the busier of two, against that", shared / alone, "x", Some(0.6));
}

const ENTITIES: u32 = 2000;
const PDU_RATE: f64 = 60_000.0;

/// Each PDU is a datagram, and moves its entity.
pub(crate) fn measure_pdus(table: &Table) {
    let [socket, free] = [(); 2].map(|()| UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    let (world, address) = (World::new(), { free }.local_addr().unwrap());
    let gate = Peer::start(&mut world.headless("gate", &format!("gateway dis --udp {address} --origin 0,0")));
    gate.until("true", "true");
    let mut pdu = [0; 144];
    pdu[..16].copy_from_slice(&[7, 1, 1, 1, 0, 0, 0, 0, 0, 144, 0, 0, 0, 1, 0, 2]);
    let (count, start, cpu) = ((PDU_RATE * STAY.as_secs_f64()) as u32, Instant::now(), cpu_time(&gate));
    for at in 0..count {
        if at % 100 == 0 {
            thread::sleep(Duration::from_secs_f64(f64::from(at) / PDU_RATE).saturating_sub(start.elapsed()));
        }
        pdu[16..18].copy_from_slice(&((at % ENTITIES) as u16).to_be_bytes());
        let place = [6_378_137, at % ENTITIES, at / ENTITIES].map(|it| f64::from(it).to_be_bytes());
        pdu[48..72].copy_from_slice(place.as_flattened());
        socket.send_to(&pdu, address).unwrap();
    }
    let sent = start.elapsed();
    let last = format!(
        "count-where(instances(Proxy), fn(it) {{ return round(it.pos.z) == -{} }})",
        count / ENTITIES - 1
    );
    gate.until(&last, &ENTITIES.to_string());
    let (lag, taken) =
        (start.elapsed() - sent, gate.ask(r#"gateway-counts()["entity states"]"#).parse::<f64>().unwrap());
    table.row_at_least(
        &format!("PDUs taken in, for {ENTITIES} entities"),
        taken / sent.as_secs_f64() / 1e3,
        "k/s",
        50.0,
    );
    table.row("lost, of those sent", 100.0 * (1.0 - taken / f64::from(count)), "%", None);
    table.row("until every proxy has the last", lag.as_secs_f64() * 1e3, "ms", None);
    table.row(
        "the gateway's CPU",
        100.0 * (cpu_time(&gate) - cpu).as_secs_f64() / sent.as_secs_f64(),
        "%",
        None,
    );
    check_calm([&gate]);
}

const BIRDS: u64 = 1000;
const BIRD: &str = "class Bird : Thing {
  slot turn = 0
  every tick { self.turn += dt; self.pos = [cos(self.turn), 5, sin(self.turn)] * 20 }
}";

/// Processes differ by more than what is measured, so each kind counts by the least of several.
pub(crate) fn measure_recording(table: &Table) {
    let run = |flag: &str| {
        let world = World::new();
        world.write("land.goal", format!("{BIRD}; for n in 0..{BIRDS} {{ spawn Bird(turn = n) }}"));
        let peer = Peer::start(&mut world.headless("ann", &format!("run land.goal {flag}")));
        peer.output_of("wait(1)");
        let before = [kernel_time(&peer), cpu_time(&peer)];
        thread::sleep(STAY);
        [kernel_time(&peer) - before[0], cpu_time(&peer) - before[1]]
    };
    let rounds: Vec<_> = (0..2 * ROUNDS).map(|_| ["", "--record tape.db"].map(run)).collect();
    let [plain, taped] = [0, 1].map(|kind| rounds.iter().map(|it| it[kind]).min().unwrap());
    table.row("the kernel's CPU, unrecorded", 100.0 * plain[0].div_duration_f64(STAY), "%", None);
    for (at, (what, most)) in
        [("the kernel's time", Some(5.0)), ("the process's", None)].into_iter().enumerate()
    {
        table.row(
            &format!("recording {BIRDS} moving frames adds to {what}"),
            100.0 * (taped[at].div_duration_f64(plain[at]) - 1.0),
            "%",
            most,
        );
    }
}

/// The hour is written straight to the recorder, as a kernel would give it.
pub(crate) fn measure_seek(table: &Table) {
    let (world, id) = (World::new(), KingdomId(1));
    let mut writer = Writer::create(&world.path("hour.db"), "bench").unwrap();
    let units = vec![(goal_low::UnitId(1), false, vec![("main.goal".into(), BIRD.into())])];
    let listing = Listing { id, name: "land".into(), origin: [0.0; 2], units, values: Vec::new() };
    let arrival = |rank: u64| {
        Entry::Came(
            FrameId(!rank),
            Arrival { kingdom: id, class: (id, "Bird".into()), rank, slots: Vec::new() }.into(),
        )
    };
    let head = [Recorded::Kingdom(listing), Recorded::Name(0, "pos".into())].map(|it| (0.0, it));
    writer.record(0.0, (0..BIRDS).map(arrival).collect(), head.into());
    for seconds in (1..=20 * 3600).map(|at| f64::from(at) / 20.0) {
        let moved = |rank: u64| {
            Entry::Set(FrameId(!rank), 0, Kept::Vector([(seconds + rank as f64).cos() * 20.0, seconds, 0.5]))
        };
        writer.record(seconds, (0..BIRDS).map(moved).collect(), Vec::new());
    }
    writer.finish().unwrap();
    std::fs::File::open(world.path("hour.db")).unwrap().sync_all().unwrap();
    table.row(
        "an hour of 1,000 moving frames",
        world.path("hour.db").metadata().unwrap().len() as f64 / 1e9,
        "GB",
        None,
    );
    let (peer, mut chance) =
        (Peer::start(&mut world.headless("ann", "replay hour.db --paused")), fastrand::Rng::with_seed(1));
    peer.until("len(instances(Bird))", "1000");
    let mut seek = |_| {
        let (when, seen, start) = (chance.u32(1..=3600).to_string(), peer.out.len(), Instant::now());
        peer.enter(&format!(":seek {when}\nprint(min(map(instances(Bird), fn(it) {{ return it.pos.y }})))"));
        (peer.prints(seen, &when) - start).as_secs_f64() * 1e3
    };
    let mut times: Vec<_> = (0..100).map(&mut seek).collect();
    times.sort_by(f64::total_cmp);
    table.row("a seek, with a query: median", times[50], "ms", None);
    table.row("the slowest of 100", times[99], "ms", Some(200.0));
}
