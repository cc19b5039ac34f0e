//! What each peer of a crowd pays: `crowd COUNT...`. `docs/scaling.md` has the figures.

use std::time::Instant;

use orbi_meter::Metered;
use orbi_sim::{Detail, Faults, Sim};

#[global_allocator]
static ALLOCATOR: Metered<mimalloc::MiMalloc> = Metered(mimalloc::MiMalloc);

/// They stand in parties, each out of the others' sight.
const PARTY: usize = 10;
const SPACING: usize = 1000;

/// Seconds between arrivals, and of each measurement.
const GAP: f64 = 0.01;
const STAY: f64 = 3.0;

fn main() {
    println!("peers  last meets all  idle in, out  walking in, out  a send to all   CPU idle  memory");
    for count in std::env::args().skip(1) {
        measure(count.parse().expect("a number of peers"));
    }
}

fn measure(count: usize) {
    let mut sim = Sim::lean(1, Faults::NONE, Detail::Silent);
    sim.start("author", Some(r#"object bell : Group { on ring() { print("rung") } }"#));
    let place =
        |at: usize| format!("[{}, 0, {}]", at / PARTY % 10 * SPACING + at % PARTY, at / PARTY / 10 * SPACING);
    for at in 1..count {
        sim.run(GAP);
        sim.start(&format!("peer-{at}"), None);
        sim[at].type_line(&format!(". me.avatar <- walk({}, [0, 0, 0])", place(at)));
        sim[at].type_line("while find(\"bell\") == nil { wait(0.1) }");
        sim[at].type_line("bell <- join()");
    }
    let start = sim.now();
    sim.enter(count - 1, &format!("while len(peers()) < {count} {{ wait(0) }}"));
    let meeting = sim.now() - start;
    sim.run(8.0);
    assert_eq!(sim.enter(0, "len(peers())"), count.to_string());

    let clock = Instant::now();
    let idle = rates(&mut sim, count);
    let cpu = 100.0 * clock.elapsed().as_secs_f64() / STAY / count as f64;
    for at in 0..count {
        let step = format!(". me.avatar <- walk({} + [0, 0, sin(time())], [0, 0, 0])", place(at));
        sim[at].type_line(&format!("task {{ while true {{ {step}; wait(0.05) }} }}"));
    }
    sim.run(1.0);
    let walking = rates(&mut sim, count);

    let start = sim.now();
    sim[count - 1].type_line(". bell <- ring()");
    while !(1..count).all(|at| sim[at].record.printed.iter().any(|line| line == "rung")) {
        assert!(sim.now() < start + 5.0, "the bell was not heard");
        sim.run(0.001);
    }
    assert_eq!((0..count).find_map(|at| sim[at].record.errors.first()), None);
    let ring = 1e3 * (sim.now() - start);
    println!(
        "{count:5}  {meeting:12.2} s  {idle} kB/s  {walking} kB/s  {ring:6.0} ms  {cpu:6.2}%  {:.1} MB",
        peak_mb() / count as f64
    );
}

/// The mean peer's, in and out.
fn rates(sim: &mut Sim, count: usize) -> String {
    let totals = |sim: &Sim| {
        (0..count).map(|at| sim[at].traffic).fold([0, 0], |sum, it| [sum[0] + it.received, sum[1] + it.sent])
    };
    let before = totals(sim);
    sim.run(STAY);
    let after = totals(sim);
    [0, 1]
        .map(|way| format!("{:6.1}", (after[way] - before[way]) as f64 / STAY / count as f64 / 1e3))
        .join(",")
}

/// Of this process, on Linux.
fn peak_mb() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.split_once("VmHWM:").and_then(|it| it.1.split_whitespace().next()?.parse::<f64>().ok());
    peak.unwrap_or(f64::NAN) / 1e3
}
