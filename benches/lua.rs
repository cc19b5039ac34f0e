//! The programs in `programs/`, in Goal and in Lua. The runs alternate, and each result is checked.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::table::Table;
use crate::usage;

const PROGRAMS: [&str; 14] = [
    "bounce",
    "list",
    "permute",
    "queens",
    "sieve",
    "storage",
    "towers",
    "mandelbrot",
    "nbody",
    "richards",
    "vectors",
    "maps",
    "daemons",
    "switches",
];

const PEERS: [&[&str]; 3] = [&["lua5.4"], &["luajit", "-joff"], &["luajit"]];

/// Noise only ever adds time, so the least of these counts.
const ROUNDS: usize = 5;

pub(crate) fn measure(table: &Table) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/programs");
    let mut logarithms = [0.0; PEERS.len()];
    for name in PROGRAMS {
        let [goal, lua] = ["goal", "lua"].map(|language| folder.join(name).with_extension(language));
        let source = fs::read_to_string(&goal).unwrap();
        let expected = source.lines().find_map(|line| line.strip_prefix("# expect: ")).unwrap();
        let (mut own, mut theirs) = (f64::INFINITY, [f64::INFINITY; PEERS.len()]);
        for _ in 0..ROUNDS {
            own = own.min(usage::of(&mut usage::exec(&goal), expected).cpu_seconds);
            for (peer, least) in PEERS.iter().zip(&mut theirs) {
                *least = least
                    .min(usage::of(Command::new(peer[0]).args(&peer[1..]).arg(&lua), expected).cpu_seconds);
            }
        }
        let [lua, interpreted, compiled] = theirs;
        let figure = format!("{name}: {own:.2} s; {lua:.2}, {interpreted:.2}, {compiled:.2}; over lua5.4");
        table.row(&figure, own / lua, "x", Some(1.5));
        logarithms.iter_mut().zip(theirs).for_each(|(sum, seconds)| *sum += (own / seconds).ln());
    }
    for ((peer, sum), limit) in PEERS.iter().zip(logarithms).zip([Some(1.0), None, None]) {
        let mean = (sum / PROGRAMS.len() as f64).exp();
        table.row(&format!("CPU time over `{}`, geometric mean", peer.join(" ")), mean, "x", limit);
    }
}
