//! Links, workspaces, trackers and motion capture, with real peers.

use std::net::UdpSocket;

use crate::support::{Peer, World};

const STUDIO: &str = r#"
object tree : Thing { slot n = 0 }
task { offer(tree, "a tree", true) }
"#;

#[test]
fn each_kind_of_link_and_a_ring() {
    let world = World::new();
    let peers = ["ann", "bob", "cat"].map(|name| world.author(name, STUDIO));
    let [ann, bob, cat] = &peers;
    let link = |peer: &Peer, with: &str, kind: &str| {
        peer.output_of(&format!(
            r#"open-link("{with}", "tree", tree, ["kind": "{kind}", "match": "associate"]) <- settle()"#
        ));
    };
    for (n, (kind, reaches_bob, reaches_ann)) in (1..).zip([
        ("pull", true, false),
        ("push", false, true),
        ("feedback", true, true),
        ("shadow", false, true),
    ]) {
        link(bob, "ann", kind);
        for (from, to, reaches, value) in [(ann, bob, reaches_bob, n), (bob, ann, reaches_ann, -n)] {
            from.output_of(&format!("tree.n = {value}; wait(0); links()[0] <- settle()"));
            assert_eq!(to.ask(&format!("tree.n == {value}")), reaches.to_string(), "{kind}");
        }
        bob.output_of(":unlink 0");
        ann.until("len(links())", "0");
    }
    [(bob, "ann"), (cat, "bob"), (ann, "cat")].into_iter().for_each(|(peer, with)| link(peer, with, "pull"));
    bob.enter("tree.n = 42; spawn Thing(parent = spawn Thing(parent = tree))");
    peers.iter().for_each(|peer| peer.until("[tree.n, len(subtree(tree))]", "[42, 3]"));
    assert_eq!(cat.output_of(":offers ann"), ["ann  tree (writable): a tree"]);
    assert_eq!(cat.output_of(":links").len(), 2);
}

#[test]
fn a_transfer_takes_in_what_changes_meanwhile() {
    let world = World::new();
    let ann = world.author(
        "ann",
        &format!("{STUDIO} let leaves = generate(100, fn(n) {{ return spawn Thing(parent = tree) }})"),
    );
    let bob = world.visitor("bob", "tree");
    bob.enter(r#"let link = open-link("ann", "tree", nil, ["pace": 1])"#);
    bob.until("link.root != nil and len(subtree(link.root)) > 1", "true");
    ann.output_of(
        "for n in [0, 99] { leaves[n].size = 2; spawn Thing(parent = leaves[n]) }; destroy(leaves[50])",
    );
    assert_eq!(bob.ask("len(subtree(link.root)) < 100"), "true");
    bob.output_of(r#"link <- set(["pace": 1000]); link <- settle()"#);
    bob.until("[len(subtree(link.root)), compare(link.root, tree)]", "[102, []]");
}

#[test]
fn a_workspace_loads_links_filters_and_saves_for_those_it_allows() {
    let world = World::new();
    let (ann, bob) = (world.author("ann", STUDIO), world.newcomer("bob"));
    ann.output_of(r#"save-snapshot(tree, "in.snapshot")"#);
    let line = format!(
        "workspace --peers 3 --allow {} --world {} --name lab --data data/lab",
        ann.ask("me.id"),
        world.name
    );
    let mut lab = Peer::start(&mut world.orbi(&line));
    [&ann, &bob].iter().for_each(|peer| peer.until("len(peers())", "5"));
    bob.enter(":control lab-1 1 + 1");
    bob.says("does not let bob control it");
    for (peer, line) in [
        ("lab-1", r#"let model = load-snapshot("in.snapshot", nil); offer(model, "", false)"#),
        ("lab-2", r#"let link = open-link("lab-1", offers("lab-1")[0]["frame"], nil, "pull") <- settle()"#),
        ("lab-2", r#"link <- filter("in", nil, fn(thing, slot, value) { return value * 2 })"#),
        ("lab-1", "model.n = 21"),
        (
            "lab-2",
            r#"while link.root.n == 0 { wait(0) }; save-snapshot(link.root, "out.snapshot"); print("saved")"#,
        ),
    ] {
        ann.output_of(&format!(":control {peer} {line}"));
    }
    assert_eq!(ann.ask(r#"load-snapshot("out.snapshot", nil).n"#), "42", "{}", ann.complaints());
    lab.prints(0, "lab-2: saved");
    lab.process.signal(rustix::process::Signal::TERM);
    assert_eq!(lab.process.wait(), Some(0));
}

#[test]
fn a_tracker_moves_and_turns_a_thing_over_osc() {
    let (world, socket) = (World::new(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let ann = Peer::start(&mut world.headless("ann", &format!("join --osc {address}")));
    ann.output_of(r#"object wand : Thing { pos = [5, 0, 0] }; manipulate(wand, "/w")"#);
    socket.send_to(b"nonsense", address).unwrap();
    for pose in [[1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0], [1.0, 3.0, 1.0, 0.0, 0.25f32.sin(), 0.0, 0.25f32.cos()]]
    {
        socket
            .send_to(
                &[b"/w\0\0,fffffff\0\0\0\0", pose.map(f32::to_be_bytes).as_flattened()].concat(),
                address,
            )
            .unwrap();
    }
    ann.until("[wand.pos, round(wand.rot.y, 3)]", "[[5, 2, 0], 0.5]");
    ann.says("sends what is not OSC");
}

const KICK: &str = "HIERARCHY\r
ROOT Hips {
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Yrotation Xrotation
  JOINT mixamorig:LeftUpLeg {
    OFFSET 1 0 0
    CHANNELS 3 Zrotation Yrotation Xrotation
    JOINT LeftLeg { OFFSET 0 -8.9 0 CHANNELS 0 End Site { OFFSET 0 -8 0 } }
  }
}
MOTION
Frames: 2
Frame Time: 0.5
0 17 0 0 0 0 0 0 0
0 17 10 0 0 0 0 0 -90
";

#[test]
fn motion_capture_moves_a_figure_and_a_bad_file_names_its_line() {
    let world = World::new();
    world.write("kick.bvh", KICK);
    let ann = world.author("ann", r#"let kick = read-bvh("kick.bvh"); print("read")"#);
    ann.prints(0, "read");
    // The leg swings forward, and the body goes a metre that way.
    let second =
        r#"[round(rotate([0, -1, 0], kick["poses"][1][14]).z), round(kick["hips"][1].z, 2), kick["rate"]]"#;
    assert_eq!(ann.ask(second), "[-1, -1, 2]");
    for (old, new, words) in [
        ("-8.9", "x", "line 8: expected a number"),
        (" -90", "", "line 15: expected 9 numbers"),
        ("s: 2", "s: 3", "line 15: the file ends"),
    ] {
        world.write("bad.bvh", KICK.replace(old, new));
        ann.enter(r#"read-bvh("bad.bvh")"#);
        ann.says(words);
    }
}
