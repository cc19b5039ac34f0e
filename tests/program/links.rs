//! `--listen` and `--connect`, between hosts that exchange no multicast.

use std::process::Command;

use crate::SMITHY;
use crate::hosts::{Host, Lan, lan};
use crate::support::{Peer, World, eventually, finish};

pub(crate) fn private_world() -> World {
    let world = World::new();
    world.write("smithy.goal", SMITHY);
    finish(&mut world.orbi("key club.key")).succeeded();
    world
}

#[test]
fn a_link_over_tcp_or_tls_comes_up_late_and_comes_back() {
    let Lan { switch: _switch, hosts: [left, right] } = lan();
    for scheme in ["", "tls/"] {
        let world = private_world();
        let bob = right.peer(&world, "bob", &format!("join --key club.key --connect {scheme}192.0.2.1:7447"));
        bob.says("192.0.2.1:7447: nothing listens there");
        for count in ["1", "2"] {
            let seen = bob.err.len();
            let mut ann = left.peer(
                &world,
                "ann",
                &format!("run smithy.goal --key club.key --listen {scheme}0.0.0.0:7447"),
            );
            bob.says_from(seen, "192.0.2.1:7447 is up");
            bob.until("find(\"tally\") and owner-of(tally).name", "ann");
            bob.enter(". tally <- add(1)");
            ann.until("tally.count", count);
            ann.quit();
            bob.says_from(seen, "is down; it comes back by itself");
        }
    }
}

#[test]
fn a_link_that_cannot_be_is_refused_by_its_cause() {
    let (world, host) = (private_world(), Host::alone());
    let join =
        |flags: &str| finish(&mut host.inside(&world.headless("ann", &format!("join --for 0 {flags}"))));
    join("--listen 0.0.0.0:7447").refused(1, &["reaches beyond this machine", "--key"]);
    join("--connect 192.0.2.1:7447").refused(1, &["reaches beyond this machine", "--key"]);
    join("--listen tls/localhost:7447").refused(1, &["certificates", "--key"]);
    join("--connect somewhere").refused(2, &["HOST:PORT"]);
    join("--key club.key --listen 192.0.2.9:7447").refused(1, &["cannot listen at 192.0.2.9:7447"]);
    let bob = host.peer(&world, "bob", "join --listen 127.0.0.1:7447");
    bob.until("true", "true");
    join("--listen 127.0.0.1:7447").refused(1, &["cannot listen at 127.0.0.1:7447", "in use"]);
    host.peer(&world, "cat", "join --key club.key --connect 192.0.2.1:7447")
        .says("cannot reach 192.0.2.1:7447");
}

#[test]
fn a_link_admits_nobody_with_another_key() {
    let Lan { switch: _switch, hosts: [left, right] } = lan();
    let world = private_world();
    finish(&mut world.orbi("key other.key")).succeeded();
    let ann =
        left.peer(&world, "ann", "run smithy.goal --key club.key --listen 0.0.0.0:1 --listen tls/0.0.0.0:2");
    let bob = right.peer(&world, "bob", "join --key other.key --connect 192.0.2.1:1");
    let cat = right.peer(&world, "cat", "join --key other.key --connect tls/192.0.2.1:2");
    bob.says("has a different key for this world");
    cat.says("answers, but makes no link: it has a different key");
    assert_eq!([&ann, &bob].map(|peer| peer.ask("len(peers())")), ["1", "2"]);
}

#[test]
fn two_bridges_at_each_site_make_no_loop_and_stand_in_for_one_another() {
    let Lan { switch: _switch, hosts: [left, right] } = &lan();
    // Each host is a site, with a network of its own on the adapter `site`.
    for (host, n) in [(left, 1), (right, 2)] {
        host.run(&format!("ip link add site up type veth peer name end && ip link set end up && ip address add 198.51.100.{n}/32 dev site"));
    }
    let world = private_world();
    let start = |host: &Host, name, line: &str| {
        host.peer(&world, name, &format!("{line} --key club.key --interface site"))
    };
    let ann = start(left, "ann", "run smithy.goal");
    let _west = [("w1", 1), ("w2", 2)]
        .map(|(name, port)| start(left, name, &format!("join --listen 192.0.2.1:{port}")));
    let mut east =
        ["e1", "e2"].map(|name| start(right, name, "join --connect 192.0.2.1:1 --connect 192.0.2.1:2"));
    let bob = start(right, "bob", "join");
    bob.until("[len(peers()), find(\"tally\") != nil]", "[6, true]");
    bob.enter("for i in 0..100 { . tally <- add(1) }");
    ann.until("tally.count", "100");

    let is_bridge =
        |at: usize| east[at].output_of(":net").iter().any(|line| line.contains("the bridge of this site"));
    let active = eventually(|| match [0, 1].map(is_bridge) {
        [one, other] if one != other => Ok(usize::from(other)),
        both => Err(format!("{both:?}")),
    });
    east[active].kill();
    bob.enter("for i in 0..100 { . tally <- add(1) }");
    [&ann, &bob].iter().for_each(|peer| peer.until("[len(peers()), tally.count]", "[5, 200]"));
}

#[test]
fn a_peer_of_another_version_is_named_with_both_versions() {
    let (world, host) = (World::new(), Host::alone());
    let ann = host.peer(&world, "ann", "join --listen 127.0.0.1:1");
    ann.until("true", "true");
    // It stands between the two, and raises the version in each of orbi's packets that Zenoh carries.
    let relay = r#"
import re, socket, sys, threading, zlib
def carry(source, sink):
    while len(head := source.recv(2, socket.MSG_WAITALL)) == 2:
        batch = bytearray(source.recv(int.from_bytes(head, "little"), socket.MSG_WAITALL))
        for at in [found.start() for found in re.finditer(b"orbi[^/]", batch)]:
            end = at + int.from_bytes(batch[at - 2:at], "little")
            batch[at + 16] = 9
            batch[at + 4:at + 8] = zlib.crc32(batch[at + 8:end]).to_bytes(4, "little")
        sink.sendall(head + batch)
server = socket.create_server(("127.0.0.1", 2))
print("ready", flush=True)
while True:
    ends = [server.accept()[0], socket.create_connection(("127.0.0.1", 1))]
    for pair in ends, ends[::-1]: threading.Thread(target=carry, args=pair).start()
"#;
    let relay = Peer::start(&mut host.inside(Command::new("python3").args(["-c", relay])));
    relay.prints(0, "ready");
    host.lose("meta l4proto udp");
    host.peer(&world, "bob", "join --connect 127.0.0.1:2").says("version 9");
    ann.says("version 9");
}
