//! What one sender puts on the wire for one workload, as its audience grows and as it loses packets.

use crate::hosts::{Host, lan};
use crate::kingdoms::{FLOCK, agree, check_calm, check_flight};
use crate::meter::Meter;
use crate::support::{Peer, World};
use crate::table::Table;

const TICKS: u32 = 180;
const SENDS_A_TICK: u32 = 20;
const BIRDS: u32 = 50;

const BOARD: &str = r#"
object board : Thing {
  slot count = 0
  slot note = ""
  method pin(note) { self.count += 1; self.note = note }
}"#;

pub(crate) fn measure(table: &Table) {
    let [pair] = bytes_among::<2, 1>([0]);
    let [crowd, lossy] = bytes_among::<30, 2>([0, 5]);
    for (at, workload) in ["reliable sends", "moving frames"].into_iter().enumerate() {
        table.row(&format!("{workload}: bytes sent, with 2 peers"), pair[at] / 1e3, "kB", None);
        table.row(&format!("{workload}: with 30, over that"), crowd[at] / pair[at], "x", Some(1.2));
        table.row(&format!("{workload}: with 30 that each lose 5%"), lossy[at] / pair[at], "x", Some(2.0));
    }
}

/// The bytes of both workloads, at each percentage of loss.
fn bytes_among<const PEERS: usize, const N: usize>(losses: [u32; N]) -> [[f64; 2]; N] {
    let (world, lan) = (World::new(), lan::<PEERS>());
    world.write(
        "sky.goal",
        format!("{FLOCK}{BOARD}\nhatch({BIRDS}, [0, 0, 0], fn() {{ return spawn Bird() }})"),
    );
    let start = |(at, host): (usize, &Host)| {
        host.peer(&world, &format!("peer{at}"), if at == 0 { "run sky.goal --lan" } else { "join --lan" })
    };
    let peers: Vec<_> = lan.hosts.iter().enumerate().map(start).collect();
    for peer in &peers {
        peer.until_it_holds("board");
        peer.until("[len(peers()), len(instances(Bird))]", &format!("[{PEERS}, {BIRDS}]"));
    }
    let meter = Meter::on(&lan.hosts[0]);
    // The traffic of arriving is no part of the workload.
    peers[0].output_of("wait(1)");
    losses.map(|loss| {
        let lossy = if loss > 0 { &lan.hosts[..] } else { &[] };
        lossy.iter().for_each(|host| host.lose(&format!("iif eth0 numgen random mod 100 < {loss}")));
        let bytes = [pin_notes, fly].map(|workload| {
            meter.read();
            workload(&peers);
            meter.read().sent
        });
        lossy.iter().for_each(Host::heal);
        check_calm(&peers);
        for peer in &peers {
            assert!(!peer.complaints().contains(" left"), "a peer was taken for gone: {}", peer.complaints());
        }
        bytes
    })
}

fn pin_notes(peers: &[Peer]) {
    let count = peers[0].ask(&format!("board.count + {}", TICKS * SENDS_A_TICK));
    let burst =
        format!("for at in 0..{SENDS_A_TICK} {{ . board <- pin(\"note {{at}} of round {{round}}\") }}");
    peers[0].output_of(&format!("for round in 0..{TICKS} {{ {burst}; wait(0) }}"));
    peers.iter().for_each(|peer| peer.until("board.count", &count));
}

fn fly(peers: &[Peer]) {
    peers[0].output_of(&format!("fly(true); wait({TICKS} * tick); fly(false)"));
    agree(peers, "perches()");
    peers.iter().for_each(|peer| check_flight(peer, f64::from(TICKS) / 60.0));
}
