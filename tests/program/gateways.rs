//! DIS and NMEA, through real sockets, files and a terminal device, against opendis and tshark.

use std::fs;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{PATIENCE, Peer, World, finish};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const FIRST: &str = "first(instances(Proxy))";

fn socket() -> (UdpSocket, u16) {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

fn gateway(world: &World, arguments: &str) -> Peer {
    let peer = Peer::start(&mut world.headless("gate", &format!("gateway {arguments}")));
    peer.until("true", "true");
    peer
}

fn dis_gateway(world: &World, flags: &str) -> (Peer, u16) {
    let port = socket().1;
    (gateway(world, &format!("dis --udp 127.0.0.1:{port} {flags}")), port)
}

fn opendis(arguments: &[String]) -> String {
    let mut python = Command::new(Path::new(ROOT).join(".venv/bin/python"));
    finish(python.arg(Path::new(ROOT).join("tests/program/other_simulator.py")).args(arguments))
        .succeeded()
        .out
}

fn sample(name: &str) -> Option<PathBuf> {
    let path = Path::new(ROOT).join("../shared/samples").join(name);
    path.exists().then_some(path).or_else(|| {
        eprintln!("skipped: there is no sample {name}");
        None
    })
}

fn slots(names: &str) -> String {
    format!("map(instances(Proxy), fn(it) {{ return [{names}] }})")
}

#[test]
fn opendis_drives_a_proxy_that_is_reckoned_on_is_hit_and_times_out() {
    let world = World::new();
    let (gate, port) = dis_gateway(&world, "--timeout 6");
    let bob = world.newcomer("bob");
    bob.until("len(peers())", "2");
    bob.enter("var hits = []; task { while true { for it in instances(Munition) { hits = [it.kind, it.result, it.target] }; wait(0) } }");
    opendis(&["send".into(), port.to_string()]);
    let seen = slots(
        "it.id, it.label, round(it.lat, 4), round(it.alt), round(it.heading), round(it.velocity.x), it.pos.x > 5",
    );
    bob.until(&seen, r#"[["17:23:42", "LORRY", 36.6, 20, 90, 10, true]]"#);
    bob.until(&format!(r#"hits == ["detonation", 1, {FIRST}]"#), "true");
    bob.until("instances(Proxy)", "[]");
    assert_eq!(gate.ask("gateway-counts()"), r#"["detonation": 1, "entity states": 1]"#);
}

#[test]
fn our_pdus_are_read_by_opendis_and_dissected_by_tshark() {
    for version in [6, 7] {
        let (world, (ear, port)) = (World::new(), socket());
        let ann = world.author("ann", r#"object cannon : Thing { shape = "box"; pos = [0, 3, -1112] }"#);
        let _gate = dis_gateway(
            &world,
            &format!("--send 127.0.0.1:{port} --origin 48,11,500 --dis-version {version}"),
        );
        let next = |is_wanted: &dyn Fn(&[u8]) -> bool| loop {
            let mut pdu = vec![0; 2000];
            let length = ear.recv(&mut pdu).unwrap();
            if is_wanted(&pdu) {
                break pdu[..length].to_vec();
            }
        };
        let state = next(&|it| it[129..].starts_with(b"cannon"));
        ann.enter("fire-at(cannon, [0, 0, 0]); wait(0.2); detonate-at(cannon, me.avatar); wait(0.2); destroy(cannon)");
        let pdus = [
            state.clone(),
            next(&|it| it[2] == 2),
            next(&|it| it[2] == 3),
            next(&|it| it[2] == 1 && it[85] == 0x80),
        ];
        let hex = pdus.each_ref().map(|it| it.iter().map(|byte| format!("{byte:02x} ")).collect::<String>());
        let number = state[17];
        assert_eq!(
            opendis(&[&["read".into()], &hex[..3]].concat()),
            format!("cannon at 48.01000 11.00000 503.1\nFirePdu by {number}\nDetonationPdu by {number}\n")
        );
        world.write("pdus.txt", hex.map(|it| format!("000000 {it}\n")).concat());
        finish(
            Command::new("text2pcap")
                .args(["-u", "3000,3000"])
                .args(["pdus.txt", "pdus.pcap"].map(|it| world.path(it))),
        )
        .succeeded();
        let fields =
            "-T fields -e dis.proto_ver -e dis.pdu_type -e dis.pdu_length -e _ws.expert -e _ws.malformed -r";
        let lines = finish(Command::new("tshark").args(fields.split(' ')).arg(world.path("pdus.pcap")))
            .succeeded()
            .out;
        assert_eq!(
            lines,
            [(1, 144), (2, 96), (3, 104), (1, 144)]
                .map(|(kind, length)| format!("{version}\t{kind}\t{length}\t\t\n"))
                .concat()
        );
    }
}

/// Entity 1:2:3, on the equator at the prime meridian.
fn entity_state() -> Vec<u8> {
    let mut pdu = vec![0; 144];
    pdu[..18].copy_from_slice(&[7, 1, 1, 1, 0, 0, 0, 0, 0, 144, 0, 0, 0, 1, 0, 2, 0, 3]);
    pdu[48..56].copy_from_slice(&6_378_137f64.to_be_bytes());
    pdu
}

#[test]
fn bad_pdus_are_counted_and_place_nothing_and_mangled_ones_stop_nothing() {
    let world = World::new();
    let ((gate, port), (out, _)) = (dis_gateway(&world, ""), socket());
    let send = |pdu: &[u8]| _ = out.send_to(pdu, (Ipv4Addr::LOCALHOST, port)).unwrap();
    let with = |at: usize, bytes: &[u8]| {
        [&entity_state()[..at], bytes, &entity_state()[at + bytes.len()..]].concat()
    };
    for pdu in [
        vec![],
        entity_state()[..100].into(),
        with(0, &[9]),
        with(2, &[250]),
        with(48, &[0; 8]),
        with(48, &[255; 8]),
    ] {
        send(&pdu);
    }
    gate.until("gateway-counts()", r#"["no place": 2, "short": 2, "unknown type": 1, "unknown version": 1]"#);
    assert_eq!(gate.ask("instances(Proxy)"), "[]");
    gate.says("skips some input (short)");

    let mut chance = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut pdu = with(2, &[chance.u8(1..=3)]);
        (0..6).for_each(|_| pdu[chance.usize(18..144)] = chance.u8(..));
        send(&pdu);
    }
    crate::support::eventually(|| {
        send(&[with(17, &[4]), with(17, &[5])].concat());
        let last = gate.ask("map(instances(Proxy), fn(it) { return it.id })");
        last.contains("1:2:5").then_some(()).ok_or(last)
    });
    assert!(!gate.complaints().contains("error"), "{}", gate.complaints());
}

#[test]
fn the_dis_samples_give_their_right_results() {
    let Some(folder) = sample("dis") else { return };
    let world = World::new();
    let ((gate, port), (out, _)) = (dis_gateway(&world, "--timeout inf"), socket());
    let send =
        |name| out.send_to(&fs::read(folder.join(name)).unwrap(), (Ipv4Addr::LOCALHOST, port)).unwrap();
    send("EntityStatePdu-26.raw");
    let seen = slots("it.id, it.kind, it.label, round(it.lat, 6), round(it.lon, 6), round(it.alt, 2)");
    gate.until(&seen, r#"[["42:4:26", "1.1.39.7.2.1.0", "26", 42.882481, 20.870044, 499.38]]"#);
    send("EntityStatePdu-articulated_parts.raw");
    gate.until(&slots("it.id"), r#"[["42:4:26"], ["1:200:1"]]"#);
}

#[test]
fn the_nmea_sample_gives_its_right_results() {
    let Some(log) = sample("nmea/nmea1.log") else { return };
    let world = World::new();
    let mut gate = gateway(&world, &format!("nmea {} --speed inf", log.display()));
    gate.says("has ended; its proxy stays");
    // Each of its 314 moments with no fix has two sentences.
    gate.until("gateway-counts()", r#"["fixes": 993, "no fix": 628]"#);
    gate.quit();
    world
        .write("first.log", fs::read_to_string(log).unwrap().lines().take(11).collect::<Vec<_>>().join("\n"));
    gateway(&world, "nmea first.log").until(
        &slots("round(it.lat, 7), round(it.lon, 7), it.alt, it.pos"),
        "[[55.0888498, 38.9764554, 2177, [0, 0, 0]]]",
    );
}

/// So many seconds into a turn to the right, at 50 m/s about a point 500 m east of its start.
fn turning(second: u32) -> String {
    let angle = f64::from(second) / 10.0;
    let [north, east] = [angle.sin(), 1.0 - angle.cos()].map(|it| 500.0 * it / 1852.0);
    let body =
        format!("GPGGA,1200{second:02},00{:09.6},N,010{east:09.6},E,1,08,0.9,100.0,M,0.0,M,,", 1.0 + north);
    format!("${body}*{:02X}\r\n", body.bytes().fold(0, |sum, it| sum ^ it))
}

#[track_caller]
fn sees_the_turn(gate: &Peer) {
    // Its last leg is at 0.45 radians, and such a turn takes a bank of 27 degrees.
    gate.until(
        &slots("round(it.heading), round(it.bank), round(length(it.velocity)), it.rot.z < 0"),
        "[[26, 27, 50, true]]",
    );
}

#[test]
fn a_gps_proxy_works_out_its_heading_and_bank_from_a_file_a_server_or_a_serial_line() {
    let flight: String = (0..=5).map(turning).collect();
    let world = World::new();
    world.write("flight.log", format!("rubbish\n{}{flight}", turning(9).replace("GGA,12", "GGA,13")));
    let mut gate = gateway(&world, "nmea flight.log --speed 20");
    sees_the_turn(&gate);
    gate.until("gateway-counts()", r#"["bad checksum": 1, "fixes": 6, "malformed": 1]"#);
    gate.quit();

    let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let mut gate = gateway(&world, &format!("nmea --tcp {}", server.local_addr().unwrap()));
    drop(server.accept().unwrap());
    server.accept().unwrap().0.write_all(flight.as_bytes()).unwrap();
    sees_the_turn(&gate);
    gate.quit();

    let (mut line, _device) = pty_process::blocking::open().unwrap();
    let device = rustix::pty::ptsname(&line, Vec::new()).unwrap();
    let gate = gateway(&world, &format!("nmea {} --baud 4800", device.to_str().unwrap()));
    line.write_all(flight.as_bytes()).unwrap();
    sees_the_turn(&gate);
}

#[test]
fn a_gateway_that_cannot_start_says_why() {
    let (world, (_taken, port)) = (World::new(), socket());
    for (line, status, words) in [
        ("nmea nothing.log".into(), 1, "cannot read nothing.log"),
        ("nmea .".into(), 1, "is a directory"),
        ("nmea x --origin 95,0".into(), 2, "a latitude within 90 degrees"),
        (format!("dis --udp 127.0.0.1:{port}"), 1, "cannot take DIS at"),
    ] {
        finish(&mut world.headless("gate", &format!("gateway {line}"))).refused(status, &[words]);
    }
}
