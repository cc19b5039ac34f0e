//! What one change costs under a rule, in a small world and in one a thousand times the size.

use std::time::Duration;

use orbi_kernel::{Exec, Source, SourceFile};
use orbi_proc::Term;
use rustix::time::{ClockId, clock_gettime};

use crate::table::Table;

/// An unoptimised build can only show that the programs work.
const LARGE: usize = if cfg!(debug_assertions) { 10_000 } else { 1_000_000 };
const CHANGES: usize = if cfg!(debug_assertions) { 1_000 } else { 100_000 };
const LAPS: usize = 8;

/// A rule, and a change to `sheep` that makes one match of it start or stop.
struct Case {
    name: &'static str,
    pattern: &'static str,
    change: &'static str,
}

const CASES: [Case; 2] = [
    Case {
        name: "a join",
        pattern: r#"[["?s", "is-a", Sheep], ["?s", "part-of", "?pen"], ["?pen", ".open", true],
                     ["?s", ".hunger", "?_h"], ["?_h", ">", 5]]"#,
        change: "sheep.hunger = 9 - sheep.hunger",
    },
    Case {
        name: "a transitive rule",
        pattern: r#"[["?s", "part-of+", farm]]"#,
        change: r#"if not unrelate(sheep, "part-of", sheep.pen) { relate(sheep, "part-of", sheep.pen) }"#,
    },
];

pub(crate) fn measure(table: &Table) {
    for case in &CASES {
        let [[small, _], [same, all]] = [1_000, LARGE].map(|frames| micros_per_change(case, frames));
        table.row(&format!("{}, 1000 frames: CPU time a change", case.name), small, "µs", None);
        for (which, large) in [("as many sheep change", same), ("every sheep changes", all)] {
            table.row(&format!("  {LARGE} frames, {which}"), large, "µs", None);
            table.row("    over 1000 frames", large / small, "x", Some(2.0));
        }
    }
}

/// Sheep are in pens of ten, pens in ten fields, and those in the farm. In even laps 900 sheep change, spread
/// over the flock, as in the small world. In odd laps all do, so that none is in a cache. Each prints the firings so far before and after.
fn program(Case { pattern, change, .. }: &Case, frames: usize) -> String {
    format!(
        r#"class Place {{ slot open = true }}
           class Sheep {{ slot hunger = 0; slot pen }}
           object farm : Place {{ }}
           fn within(whole, part) {{ relate(part, "part-of", whole); return part }}
           for f in 0..10 {{
             let field = within(farm, spawn Place())
             for p in 0..floor({frames} / 110) {{
               let pen = within(field, spawn Place())
               for s in 0..10 {{ within(pen, spawn Sheep(pen = pen, hunger = s % 2 * 9)) }}
             }}
           }}
           let flock = instances(Sheep)
           var fired = 0
           rule({pattern}, fn(m) {{ fired += 1 }}, fn(m) {{ fired += 1 }})
           wait(1)
           var at = 0
           for lap in 0..{LAPS} {{
             let changing = lap % 2 == 0 and 900 or len(flock)
             let spacing = floor(len(flock) / changing)
             fired = 0
             print(fired)
             wait(0)
             for batch in 0..{CHANGES} / 100 {{
               for i in 0..100 {{
                 at = (at + 7919) % changing
                 let sheep = flock[at * spacing]
                 {change}
               }}
               wait(0)
             }}
             print(fired)
             wait(0)
           }}"#
    )
}

/// The best even and odd laps: the write, the upkeep and the firing, and nothing of the making of the world.
fn micros_per_change(case: &Case, frames: usize) -> [f64; 2] {
    let files = vec![SourceFile { path: "main.goal".into(), text: program(case, frames) }];
    let mut stopwatch = Stopwatch::default();
    orbi_kernel::exec(
        Source { name: "farm".into(), files },
        Exec::default(),
        &mut stopwatch,
        &mut orbi_assets::Depot::new(Vec::new(), None),
    );
    assert_eq!(stopwatch.lines.len(), 2 * LAPS);
    let laps = stopwatch.lines.chunks(2).map(|lap| {
        assert_eq!(lap[1].0, CHANGES.to_string(), "each change must fire once");
        lap[1].1 - lap[0].1
    });
    [0, 1]
        .map(|first| laps.clone().skip(first).step_by(2).min().unwrap().as_secs_f64() * 1e6 / CHANGES as f64)
}

/// Notes this thread's CPU time at each printed line.
#[derive(Default)]
struct Stopwatch {
    lines: Vec<(String, Duration)>,
}

impl Term for Stopwatch {
    fn print(&mut self, line: &str) {
        self.lines.push((line.into(), clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()));
    }

    fn value(&mut self, _: &str) {}

    fn notice(&mut self, text: &str) {
        self.error(text);
    }

    fn error(&mut self, rendered: &str) {
        panic!("{rendered}");
    }

    fn ready(&mut self) {}

    fn completions(&mut self, _: u64, _: usize, _: Vec<String>) {}
}
