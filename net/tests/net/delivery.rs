//! What arrives, in what order, how soon, and at what cost.

use std::collections::BTreeMap;

use orbi_net::{MAX_MESSAGE, MAX_UNRELIABLE};
use orbi_proc::Quality::{Reliable, Unreliable};
use orbi_proc::{Audience, NetEvent};

use crate::cluster::{CLEAN, Cluster, Faults, ROUGH, key, ms, payload};

#[test]
fn reliable_messages_arrive_once_and_in_order_through_heavy_faults() {
    for seed in 0..20 {
        let mut cluster = Cluster::joined(seed, ROUGH, 3);
        let (mut to_world, mut to_one) = (Vec::new(), Vec::new());
        for number in 0..200 {
            let longest = cluster.rng.choice([1, 50, 1300, 20_000]).unwrap();
            let message = payload(number, cluster.rng.usize(..longest));
            cluster.send(0, Audience::World, Reliable, message.clone());
            to_world.push(message);
            to_one.push(payload(number + 1000, cluster.rng.usize(..3000)));
            cluster.send(1, Audience::Peer(key(2)), Reliable, to_one[number].clone());
            if cluster.rng.bool() {
                cluster.run_for(ms(3));
            }
        }
        cluster.run_for(ms(3000));
        assert!(cluster.nodes[1].messages_from(key(0)) == to_world);
        assert!(cluster.nodes[2].messages_from(key(0)) == to_world);
        assert!(cluster.nodes[2].messages_from(key(1)) == to_one);
        assert!(cluster.nodes[0].messages_from(key(1)).is_empty());
    }
}

#[test]
fn small_messages_share_packets_and_do_not_wait() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.nodes[0].sent_packets = 0;
    (0..100).for_each(|number| cluster.send(0, Audience::World, Reliable, payload(number, 16)));
    cluster.run_for(CLEAN.delay);
    assert_eq!(cluster.nodes[1].messages_from(key(0)).len(), 100);
    assert_eq!(cluster.nodes[0].sent_packets, 2);
}

#[test]
fn a_lost_last_packet_is_repaired_in_thirty_milliseconds() {
    for audience in [Audience::World, Audience::Peer(key(1))] {
        let mut cluster = Cluster::joined(1, CLEAN, 2);
        cluster.cuts.insert((0, 1));
        cluster.send(0, audience, Reliable, b"tail".into());
        cluster.run_for(ms(1));
        cluster.cuts.clear();
        cluster.run_for(ms(29));
        assert_eq!(cluster.nodes[1].messages_from(key(0)), [b"tail"]);
    }
}

#[test]
fn megabytes_pass_heavy_loss_with_little_waste() {
    let message = payload(0, 3 << 20);
    for (seed, audience) in [(1, Audience::World), (2, Audience::Peer(key(1)))] {
        let mut cluster = Cluster::joined(seed, Faults { loss: 0.4, ..CLEAN }, 2);
        cluster.send(0, audience, Reliable, message.clone());
        cluster.expect(ms(6000), "it arrives", |cluster| cluster.nodes[1].events.len() == 2);
        assert!(cluster.nodes[1].messages_from(key(0)) == [&message]);
        // No scheme can do with less than 1 / 0.6 of the message.
        assert!(cluster.nodes[0].sent_bytes < 2 * message.len(), "{}", cluster.nodes[0].sent_bytes);
    }
}

#[test]
fn a_slow_long_link_is_not_flooded_with_repairs() {
    let mut cluster = Cluster::joined(1, Faults { loss: 0.05, delay: ms(300), ..CLEAN }, 2);
    cluster.send(0, Audience::World, Reliable, payload(0, 2 << 20));
    cluster.expect(ms(20_000), "it arrives", |cluster| !cluster.nodes[1].messages_from(key(0)).is_empty());
    assert!(cluster.nodes[0].sent_bytes < 5 << 19, "{}", cluster.nodes[0].sent_bytes);
}

