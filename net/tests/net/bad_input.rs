//! Packets that are damaged, old, or meant for somebody else.

use orbi_net::{MAX_PACKET, group_of, port_of};
use orbi_proc::{Audience, Quality};

use crate::cluster::{CLEAN, Cluster, ROUGH, address, key, ms, payload};

const VERSION_AT: usize = 16;

/// Two peers that have met and talked through loss, and every packet that peer 1 sent.
fn conversation(seed: u64) -> (Cluster, Vec<Vec<u8>>) {
    let mut cluster = Cluster::new(seed, ROUGH);
    cluster.tape = Some(Vec::new());
    cluster.start("meadow", key(0));
    cluster.start("meadow", key(1));
    cluster.expect(ms(10_000), "both meet", Cluster::have_all_met);
    for number in 0..8 {
        let from = number % 2;
        let to = [Audience::World, Audience::Peer(key(1 - from))][number / 2 % 2].clone();
        cluster.send(from, to, Quality::Reliable, payload(number, 3000));
    }
    cluster.run_for(ms(3000));
    cluster.faults = CLEAN;
    cluster.send(1, Audience::World, Quality::Unreliable, payload(0, 10));
    cluster.send(1, Audience::Peer(key(0)), Quality::Unreliable, payload(1, 10));
    cluster.run_for(ms(1000));
    let tape = cluster.tape.take().unwrap();
    (cluster, tape.into_iter().filter(|(from, _)| *from == 1).map(|(_, bytes)| bytes).collect())
}

fn feed(cluster: &mut Cluster, bytes: &[u8]) {
    cluster.nodes[0].protocol.handle_packet(cluster.now, address(1), bytes);
}

fn reseal(packet: &mut [u8]) {
    let checksum = crc32fast::hash(&packet[8..]);
    packet[4..8].copy_from_slice(&checksum.to_le_bytes());
}

#[test]
fn truncated_damaged_and_random_packets_change_nothing() {
    let (mut cluster, tape) = conversation(1);
    let timeout = cluster.nodes[0].protocol.poll_timeout();
    for packet in &tape {
        for at in 0..packet.len() {
            feed(&mut cluster, &packet[..at]);
            let mut damaged = packet.clone();
            damaged[at] ^= cluster.rng.u8(1..);
            feed(&mut cluster, &damaged);
        }
    }
    (0..2 * MAX_PACKET).for_each(|length| feed(&mut cluster, &payload(length, length)));
    let protocol = &mut cluster.nodes[0].protocol;
    assert_eq!((protocol.poll_event(), protocol.poll_notice()), (None, None));
    assert_eq!((protocol.poll_transmit(cluster.now), protocol.poll_timeout()), (None, timeout));
}

#[test]
fn repeated_packets_deliver_nothing_and_keep_nobody_alive() {
    let (mut cluster, tape) = conversation(2);
    let before = cluster.nodes[0].events.len();
    cluster.nodes[1].is_running = false;
    for tenth in 0..200 {
        tape.iter().for_each(|packet| feed(&mut cluster, packet));
        cluster.run_for(ms(100));
        assert!(tenth < 25 || cluster.nodes[0].members.is_empty());
    }
    assert_eq!(cluster.nodes[0].events.len(), before + 1);
}

#[test]
fn packets_of_an_earlier_link_or_session_do_not_disturb_the_present_one() {
    let (mut cluster, tape) = conversation(3);
    cluster.cuts.insert((0, 1));
    cluster.run_for(ms(3000));
    cluster.cuts.clear();
    for history in ["JLJ", "JLJLJ"] {
        cluster.run_for(ms(1000));
        let before = cluster.nodes[0].events.len();
        tape.iter().for_each(|packet| feed(&mut cluster, packet));
        cluster.run_for(ms(10_000));
        assert_eq!(cluster.nodes[0].events.len(), before);
        assert_eq!(cluster.nodes[0].history(key(1)), history);
        cluster.restart(1);
    }
    assert!(cluster.nodes[0].notices.is_empty());
}

#[test]
fn nonsense_under_a_right_checksum_never_panics_and_spares_other_peers() {
    for seed in 0..40 {
        let (mut cluster, tape) = conversation(seed);
        for round in 0..500u16 {
            let mut packet = cluster.rng.choice(&tape).unwrap().clone();
            // A packet's number must be new for its chunks to be read at all.
            let number_at = if packet[25] == 1 { 37 } else { 32 };
            if packet[25] < 2 && packet[number_at] < 0x80 {
                let number = 200 + round;
                packet.splice(number_at..=number_at, [number as u8 | 0x80, (number >> 7) as u8]);
                packet.truncate(MAX_PACKET);
            }
            for _ in 0..cluster.rng.u8(1..4) {
                let at = cluster.rng.usize(25..packet.len().min(60));
                packet[at] = cluster.rng.u8(..) >> cluster.rng.u8(..8);
            }
            reseal(&mut packet);
            feed(&mut cluster, &packet);
            cluster.send(0, Audience::World, Quality::Reliable, payload(0, 100));
            cluster.run_for(ms(2));
        }
        let third = cluster.start("meadow", key(2));
        cluster.run_for(ms(100));
        cluster.send(0, Audience::World, Quality::Reliable, b"alive".into());
        cluster.run_for(ms(6000));
        assert_eq!(cluster.nodes[third].messages_from(key(0)), [b"alive"]);
    }
}

#[test]
fn another_version_gives_one_notice_and_is_answered() {
    let (mut cluster, tape) = conversation(4);
    cluster.nodes[0].unicast_bytes = 0;
    for mut packet in tape.into_iter().take(20) {
        packet[VERSION_AT] = 2;
        reseal(&mut packet);
        feed(&mut cluster, &packet);
        cluster.run_for(ms(10));
    }
    assert!(matches!(&cluster.nodes[0].notices[..], [notice] if notice.contains("version 2")));
    // The other side is told by any packet of ours, and gets one even if it hears no multicast.
    assert!((1..5).contains(&(cluster.nodes[0].unicast_bytes / 26)));
}

#[test]
fn worlds_on_one_group_do_not_mix() {
    let mut cluster = Cluster::joined(1, CLEAN, 2);
    let stranger = cluster.start("desert", key(2));
    cluster.send(0, Audience::World, Quality::Reliable, b"ours".into());
    cluster.run_for(ms(5000));
    assert!(cluster.nodes[stranger].events.is_empty() && cluster.nodes[stranger].notices.is_empty());
    assert_eq!(cluster.nodes[0].history(key(2)), "");
}

#[test]
fn a_world_name_picks_a_local_group_and_a_port_below_the_ephemeral_range() {
    for world in (0..5000).map(|number| format!("world {number}")) {
        assert!((1024..32768).contains(&port_of(&world)));
        assert!(matches!(group_of(&world).octets(), [239, 255, 0..=254, _]));
    }
    assert_ne!(port_of("meadow"), port_of("desert"));
}
