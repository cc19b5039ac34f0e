//! Peers on loopback.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};

use socket2::{Domain, Socket, Type};

use crate::SMITHY;
use crate::support::World;

#[test]
fn a_dot_is_seen_by_both_once() {
    let world = World::new();
    let (author, visitor) = (world.author("ann", SMITHY), world.visitor("bob", "anvil"));
    for (sender, other, place) in [(&visitor, &author, "[1, 1, 1]"), (&author, &visitor, "[2, 0, 2]")] {
        sender.enter(&format!(". anvil <- set-position({place})"));
        assert_eq!(sender.ask("anvil.pos"), place);
        other.until("anvil.pos", place);
    }
    for peer in [author, visitor] {
        assert_eq!([peer.out.count("anvil at [1, 1, 1]"), peer.out.count("anvil at [2, 0, 2]")], [1, 1]);
    }
}

#[test]
fn an_at_is_seen_by_one() {
    let world = World::new();
    let (author, visitor) = (world.author("ann", SMITHY), world.visitor("bob", "tally"));
    visitor.until_it_holds("anvil");
    visitor.enter("@ anvil <- set-position([5, 0, 0])\n. tally <- add(1)");
    author.until("tally.count", "1");
    assert_eq!([author.ask("anvil.pos"), visitor.ask("anvil.pos")], ["[0, 0, 0]", "[5, 0, 0]"]);
    visitor.enter("revert(anvil)");
    visitor.until("anvil.pos", "[0, 0, 0]");
}

#[test]
fn code_and_state_reach_a_peer_without_files() {
    let world = World::new();
    let source = "fn peal(n) { return \"ding x{n}\" }\n\
                  object bell : Thing { slot rung = 0; method sound() { return peal(self.rung) } }";
    let author = world.author("ann", source);
    author.enter("bell.rung = 3");
    fs::remove_file(world.path("land_of_ann.goal")).unwrap();
    let visitor = world.visitor("bob", "bell");
    visitor.until("bell <- sound()", "ding x3");

    visitor.enter("object echo : Thing { method twice(n) { return n * 2 } }");
    author.until("echo <- twice(21)", "42");
}

#[test]
fn a_value_larger_than_a_packet_arrives_whole() {
    let world = World::new();
    let (author, visitor) = (world.author("ann", SMITHY), world.visitor("bob", "tally"));
    let saga = "fn saga() { var text = \"x\"; for i in 0..17 { text = \"{text}{i}{text}\" }; return text }";
    author.enter(saga);
    visitor.enter(&saga.replace("saga", "tale"));
    visitor.enter(". tally <- keep(tale())");
    author.until("[tally.note == saga(), len(tally.note) > 250000]", "[true, true]");
    world.visitor("cy", "tally").until("len(tally.note)", &author.ask("len(saga())"));
}

#[test]
fn worlds_do_not_mix_even_on_one_port() {
    let (here, mut there) = (World::new(), World::new());
    let port = orbi_net::port_of(&here.name);
    let mut names = (0..1_000_000).map(|n| format!("{}-{n}", here.name));
    there.name = names.find(|name| orbi_net::port_of(name) == port).unwrap();

    let stranger = there.author("eve", "object well : Thing { }");
    let (author, visitor) = (here.author("ann", SMITHY), here.visitor("bob", "anvil"));
    stranger.says("--lan");
    assert_eq!(stranger.ask("[len(peers()), find(\"anvil\")]"), "[1, nil]");
    for peer in [author, visitor] {
        peer.until("[len(peers()), find(\"well\")]", "[2, nil]");
    }
}

#[test]
fn peers_hear_who_comes_and_goes() {
    let world = World::new();
    let author = world.author("ann", SMITHY);
    let mut visitor = world.visitor("bob", "anvil");
    author.says("bob");
    visitor.says("ann");
    visitor.quit();
    author.until("len(peers())", "1");
    author.says("left");
}

#[test]
fn malformed_packets_never_end_a_peer() {
    let world = World::new();
    let group = SocketAddr::from((orbi_net::group_of(&world.name), orbi_net::port_of(&world.name)));
    let socket = Socket::new(Domain::IPV4, Type::DGRAM, None).unwrap();
    socket.set_reuse_address(true).unwrap();
    socket.bind(&group.into()).unwrap();
    socket.join_multicast_v4(&orbi_net::group_of(&world.name), &Ipv4Addr::LOCALHOST).unwrap();
    socket.set_multicast_if_v4(&Ipv4Addr::LOCALHOST).unwrap();
    socket.set_multicast_ttl_v4(0).unwrap();
    socket.set_nonblocking(true).unwrap();
    let socket = std::net::UdpSocket::from(socket);

    // Damaged copies of real packets get past checks that noise alone would not.
    let (author, visitor) = (world.author("ann", SMITHY), world.visitor("bob", "tally"));
    let mut buffer = [0; 2048];
    let heard = std::iter::from_fn(|| socket.recv(&mut buffer).ok().map(|length| buffer[..length].to_vec()));
    let samples: Vec<_> = heard.take(100).collect();
    assert!(!samples.is_empty(), "the test is not on the world's group");

    let mut random = fastrand::Rng::with_seed(2001);
    for round in 1..=10 {
        for _ in 0..100 {
            let mut packet = samples[random.usize(..samples.len())].clone();
            match random.u8(..3) {
                0 => packet.truncate(random.usize(..packet.len())),
                1 => packet.extend((0..random.usize(1..64)).map(|_| random.u8(..))),
                _ => packet = (0..random.usize(..1500)).map(|_| random.u8(..)).collect(),
            }
            socket.send_to(&packet, group).unwrap();
        }
        visitor.enter(". tally <- add(1)");
        author.until("tally.count", &round.to_string());
    }
    visitor.until("tally.count", "10");
}
