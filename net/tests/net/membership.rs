//! Joining, leaving, and everything that looks like them.

use orbi_proc::{Audience, NetEvent, Quality};

use crate::cluster::{CLEAN, Cluster, Faults, ROUGH, group, key, ms};

#[test]
fn a_newcomer_and_the_members_meet_in_two_round_trips() {
    let mut cluster = Cluster::joined(1, CLEAN, 3);
    cluster.start("meadow", key(3));
    cluster.expect(4 * CLEAN.delay, "all meet", Cluster::have_all_met);
    assert!(
        matches!(cluster.nodes[0].events.last(), Some(NetEvent::Joined { name, .. }) if name == "peer 3")
    );
}

#[test]
fn idle_members_send_only_heartbeats_and_rare_beacons() {
    let mut cluster = Cluster::joined(1, CLEAN, 8);
    (cluster.nodes[0].sent_packets, cluster.nodes[0].sent_bytes) = (0, 0);
    cluster.run_for(ms(60_000));
    assert_eq!(cluster.nodes[0].sent_packets, 120 + 15);
    assert!(cluster.nodes[0].sent_bytes <= 135 * 38);
}

#[test]
fn heavy_loss_ends_no_membership() {
    for seed in 0..10 {
        let mut cluster =
            Cluster::joined(seed, Faults { delay: ms([1, 300][seed as usize % 2]), ..ROUGH }, 4);
        for step in 0..600 {
            cluster.send(step % 4, Audience::World, Quality::Ordered, vec![0; 2000]);
            cluster.run_for(ms(100));
        }
        assert!(cluster.nodes.iter().all(|node| (0..4).all(|of| !node.history(key(of)).contains('L'))));
    }
}

#[test]
fn a_goodbye_is_seen_at_once() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.nodes[1].protocol.leave(cluster.now);
    cluster.expect(CLEAN.delay, "it has left", |cluster| cluster.nodes[0].members.is_empty());
    assert!(cluster.nodes[1].protocol.has_left());
    assert_eq!(cluster.nodes[1].protocol.poll_timeout(), None);
}

#[test]
fn last_words_are_repaired_before_the_goodbye() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.cuts.insert((1, 0));
    cluster.send(1, Audience::World, Quality::Reliable, b"farewell".into());
    cluster.nodes[1].protocol.leave(cluster.now);
    cluster.run_for(ms(100));
    cluster.cuts.clear();
    cluster.expect(ms(100), "it has left", |cluster| cluster.nodes[0].members.is_empty());
    assert_eq!(cluster.nodes[0].messages_from(key(1)), [b"farewell"]);
}

#[test]
fn leaving_does_not_wait_long_for_a_dead_member() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.nodes[0].is_running = false;
    cluster.send(1, Audience::World, Quality::Reliable, b"farewell".into());
    cluster.nodes[1].protocol.leave(cluster.now);
    cluster.expect(ms(700), "it has left", |cluster| cluster.nodes[1].protocol.has_left());
}

#[test]
fn a_crash_shows_after_two_and_a_half_seconds_of_silence_and_is_then_forgotten() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.nodes[1].is_running = false;
    cluster.run_for(ms(1990));
    assert_eq!(cluster.nodes[0].history(key(1)), "J");
    cluster.run_for(ms(520));
    assert_eq!(cluster.nodes[0].history(key(1)), "JL");
    cluster.run_for(ms(5000));
    cluster.nodes[0].sent_packets = 0;
    cluster.run_for(ms(10_000));
    assert_eq!(cluster.nodes[0].sent_packets, 2 * 20);
}

#[test]
fn a_restart_is_left_and_joined_at_once() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.restart(1);
    cluster.run_for(4 * CLEAN.delay);
    assert_eq!(cluster.nodes[0].history(key(1)), "JLJ");
    cluster.run_for(ms(10_000));
    assert_eq!(cluster.nodes[0].history(key(1)), "JLJ");
    assert_eq!(cluster.nodes[1].history(key(0)), "J");
    assert!(cluster.nodes.iter().all(|node| node.notices.is_empty()));
}

#[test]
fn a_link_that_fails_one_way_is_left_and_joined_on_both_sides() {
    for seed in 0..20 {
        let mut cluster = Cluster::joined(seed, if seed == 0 { CLEAN } else { ROUGH }, 3);
        cluster.cuts.insert((0, 1));
        cluster.run_for(ms(8000));
        assert_eq!([cluster.nodes[0].history(key(1)), cluster.nodes[1].history(key(0))], ["JL", "JL"]);
        cluster.cuts.clear();
        cluster.expect(ms(4000), "all meet", Cluster::have_all_met);
        cluster.run_for(ms(5000));
        assert_eq!([cluster.nodes[0].history(key(1)), cluster.nodes[1].history(key(0))], ["JLJ", "JLJ"]);
        assert_eq!(cluster.nodes[2].events.len(), 2);
    }
}

#[test]
fn one_that_was_dropped_in_its_sleep_takes_nothing_that_was_sent_since() {
    let mut cluster = Cluster::joined(1, CLEAN, 4);
    cluster.nodes[1].is_running = false;
    cluster.send(0, Audience::Peer(key(1)), Quality::Ordered, b"missed".into());
    cluster.run_for(ms(10_000));
    cluster.nodes[1].is_running = true;
    cluster.send(0, Audience::World, Quality::Ordered, b"after a gap".into());
    cluster.run_for(ms(1000));
    assert_eq!([1, 2].map(|node| cluster.nodes[node].messages_from(key(0)).len()), [0, 1]);
}

