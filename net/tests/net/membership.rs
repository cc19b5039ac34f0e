//! Joining, leaving, and everything that looks like them.

use orbi_proc::{Audience, NetEvent, Quality};

use crate::cluster::{CLEAN, Cluster, Faults, ROUGH, key, ms};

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
fn idle_members_send_only_heartbeats() {
    let mut cluster = Cluster::joined(1, CLEAN, 8);
    (cluster.nodes[0].sent_packets, cluster.nodes[0].sent_bytes) = (0, 0);
    cluster.run_for(ms(60_000));
    assert_eq!(cluster.nodes[0].sent_packets, 120);
    assert!(cluster.nodes[0].sent_bytes <= 120 * 28);
}

#[test]
fn heavy_loss_ends_no_membership() {
    for seed in 0..10 {
        let mut cluster = Cluster::joined(seed, ROUGH, 4);
        cluster.run_for(ms(120_000));
        assert!(cluster.nodes.iter().all(|node| node.events.len() == 3));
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
    assert_eq!(cluster.nodes[0].sent_packets, 20);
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
fn members_stay_and_talk_when_multicast_fails() {
    let mut cluster = Cluster::joined(1, CLEAN, 3);
    cluster.faults = Faults { has_multicast: false, ..CLEAN };
    cluster.run_for(ms(20_000));
    cluster.send(0, Audience::World, Quality::Reliable, vec![1; 100_000]);
    cluster.run_for(ms(50));
    assert_eq!(cluster.nodes[2].history(key(0)), "J");
    assert_eq!(cluster.nodes[2].messages_from(key(0)), [vec![1; 100_000]]);
}

#[test]
fn a_report_lists_each_member() {
    let mut cluster = Cluster::joined(1, CLEAN, 3);
    cluster.nodes[0].protocol.report();
    let Some(NetEvent::Report(lines)) = cluster.nodes[0].protocol.poll_event() else { panic!("no report") };
    assert!(lines[0].contains("2 other member"), "{lines:?}");
    assert!(lines[2].contains("peer 1") && lines[3].contains("127.0.0.1:1002"), "{lines:?}");
}