#[test]
fn the_largest_message_passes_and_holds_up_no_other_stream() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.send(0, Audience::Peer(key(1)), Reliable, vec![7; MAX_MESSAGE]);
    assert!(cluster.nodes[0].protocol.has_room());
    cluster.send(0, Audience::World, Unreliable, b"small".into());
    cluster.expect(CLEAN.delay, "the small one arrives", |cluster| cluster.nodes[1].events.len() == 2);
    cluster.expect(ms(1000), "the large one arrives", |cluster| cluster.nodes[1].events.len() == 3);
    assert!(cluster.nodes[1].messages_from(key(0))[1] == vec![7; MAX_MESSAGE]);
}

#[test]
fn a_message_beyond_its_limit_is_refused_aloud() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.send(0, Audience::World, Reliable, vec![0; MAX_MESSAGE + 1]);
    cluster.send(0, Audience::World, Unreliable, vec![0; MAX_UNRELIABLE + 1]);
    cluster.send(0, Audience::World, Unreliable, vec![0; MAX_UNRELIABLE]);
    cluster.run_for(ms(100));
    assert_eq!(cluster.nodes[1].messages_from(key(0)), [[0; MAX_UNRELIABLE]]);
    assert!(cluster.nodes[0].notices[0].ends_with(&MAX_MESSAGE.to_string()));
    assert!(cluster.nodes[0].notices[1].ends_with(&MAX_UNRELIABLE.to_string()));
}

#[test]
fn unreliable_messages_are_neither_doubled_nor_resent() {
    for audience in [Audience::World, Audience::Peer(key(1))] {
        let mut cluster = Cluster::joined(1, Faults { duplication: 1.0, loss: 0.5, ..ROUGH }, 2);
        for number in 0..1000 {
            cluster.send(0, audience.clone(), Unreliable, payload(number, 8));
            cluster.run_for(ms(1));
        }
        cluster.run_for(ms(2000));
        let mut arrived = cluster.nodes[1].messages_from(key(0));
        let count = arrived.len();
        arrived.sort();
        arrived.dedup();
        assert_eq!(arrived.len(), count);
        assert!((700..800).contains(&count), "{count}");
    }
}

#[test]
fn unreliable_messages_do_not_pile_up_at_either_end() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.nodes[1].is_reading = false;
    for _ in 0..2 {
        (0..3000).for_each(|_| cluster.send(0, Audience::World, Unreliable, vec![0; 1000]));
        cluster.run_for(ms(10));
    }
    cluster.nodes[1].is_reading = true;
    cluster.run_for(ms(10));
    assert!((900..1100).contains(&cluster.nodes[1].messages_from(key(0)).len()));
    assert!(cluster.nodes[0].sent_packets < 2200);
}

#[test]
fn a_late_joiner_starts_at_a_whole_message() {
    for seed in 0..5 {
        let mut cluster = Cluster::joined(seed, ROUGH, 2);
        cluster.send(0, Audience::World, Reliable, payload(0, 2 << 20));
        cluster.run_for(ms(20));
        let late = cluster.start("meadow", key(2));
        cluster.expect(ms(5000), "it joins", |cluster| cluster.nodes[0].members.len() == 2);
        cluster.send(0, Audience::World, Reliable, b"welcome".into());
        cluster.run_for(ms(15_000));
        assert_eq!(cluster.nodes[late].messages_from(key(0)), [b"welcome"]);
        assert_eq!(cluster.nodes[1].messages_from(key(0)).len(), 2);
    }
}

/// Sends from peer 0 whenever it has room, for `millis`. Returns how many messages went.
fn flood(cluster: &mut Cluster, millis: u64, most: usize) -> usize {
    let mut count = 0;
    for _ in 0..millis / 10 {
        while count < most && cluster.nodes[0].protocol.has_room() {
            cluster.send(0, Audience::World, Reliable, vec![count as u8; 50_000]);
            count += 1;
        }
        cluster.run_for(ms(10));
    }
    count
}

#[test]
fn a_busy_kernel_slows_its_sender_and_loses_nothing() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.nodes[1].is_reading = false;
    let count = flood(&mut cluster, 4000, 1000);
    assert!(count < 100 && !cluster.nodes[0].protocol.has_room(), "{count}");
    cluster.nodes[1].is_reading = true;
    cluster.run_for(ms(100));
    assert!(cluster.nodes[0].protocol.has_room());
    assert_eq!(cluster.nodes[1].history(key(0)), "J");
    assert!(cluster.nodes[1].messages_from(key(0)).iter().map(|message| message[0]).eq(0..count as u8));
}