#[test]
fn a_long_partition_heals_within_a_heartbeat() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.cuts.extend([(0, 1), (1, 0)]);
    cluster.run_for(ms(60_000));
    cluster.cuts.clear();
    cluster.expect(ms(510), "all meet", Cluster::have_all_met);
    assert_eq!([cluster.nodes[0].history(key(1)), cluster.nodes[1].history(key(0))], ["JLJ", "JLJ"]);
}

#[test]
fn a_suspended_machine_wakes_with_its_members() {
    let mut cluster = Cluster::joined(1, CLEAN, 3);
    cluster.nodes.iter_mut().for_each(|node| node.is_running = false);
    cluster.run_for(ms(3_600_000));
    cluster.nodes.iter_mut().for_each(|node| node.is_running = true);
    cluster.run_for(ms(10_000));
    assert!(cluster.nodes.iter().all(|node| node.events.len() == 2));
}

#[test]
fn a_peer_that_was_evicted_in_its_sleep_learns_of_it_and_returns() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    cluster.nodes[1].is_running = false;
    cluster.run_for(ms(60_000));
    cluster.nodes[1].is_running = true;
    cluster.run_for(ms(10));
    assert_eq!([cluster.nodes[0].history(key(1)), cluster.nodes[1].history(key(0))], ["JLJ", "JLJ"]);
}

#[test]
fn two_processes_with_one_key_are_noticed_and_do_not_flap() {
    for seed in 0..20 {
        let mut cluster = Cluster::joined(seed, if seed == 0 { CLEAN } else { ROUGH }, 2);
        let twin = cluster.start("meadow", key(1));
        cluster.run_for(ms(30_000));
        let histories = [(0, 1), (1, 0), (twin, 0)].map(|(node, of)| cluster.nodes[node].history(key(of)));
        assert_eq!(histories, ["JLJ", "JL", "J"]);
        for node in &cluster.nodes {
            assert!(matches!(&node.notices[..], [notice] if notice.contains("--data")), "{:?}", node.notices);
        }
        cluster.nodes[twin].protocol.leave(cluster.now);
        cluster.expect(ms(6000), "the first returns", |cluster| cluster.nodes[1].history(key(0)) == "JLJ");
    }
}

#[test]
fn peers_meet_and_talk_with_no_multicast_at_all() {
    let mut cluster = Cluster::joined(1, Faults { has_multicast: false, ..CLEAN }, 4);
    cluster.run_for(ms(2000));
    for quality in [Quality::Unreliable, Quality::Latest(1), Quality::Reliable, Quality::Ordered] {
        cluster.send(0, Audience::World, quality, vec![1; 1000]);
        cluster.run_for(ms(20));
        cluster.send(0, group([1, 2]), quality, vec![1; 1000]);
        cluster.run_for(ms(20));
    }
    assert_eq!([1, 2, 3].map(|node| cluster.nodes[node].messages_from(key(0)).len()), [8, 8, 4]);
    cluster.run_for(ms(20_000));
    assert_eq!(cluster.nodes[2].history(key(0)), "J");
}

#[test]
fn one_contact_is_enough_to_be_introduced_to_all() {
    let mut cluster = Cluster::new(1, Faults { has_multicast: false, ..CLEAN });
    for index in 0..12 {
        cluster.start("meadow", key(index));
        cluster.nodes[index].hears_broadcast = index == 0;
    }
    cluster.expect(ms(6000), "all meet", Cluster::have_all_met);
}

#[test]
fn a_member_with_poor_multicast_gets_unicast_until_it_recovers() {
    for loss in [0.4, 1.0] {
        let mut cluster = Cluster::joined(1, CLEAN, 4);
        let mut phase = |loss| {
            cluster.nodes[1].multicast_loss = loss;
            for step in 0..400 {
                if step == 300 {
                    cluster.nodes[0].unicast_bytes = 0;
                    cluster.nodes[1].events.clear();
                }
                cluster.send(0, Audience::World, Quality::Unreliable, vec![0; 1000]);
                cluster.run_for(ms(10));
            }
            (cluster.nodes[1].events.len(), cluster.nodes[0].unicast_bytes / 100_000)
        };
        assert_eq!([phase(loss), phase(0.0)], [(100, 1), (100, 0)]);
    }
}

#[test]
fn a_report_lists_each_group_and_member_within_a_terminal() {
    let mut cluster = Cluster::joined(1, CLEAN, 4);
    cluster.send(0, Audience::World, Quality::Ordered, vec![0; 50_000]);
    cluster.send(0, group([1, 2]), Quality::Ordered, vec![0; 20_000]);
    cluster.run_for(ms(200));
    let lines = cluster.nodes[0].report();
    let words = |line: usize| lines[line].split_whitespace().collect::<Vec<_>>();
    assert!(lines[0].contains("3 other member"), "{lines:#?}");
    assert_eq!(words(4), ["world", "3", "normal", "50", "kB", "0", "B", "0", "B"]);
    assert_eq!(words(5)[1..5], ["2", "normal", "20", "kB"]);
    assert_eq!(words(7)[..8], ["peer", "1", "127.0.0.1:1001", "2.0", "ms", "0%", "0%", "multicast"]);
    assert!(lines.len() == 10 && lines.iter().all(|line| line.len() <= 90), "{lines:#?}");
}
