//! From a `.` typed at one loopback peer until a daemon prints at another, beside what the machine and the
//! terminal cost alone.

use std::net::{Ipv4Addr, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

use crate::samples::Samples;
use crate::support::{PATIENCE, World};
use crate::table::Table;

const ROUNDS: usize = 1000;

/// Each sample starts from sleeping threads, as a person's line does.
const PAUSE: Duration = Duration::from_millis(2);

const SMITHY: &str = r#"object anvil : Solid { movable = true; daemon pos { print("at {self.pos.x}") } }"#;

pub(crate) fn measure(table: &Table) {
    let world = World::new();
    let (owner, visitor) = (world.author("ann", SMITHY), world.visitor("bob", "anvil"));
    let socket = udp_echo();
    let [mut to_owner, mut from_owner, mut print, mut udp]: [Samples; 4] = Default::default();
    for round in 1..=ROUNDS {
        for (samples, from, to, x) in [
            (&mut to_owner, &visitor, &owner, round as f64 / 64.0),
            (&mut from_owner, &owner, &visitor, round as f64 / -64.0),
        ] {
            thread::sleep(PAUSE);
            samples.time_line(from, &format!(". anvil <- set-position([{x}, 0, 0])"), to, &format!("at {x}"));
        }
        thread::sleep(PAUSE);
        print.time_line(&visitor, &format!("print({round})"), &visitor, &round.to_string());
        thread::sleep(PAUSE);
        let start = Instant::now();
        socket.send(&[0; 100]).unwrap();
        socket.recv(&mut [0; 100]).unwrap();
        udp.push(start.elapsed());
    }
    for (figure, samples, limit) in [
        ("a `.` from a visitor to the owner", to_owner, Some(1.0)),
        ("a `.` from the owner to a visitor", from_owner, Some(1.0)),
        ("a `print` line at one peer", print, None),
        ("a bare UDP round trip", udp, None),
    ] {
        table.row(&format!("{figure}, median"), samples.median_ms(), "ms", limit);
        table.row(&format!("{figure}, p99"), samples.percentile_ms(99), "ms", None);
    }
}

/// A socket whose next `ROUNDS` packets come back.
fn udp_echo() -> UdpSocket {
    let [near, far] = [(); 2].map(|()| UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    near.connect(far.local_addr().unwrap()).unwrap();
    near.set_read_timeout(Some(PATIENCE)).unwrap();
    thread::spawn(move || {
        let mut packet = [0; 100];
        for _ in 0..ROUNDS {
            let (_, source) = far.recv_from(&mut packet).unwrap();
            far.send_to(&packet, source).unwrap();
        }
    });
    near
}
