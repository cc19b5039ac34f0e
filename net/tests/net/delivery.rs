//! What arrives, in what order, how soon, and at what cost.

use orbi_net::{MAX_MESSAGE, MAX_UNRELIABLE};
use orbi_proc::Quality::{Latest, Ordered, Reliable, Unreliable};
use orbi_proc::{Audience, Priority};

use crate::cluster::{CLEAN, Cluster, Faults, ROUGH, key, ms, payload};

#[test]
fn ordered_messages_arrive_once_and_in_order_through_heavy_faults() {
    for seed in 0..20 {
        let mut cluster = Cluster::joined(seed, ROUGH, 3);
        let (mut to_world, mut to_one) = (Vec::new(), Vec::new());
        for number in 0..200 {
            let longest = cluster.rng.choice([1, 50, 1300, 20_000]).unwrap();
            let message = payload(number, cluster.rng.usize(..longest));
            cluster.send(0, Audience::World, Ordered, message.clone());
            to_world.push(message);
            to_one.push(payload(number + 1000, cluster.rng.usize(..3000)));
            cluster.send(1, Audience::Peer(key(2)), Ordered, to_one[number].clone());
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
    (0..100).for_each(|number| cluster.send(0, Audience::World, Ordered, payload(number, 16)));
    cluster.run_for(CLEAN.delay);
    assert_eq!(cluster.nodes[1].messages_from(key(0)).len(), 100);
    assert_eq!(cluster.nodes[0].sent_packets, 2);
}

#[test]
fn a_lost_last_packet_is_repaired_in_forty_milliseconds() {
    for audience in [Audience::World, Audience::Peer(key(1))] {
        let mut cluster = Cluster::joined(1, CLEAN, 2);
        cluster.cuts.insert((0, 1));
        cluster.send(0, audience, Ordered, b"tail".into());
        cluster.run_for(ms(1));
        cluster.cuts.clear();
        cluster.run_for(ms(39));
        assert_eq!(cluster.nodes[1].messages_from(key(0)), [b"tail"]);
    }
}

#[test]
fn megabytes_pass_heavy_loss_with_little_waste() {
    let message = payload(0, 3 << 20);
    for (seed, audience) in [(1, Audience::World), (2, Audience::Peer(key(1)))] {
        let mut cluster = Cluster::joined(seed, Faults { loss: 0.4, ..CLEAN }, 2);
        cluster.send(0, audience, Ordered, message.clone());
        cluster.expect(ms(6000), "it arrives", |cluster| cluster.nodes[1].events.len() == 2);
        assert!(cluster.nodes[1].messages_from(key(0)) == [&message]);
        // No scheme can do with less than 1 / 0.6 of the message.
        assert!(cluster.nodes[0].sent_bytes < 2 * message.len(), "{}", cluster.nodes[0].sent_bytes);
    }
}

#[test]
fn a_slow_long_link_is_not_flooded_with_repairs() {
    let mut cluster = Cluster::joined(1, Faults { loss: 0.05, delay: ms(300), ..CLEAN }, 2);
    cluster.send(0, Audience::World, Ordered, payload(0, 2 << 20));
    cluster.expect(ms(20_000), "it arrives", |cluster| !cluster.nodes[1].messages_from(key(0)).is_empty());
    assert!(cluster.nodes[0].sent_bytes < 5 << 19, "{}", cluster.nodes[0].sent_bytes);
}

#[test]
fn higher_priorities_pass_the_largest_message() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.send_at(0, Priority::Bulk, Audience::World, Ordered, vec![7; MAX_MESSAGE]);
    cluster.run_for(ms(50));
    assert!(cluster.nodes[0].protocol.has_room());
    cluster.send(0, Audience::World, Ordered, vec![1; 200_000]);
    cluster.send_at(0, Priority::Urgent, Audience::World, Ordered, b"urgent".into());
    cluster.expect(ms(3), "the urgent one arrives", |cluster| cluster.nodes[1].events.len() == 2);
    cluster.expect(ms(1500), "the others arrive", |cluster| cluster.nodes[1].events.len() == 4);
    assert!(
        cluster.nodes[1].messages_from(key(0)) == [b"urgent".into(), vec![1; 200_000], vec![7; MAX_MESSAGE]]
    );
}

#[test]
fn higher_priorities_pass_in_a_busy_kernels_queue() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.nodes[1].is_reading = false;
    for priority in [Priority::Bulk, Priority::Normal, Priority::Urgent] {
        cluster.send_at(0, priority, Audience::World, Ordered, vec![priority as u8]);
        cluster.run_for(ms(10));
    }
    cluster.nodes[1].is_reading = true;
    cluster.run_for(ms(1));
    assert_eq!(cluster.nodes[1].messages_from(key(0)), [[2], [1], [0]]);
}

