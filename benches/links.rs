//! What a key and a link cost, and what crosses a link.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::mpsc::sync_channel;
use std::thread;
use std::time::{Duration, Instant};

use zenoh::Wait;
use zenoh::qos::CongestionControl;

use crate::hosts::{Lan, lan, sites};
use crate::kingdoms::{FLOCK, check_calm, check_flight};
use crate::sends::{TALLY, flood};
use crate::support::{PATIENCE, Peer, World, finish};
use crate::table::Table;

/// Those that are compared take turns, and the best round of each counts.
const ROUNDS: u32 = 5;
const LOAD: usize = 100;
const PUTS: u32 = 500_000;

const BIRDS: u32 = 50;
const STAY: Duration = Duration::from_secs(4);

fn private_world(source: &str) -> World {
    let world = World::new();
    world.write("land.goal", source);
    finish(&mut world.orbi("key club.key")).succeeded();
    world
}

/// An owner and a visitor on two hosts, with these flags.
fn pair(lan: &Lan<2>, [owners, visitors]: [&str; 2]) -> (Peer, Peer, World) {
    let world = private_world(TALLY);
    let owner = lan.hosts[0].peer(&world, "ann", &format!("run land.goal {owners}"));
    let visitor = lan.hosts[1].peer(&world, "bob", &format!("join {visitors}"));
    visitor.until_it_holds("tally");
    (owner, visitor, world)
}

fn best_of<const N: usize>(round: impl FnMut(u32) -> [f64; N]) -> [f64; N] {
    (0..ROUNDS).map(round).fold([0.0; N], |best, rates| std::array::from_fn(|at| best[at].max(rates[at])))
}

pub(crate) fn measure_key(table: &Table) {
    for load in [0, LOAD] {
        let lan = lan();
        let pairs = ["--lan", "--lan --key club.key"].map(|flags| pair(&lan, [flags; 2]));
        let [open, private] = best_of(|round| pairs.each_ref().map(|it| flood(&it.0, &it.1, round, load)));
        table.row(&format!("reliable `.` with {load} B of text, on a LAN"), open / 1e3, "k/s", None);
        table.row("what a key takes off that", 100.0 * (1.0 - private / open), "%", Some(15.0));
    }
}

pub(crate) fn measure_rate(table: &Table) {
    let lan = lan();
    let [tcp, tls] = ["192.0.2.1:1", "tls/192.0.2.1:2"].map(|address| {
        pair(
            &lan,
            [&format!("--key club.key --listen {address}"), &format!("--key club.key --connect {address}")],
        )
    });
    let [bare, tcp, tls] = best_of(|round| {
        [zenoh_rate(), flood(&tcp.0, &tcp.1, round, LOAD), flood(&tls.0, &tls.1, round, LOAD)]
    });
    table.row("bare Zenoh over TCP, puts of 100 B", bare / 1e3, "k/s", None);
    table.row("reliable `.` with 100 B of text, over TCP with a key", tcp / 1e3, "k/s", None);
    table.row_at_least("that, against bare Zenoh", tcp / bare, "x", 0.7);
    table.row("over TLS", tls / 1e3, "k/s", None);
}

/// From one session's publisher to another's callback, on loopback.
fn zenoh_rate() -> f64 {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
    let open = |listen: &str, connect: &str| {
        let config = format!(
            "{{ mode: 'peer', listen: {{ endpoints: [{listen}] }}, connect: {{ endpoints: [{connect}] }},
               scouting: {{ multicast: {{ enabled: false }}, gossip: {{ enabled: false }} }} }}"
        );
        zenoh::open(zenoh::Config::from_json5(&config).unwrap()).wait().unwrap()
    };
    let (endpoint, (finished, end)) = (format!("'tcp/{address}'"), sync_channel(1));
    let (far, mut count) = (open(&endpoint, ""), 0);
    let tally = move |_| {
        count += 1;
        (count == PUTS).then(|| finished.send(Instant::now()));
    };
    let _subscriber = far.declare_subscriber("tally").callback_mut(tally).wait().unwrap();
    let near = open("", &endpoint);
    let publisher =
        near.declare_publisher("tally").congestion_control(CongestionControl::Block).wait().unwrap();
    crate::support::eventually(|| {
        publisher.matching_status().wait().unwrap().matching().then_some(()).ok_or("no subscriber".into())
    });
    let start = Instant::now();
    (0..PUTS).for_each(|_| publisher.put(vec![0; LOAD]).wait().unwrap());
    f64::from(PUTS) / (end.recv_timeout(PATIENCE).unwrap() - start).as_secs_f64()
}

/// Birds fly in one cell, where a peer of the author's own site always watches them.
pub(crate) fn measure_traffic(table: &Table) {
    let hatch =
        format!("hatch({BIRDS}, [2000, 0, 0], fn() {{ return spawn Bird() }})\nobject post : Thing {{ }}");
    let (world, sites) = (private_world(&format!("{FLOCK}{hatch}")), sites::<2, 5>(0.01));
    let start = |site: usize, host: usize, line: &str| {
        let line = format!("{line} --key club.key --interface eth0");
        sites.lans[site].hosts[host].peer(&world, &format!("peer{site}{host}"), &line)
    };
    let author = start(0, 1, "run land.goal");
    author.until("len(instances(Bird))", &BIRDS.to_string());
    let others =
        [start(0, 0, "join --listen 203.0.113.1:7447"), start(1, 0, "join --connect 203.0.113.1:7447")];
    let watchers = [
        start(0, 2, "join"),
        start(1, 1, "join"),
        start(1, 2, "join"),
        start(1, 3, "join"),
        start(1, 4, "join"),
    ];
    others
        .iter()
        .chain(&watchers)
        .for_each(|peer| peer.until("[len(peers()), find(\"post\") != nil]", "[8, true]"));

    let rate = |watchers: &[Peer], is_flying: bool| {
        for peer in watchers {
            peer.enter(". me.avatar <- walk([2000, 0, 0], [0, 0, 0])");
            peer.until("len(instances(Bird))", &BIRDS.to_string());
        }
        author.output_of(&format!("fly({is_flying}); wait(2)"));
        watchers.iter().for_each(|peer| drop(peer.ask("fewest-moves()")));
        let (before, start) = (sites.lans[1].bytes_from_afar(), Instant::now());
        thread::sleep(STAY);
        let (bytes, seconds) = (sites.lans[1].bytes_from_afar() - before, start.elapsed().as_secs_f64());
        watchers.iter().filter(|_| is_flying).for_each(|peer| check_flight(peer, seconds));
        bytes as f64 / seconds / 1e3
    };
    let [idle, unwatched, one, four] =
        [(1, false), (1, true), (2, true), (5, true)].map(|it| rate(&watchers[..it.0], it.1));
    check_calm(watchers.iter().chain([&author]));
    table.row("a link between two sites of 3 and 5 peers, idle", idle, "kB/s", None);
    table.row(&format!("with one peer beyond it watching {BIRDS} birds"), one, "kB/s", None);
    table.row("with four watching, against one", four / one, "x", Some(1.1));
    table.row(
        "with none watching, the share of the birds' traffic",
        100.0 * (unwatched - idle) / (one - idle),
        "%",
        Some(1.0),
    );
}
