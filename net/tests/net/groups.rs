//! Sets of members: their addresses, and what they leave behind.

use orbi_net::MAX_GROUPS;
use orbi_proc::Audience;
use orbi_proc::Quality::Ordered;

use crate::cluster::{CLEAN, Cluster, group, key, ms};

#[test]
fn a_set_is_multicast_once_and_outsiders_hear_none_of_it() {
    let mut cluster = Cluster::joined(1, CLEAN, 8);
    cluster.nodes.iter_mut().for_each(|node| (node.sent_bytes, node.received_bytes) = (0, 0));
    for _ in 0..100 {
        cluster.send(0, group(1..6), Ordered, vec![0; 8000]);
        cluster.send(1, group([0, 2, 3, 4, 5]), Ordered, vec![0; 8000]);
        cluster.run_for(ms(10));
    }
    assert_eq!(cluster.nodes[5].messages_from(key(0)).len(), 100);
    assert!(cluster.nodes[0].sent_bytes < 900_000, "{}", cluster.nodes[0].sent_bytes);
    assert!(cluster.nodes[7].received_bytes < 1000, "{}", cluster.nodes[7].received_bytes);
    assert!(cluster.nodes[5].report()[2].contains(" 1 joined"), "two senders of one set share an address");
}

#[test]
fn a_later_message_waits_for_a_lost_one_to_another_audience() {
    let audiences = [Audience::World, Audience::Peer(key(1)), group([1, 2]), group([1, 3])];
    for (first, second) in audiences.iter().flat_map(|one| audiences.iter().map(move |other| (one, other))) {
        for size in [1, 5000] {
            let mut cluster = Cluster::joined(1, CLEAN, 4);
            cluster.cuts.insert((0, 1));
            cluster.send(0, first.clone(), Ordered, vec![1; size]);
            cluster.run_for(ms(5));
            cluster.cuts.clear();
            cluster.send(0, second.clone(), Ordered, vec![2]);
            cluster.run_for(ms(200));
            assert!(cluster.nodes[1].messages_from(key(0)) == [vec![1; size], vec![2]]);
        }
    }
}

#[test]
fn a_dead_member_delays_nothing_that_is_not_for_it() {
    let mut cluster = Cluster::joined(1, CLEAN, 4);
    cluster.nodes[3].is_running = false;
    cluster.send(0, group([1, 3]), Ordered, vec![0; 1000]);
    cluster.send(0, Audience::Peer(key(3)), Ordered, vec![0; 1 << 20]);
    cluster.send(0, group([1, 2]), Ordered, vec![0; 1000]);
    cluster.run_for(CLEAN.delay);
    assert_eq!([1, 2].map(|node| cluster.nodes[node].messages_from(key(0)).len()), [2, 1]);
}

#[test]
fn sets_beyond_every_limit_still_arrive_in_order_and_are_freed_when_idle() {
    const SETS: usize = 700;
    let mut cluster = Cluster::joined(1, CLEAN, 4);
    let messages: Vec<_> = (0..2 * SETS).map(|number| vec![number as u8; 300]).collect();
    for (number, message) in messages.iter().enumerate() {
        let absent = number % SETS;
        cluster.send(0, group([1, 2, 10 + absent / 100, 100 + absent % 100]), Ordered, message.clone());
        cluster.run_for(ms(1));
    }
    cluster.run_for(ms(100));
    assert!(cluster.nodes[2].messages_from(key(0)) == messages);
    assert!(cluster.nodes[0].report()[2].starts_with("512 group"));
    assert!(cluster.nodes[1].report()[2].contains(&format!(" {MAX_GROUPS} joined")));
    cluster.run_for(ms(4000));
    for node in &mut cluster.nodes {
        assert!(node.report()[2].starts_with("0 group(s) open, 0 joined; 0 B"));
    }
}

#[test]
fn an_address_that_the_system_refuses_is_replaced_by_unicast() {
    let mut cluster = Cluster::joined(1, CLEAN, 4);
    cluster.send(0, group([1, 2]), Ordered, vec![0; 1000]);
    cluster.run_for(ms(20));
    let protocol = &mut cluster.nodes[1].protocol;
    protocol.poll_groups().unwrap().into_iter().for_each(|address| protocol.cannot_listen_to(address));
    cluster.run_for(ms(20));
    cluster.send(0, group([1, 2]), orbi_proc::Quality::Unreliable, vec![1]);
    cluster.run_for(CLEAN.delay);
    assert_eq!([1, 2].map(|node| cluster.nodes[node].messages_from(key(0)).len()), [2, 2]);
}