#[test]
fn bulk_is_not_starved() {
    let mut cluster = Cluster::joined(1, Faults { bottleneck: Some(1.25e6), ..CLEAN }, 3);
    (0..300).for_each(|_| cluster.send_at(0, Priority::Urgent, Audience::World, Ordered, vec![0; 8000]));
    cluster.send_at(0, Priority::Bulk, Audience::World, Ordered, vec![1; 8000]);
    cluster.run_for(ms(5000));
    let place = cluster.nodes[1].messages_from(key(0)).iter().position(|message| message[0] == 1);
    assert!(matches!(place, Some(10..40)), "{place:?}");
}

#[test]
fn a_loss_holds_back_only_what_is_ordered() {
    for (quality, expected) in [(Reliable, [[2], [1]]), (Ordered, [[1], [2]])] {
        let mut cluster = Cluster::joined(1, CLEAN, 3);
        cluster.cuts.insert((0, 1));
        cluster.send(0, Audience::World, quality, vec![1]);
        cluster.run_for(ms(1));
        cluster.cuts.clear();
        cluster.send(0, Audience::World, quality, vec![2]);
        cluster.run_for(ms(20));
        assert_eq!(cluster.nodes[1].messages_from(key(0)), expected);
    }
}

#[test]
fn only_the_last_of_a_key_is_sent_or_resent() {
    let mut cluster = Cluster::joined(1, CLEAN, 3);
    (0..100).for_each(|number| cluster.send(0, Audience::World, Latest(7), vec![number; 1000]));
    cluster.run_for(ms(5));
    assert!(cluster.nodes[1].messages_from(key(0)) == [[99; 1000]]);

    cluster.cuts.insert((0, 1));
    for number in 100..150 {
        cluster.send(0, Audience::World, Latest(7), vec![number; 1000]);
        cluster.run_for(ms(2));
    }
    cluster.cuts.clear();
    cluster.nodes[0].sent_bytes = 0;
    cluster.run_for(ms(200));
    assert!(cluster.nodes[1].messages_from(key(0)) == [[99; 1000], [149; 1000]]);
    assert!(cluster.nodes[0].sent_bytes < 2000, "{}", cluster.nodes[0].sent_bytes);
}

#[test]
fn a_message_beyond_its_limit_is_refused_aloud() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.send(0, Audience::World, Ordered, vec![0; MAX_MESSAGE + 1]);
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
        cluster.run_for(ms(1000));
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
        cluster.send(0, Audience::World, Ordered, payload(0, 2 << 20));
        cluster.run_for(ms(20));
        let late = cluster.start("meadow", key(2));
        cluster.expect(ms(5000), "it joins", |cluster| cluster.nodes[0].members.len() == 2);
        cluster.send(0, Audience::World, Ordered, b"welcome".into());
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
            cluster.send(0, Audience::World, Ordered, vec![count as u8; 50_000]);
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
    assert_eq!(cluster.nodes[0].history(key(1)), "JLJ");
    assert!(cluster.nodes[0].notices[0].contains("peer 1"));
    cluster.nodes[1].is_reading = true;
    cluster.expect(ms(500), "all meet", Cluster::have_all_met);
    assert_eq!(cluster.nodes[1].history(key(0)), "JLJ");
    assert!(cluster.nodes[1].messages_from(key(0)).len() <= 12);
}

#[test]
fn the_others_go_on_at_full_speed_while_a_dead_member_is_awaited() {
    let mut cluster = Cluster::joined(1, CLEAN, 3);
    flood(&mut cluster, 500, 100);
    cluster.nodes[1].is_running = false;
    assert_eq!(flood(&mut cluster, 600, 300), 300);
    cluster.run_for(ms(100));
    assert_eq!(cluster.nodes[2].messages_from(key(0)).len(), 400);
    assert_eq!(cluster.nodes[0].history(key(1)), "J");

    // Its backlog is bounded, and ends its membership early.
    assert_eq!(flood(&mut cluster, 800, 500), 500);
    assert_eq!(cluster.nodes[0].history(key(1)), "JL");
}

#[test]
fn a_member_that_paused_catches_up_and_returns_to_multicast() {
    let mut cluster = Cluster::joined(1, CLEAN, 4);
    cluster.nodes[1].is_reading = false;
    assert_eq!(flood(&mut cluster, 1500, 150), 150);
    assert_eq!(cluster.nodes[2].messages_from(key(0)).len(), 150);
    cluster.nodes[1].is_reading = true;
    cluster.run_for(ms(1000));
    cluster.nodes[0].unicast_bytes = 0;
    flood(&mut cluster, 500, 20);
    assert!(cluster.nodes[1].messages_from(key(0)) == cluster.nodes[2].messages_from(key(0)));
    assert!(cluster.nodes[0].unicast_bytes < 1000, "{}", cluster.nodes[0].unicast_bytes);
}