#[test]
fn a_stuck_kernel_is_dropped_holds_little_and_returns() {
    let mut cluster = Cluster::joined(1, CLEAN, 3);
    cluster.nodes[1].is_reading = false;
    assert_eq!(flood(&mut cluster, 30_000, 400), 400);
    assert_eq!(cluster.nodes[2].messages_from(key(0)).len(), 400);
    assert_eq!(cluster.nodes[0].history(key(1)), "JLJL");
    assert!(cluster.nodes[0].notices[0].contains("peer 1"));
    cluster.nodes[1].is_reading = true;
    cluster.expect(ms(500), "all meet", Cluster::have_all_met);
    assert_eq!(cluster.nodes[1].history(key(0)), "JLJLJ");
    assert!(cluster.nodes[1].messages_from(key(0)).len() <= 22);
}

const CHAOS_PEERS: usize = 4;

/// Random cuts, sleeps and restarts under traffic, then a calm. Each peer numbers its messages to the
/// world (kind 0) and to each peer (kind 1).
fn chaos(seed: u64) -> Cluster {
    let mut cluster = Cluster::joined(seed, Faults { loss: (seed % 5) as f64 / 10.0, ..ROUGH }, CHAOS_PEERS);
    let mut numbers = BTreeMap::<(usize, Option<usize>), u32>::new();
    for _ in 0..400 {
        let (one, other) = (cluster.rng.usize(..CHAOS_PEERS), cluster.rng.usize(..CHAOS_PEERS));
        match cluster.rng.u8(..100) {
            0..4 => _ = cluster.cuts.insert((one, other)),
            4..6 => cluster.cuts.clear(),
            6 => cluster.restart(one),
            7..9 => cluster.nodes[one].is_running = false,
            9..11 => cluster.nodes[one].is_reading = false,
            11..18 => (cluster.nodes[one].is_running, cluster.nodes[one].is_reading) = (true, true),
            _ if cluster.nodes[one].is_running => {
                let to = cluster.rng.bool().then_some(other);
                let number = numbers.entry((one, to)).or_default();
                *number += 1;
                let mut message = [&number.to_le_bytes()[..], &[to.is_some().into()]].concat();
                message.resize(cluster.rng.usize(5..4000), 0);
                cluster.send(
                    one,
                    to.map_or(Audience::World, |to| Audience::Peer(key(to))),
                    Reliable,
                    message,
                );
            }
            _ => {}
        }
        let pause = ms(cluster.rng.u64(..200));
        cluster.run_for(pause);
    }
    cluster.cuts.clear();
    cluster.nodes.iter_mut().for_each(|node| (node.is_running, node.is_reading) = (true, true));
    cluster.run_for(ms(10_000));
    cluster
}

#[test]
fn chaos_leaves_no_gap_within_a_membership_and_ends_in_one_world() {
    for seed in 0..60 {
        let mut cluster = chaos(seed);
        assert!(cluster.have_all_met());
        for node in &cluster.nodes {
            // The last number of each stream, and whether the link has held since.
            let mut last = BTreeMap::new();
            for event in &node.events {
                match event {
                    NetEvent::Left { peer } => last
                        .iter_mut()
                        .filter(|((from, _), _)| from == peer)
                        .for_each(|(_, (_, held))| *held = false),
                    NetEvent::Message { from, payload } => {
                        let number = u32::from_le_bytes(payload[..4].try_into().unwrap());
                        if let Some((before, held)) = last.insert((*from, payload[4]), (number, true)) {
                            assert!(if held { number == before + 1 } else { number > before });
                        }
                    }
                    _ => {}
                }
            }
        }
        (0..CHAOS_PEERS).for_each(|from| cluster.send(from, Audience::World, Reliable, b"calm".into()));
        cluster.run_for(ms(5000));
        for node in &cluster.nodes {
            assert!(node.members.iter().all(|&from| node.messages_from(from).last().unwrap() == b"calm"));
        }
    }
}

#[test]
fn a_seed_replays_exactly() {
    let outcome =
        || chaos(4).nodes.into_iter().map(|node| (node.events, node.sent_bytes)).collect::<Vec<_>>();
    assert!(outcome() == outcome());
}
