//! How many reliable `.` sends pass between two loopback peers in a second, beside bare UDP.

use std::net::{Ipv4Addr, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

use crate::kingdoms::check_calm;
use crate::support::{Peer, World};
use crate::table::Table;
use crate::usage::cpu_time;

const SENDS: u32 = 500_000;
const ROUNDS: u32 = 3;
const FLOOD: Duration = Duration::from_secs(1);

/// Only a send that comes once and in its turn is counted.
pub(crate) const TALLY: &str = r#"
object tally : Thing {
  slot count = 0
  method add(number, last, load) {
    if number != self.count { error("send {number} came in place of {self.count}") }
    self.count += 1
    if number == last { print("all") }
  }
}"#;

/// Sends a second in the `round`th flood between these two, with `load` bytes of text in each.
pub(crate) fn flood(owner: &Peer, visitor: &Peer, round: u32, load: usize) -> f64 {
    let (first, end) = (round * SENDS, (round + 1) * SENDS);
    let load = if load == 0 { "nil".into() } else { format!("{:?}", "x".repeat(load)) };
    let (seen, start) = (owner.out.len(), Instant::now());
    visitor.enter(&format!("for number in {first}..{end} {{ . tally <- add(number, {}, {load}) }}", end - 1));
    let time = owner.prints(seen, "all") - start;
    [owner, visitor].iter().for_each(|peer| peer.until("tally.count", &end.to_string()));
    check_calm([owner, visitor]);
    f64::from(SENDS) / time.as_secs_f64()
}

pub(crate) fn measure(table: &Table) {
    let world = World::new();
    let (owner, visitor) = (world.author("ann", TALLY), world.visitor("bob", "tally"));
    let rate = (0..ROUNDS).map(|round| flood(&owner, &visitor, round, 0)).fold(0.0, f64::max);
    table.row_at_least("reliable `.` from a visitor to the owner", rate / 1e3, "k/s", 500.0);
    for (side, peer) in [("the sender", &visitor), ("the owner", &owner)] {
        let micros = (cpu_time(peer).as_secs_f64() * 1e6) / f64::from(SENDS * ROUNDS);
        table.row(&format!("CPU time of one, at {side}"), micros, "µs", None);
    }
    table.row("bare UDP, a message of 32 B in each packet", udp_rate(32) / 1e3, "k/s", None);
    table.row("bare UDP, packets of 1,200 B", udp_rate(1200) / 1e3, "k/s", None);
}

/// The packets a second that one thread receives from another.
fn udp_rate(size: usize) -> f64 {
    let [near, far] = [(); 2].map(|()| UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    near.connect(far.local_addr().unwrap()).unwrap();
    far.set_read_timeout(Some(FLOOD / 4)).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            let (packet, start) = (vec![0; size], Instant::now());
            while start.elapsed() < FLOOD {
                near.send(&packet).unwrap();
            }
        });
        let (mut packet, mut count) = (vec![0; size], 0u32);
        while far.recv(&mut packet).is_ok() {
            count += 1;
        }
        assert!(count > 0, "no packet crossed the loopback");
        f64::from(count) / FLOOD.as_secs_f64()
    })
}
