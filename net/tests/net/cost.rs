//! What traffic costs in bytes, in crowds and on poor links. `--nocapture` shows the figures.

use orbi_proc::Audience;
use orbi_proc::Quality::Ordered;

use crate::cluster::{CLEAN, Cluster, Faults, key, ms};

/// The bytes that peer 0 sends to get 600 messages to all others.
fn bytes_sent(peers: usize, loss: f64, size: usize, pause: u64) -> f64 {
    let mut cluster = Cluster::joined(1, CLEAN, peers);
    cluster.faults.loss = loss;
    cluster.nodes[0].sent_bytes = 0;
    for _ in 0..600 {
        cluster.send(0, Audience::World, Ordered, vec![0; size]);
        cluster.run_for(ms(pause));
    }
    cluster.expect(ms(10_000), "all have all", |it| {
        it.nodes[1..].iter().all(|node| node.events.len() == peers + 599)
    });
    cluster.nodes[0].sent_bytes as f64
}

#[test]
fn a_senders_bytes_hardly_grow_from_two_peers_to_thirty() {
    for (size, pause) in [(4000, 0), (1000, 16), (100, 16)] {
        let [two, thirty, lossy] =
            [(2, 0.0), (30, 0.0), (30, 0.05)].map(|(peers, loss)| bytes_sent(peers, loss, size, pause));
        println!(
            "{size} B every {pause} ms: {:.2}x at 30 peers, {:.2}x at 5% loss",
            thirty / two,
            lossy / two
        );
        assert!(thirty < 1.2 * two && lossy < 2.0 * two);
    }
}

#[test]
fn a_loss_that_a_crowd_shares_is_reported_by_few_and_repaired_once() {
    let mut cluster = Cluster::joined(1, CLEAN, 40);
    cluster.nodes.iter_mut().for_each(|node| (node.sent_bytes, node.unicast_bytes) = (0, 0));
    for has_multicast in [false, true] {
        cluster.faults.has_multicast = has_multicast;
        cluster.send(0, Audience::World, Ordered, vec![0; 1000]);
        cluster.run_for(ms(1));
    }
    cluster.run_for(ms(30));
    assert!(cluster.nodes[1..].iter().all(|node| node.messages_from(key(0)).len() == 2));
    let reporters = cluster.nodes.iter().filter(|node| node.unicast_bytes > 0).count();
    assert!(
        reporters <= 6 && cluster.nodes[0].sent_bytes < 3300,
        "{reporters} {}",
        cluster.nodes[0].sent_bytes
    );
}

#[test]
fn two_hundred_members_send_no_storm_of_acknowledgements() {
    let mut cluster = Cluster::joined(1, CLEAN, 200);
    cluster.nodes.iter_mut().for_each(|node| node.sent_packets = 0);
    for _ in 0..20 {
        cluster.send(0, Audience::World, Ordered, vec![0; 100]);
        cluster.run_for(ms(50));
    }
    assert!(cluster.nodes[0].sent_packets <= 22, "{}", cluster.nodes[0].sent_packets);
    assert!(cluster.nodes[1..].iter().all(|node| node.sent_packets <= 7 && node.events.len() == 199 + 20));
}

/// Peer 0 sends 4 MB. Gives the megabytes a second that arrive, and the bytes sent for each that does.
fn transfer(seed: u64, peers: usize, faults: Faults) -> (f64, f64) {
    let mut cluster = Cluster::joined(seed, faults, peers);
    let start = cluster.now;
    cluster.send(0, Audience::World, Ordered, vec![0; 4_000_000]);
    cluster
        .expect(ms(30_000), "it arrives", |it| it.nodes[1..].iter().all(|node| node.events.len() == peers));
    let figures = (4.0 / (cluster.now - start).as_secs_f64(), cluster.nodes[0].sent_bytes as f64 / 4e6);
    println!("{peers} peers, loss {}, {:?} B/s: {figures:.2?}", faults.loss, faults.bottleneck);
    figures
}

#[test]
fn a_sender_backs_off_at_a_bottleneck_and_still_fills_it() {
    for (peers, rate, loss) in
        [(2, 1.25, 0.0), (5, 1.25, 0.0), (2, 0.25, 0.0), (2, 12.5, 0.0), (2, 1.25, 0.05)]
    {
        let (speed, cost) = transfer(1, peers, Faults { bottleneck: Some(rate * 1e6), loss, ..CLEAN });
        assert!(speed > 0.7 * rate && cost < 1.25 + loss);
    }
}

#[test]
fn copies_to_several_members_share_a_bottleneck() {
    let (speed, cost) = transfer(1, 5, Faults { bottleneck: Some(1.25e6), has_multicast: false, ..CLEAN });
    assert!(speed > 0.6 * 1.25 / 4.0 && cost < 4.0 * 1.4);
}

#[test]
fn random_loss_is_not_taken_for_congestion() {
    for seed in 0..6 {
        let (speed, _) = transfer(seed, 2 + seed as usize % 2 * 2, Faults { loss: 0.4, ..CLEAN });
        assert!(speed > 1.0);
    }
}
