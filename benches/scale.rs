//! Goal at large sizes, each measured again at ten times the size.

use std::fmt::Write;
use std::time::Duration;

use goal_lang::{Exit, Load, Source, Value, Vm};
use rustix::time::{ClockId, clock_gettime};

use crate::table::Table;
use crate::usage::{self, Usage};

/// Ten times the size may cost this many times as much and still count as in proportion.
const IN_PROPORTION: f64 = 15.0;

fn compare(table: &Table, small: Usage, large: Usage) {
    table.row(
        "  ten times as many: CPU time",
        large.cpu_seconds / small.cpu_seconds,
        "x",
        Some(IN_PROPORTION),
    );
    table.row("  ten times as many: peak memory", large.peak_mib / small.peak_mib, "x", Some(IN_PROPORTION));
}

pub(crate) fn measure_tasks(table: &Table) {
    let [small, large] = [100_000, 1_000_000].map(|count| {
        let source = format!("var woken = 0\nfor i in 0..{count} {{ task {{ wait(100); woken += 1 }} }}\nwait(200)\nprint(woken)");
        usage::of_source(&source, &count.to_string())
    });
    table.row("100,000 waiting tasks: the process's peak memory", small.peak_mib, "MiB", Some(40.0));
    compare(table, small, large);
}

/// Making the frames takes ticks too, so the time is what `TICKS` more of them add.
pub(crate) fn measure_behaviours(table: &Table) {
    const TICKS: u32 = 200;
    let [small, large] = [100_000, 1_000_000].map(|count| {
        let [short, long] = [1, 1 + TICKS].map(|ticks| {
            let source = format!(
                "class Spinner : Thing {{ slot angle = 0; every tick {{ self.angle += dt }} }}
                 for i in 1..{count} {{ spawn Spinner() }}
                 let last = spawn Spinner()
                 wait(0)
                 wait(tick / 2)
                 let before = last.angle
                 wait({ticks} * tick)
                 print(round((last.angle - before) / tick))"
            );
            usage::of_source(&source, &ticks.to_string())
        });
        Usage { cpu_seconds: long.cpu_seconds - short.cpu_seconds, ..long }
    });
    let per_tick = small.cpu_seconds * 1e3 / f64::from(TICKS);
    table.row("100,000 frames with `every tick`: CPU time a tick", per_tick, "ms", Some(16.6));
    compare(table, small, large);
}

pub(crate) fn measure_compiler(table: &Table) {
    let [small, large] = [40_000, 400_000].map(|lines| usage::of_source(&kingdom_of(lines), "done"));
    table.row_at_least("40,000 lines compiled and started, a second", 40.0 / small.cpu_seconds, "k", 200.0);
    compare(table, small, large);
}

/// Classes and functions of the usual kinds, twenty lines at a time.
fn kingdom_of(lines: usize) -> String {
    let mut source = String::new();
    for n in 0..lines / 20 {
        let part = format!(
            "class Mill{n} : Thing {{
  slot speed: number = 0.5
  slot stock = [\"flour\": 0]
  every 2 {{ self.rot.z += self.speed * dt }}
  daemon speed(old) {{ print(\"{{old}} to {{self.speed}}\") }}
  method grind(sacks) {{
    for sack in sacks {{
      if sack > {n} and self.speed < 3 {{ continue }}
      self.stock[\"flour\"] += weigh{n}(sack, 2)
    }}
  }}
}}
fn weigh{n}(sack, times) {{
  var total = 0
  while total < sack * times {{
    total += max(1, sack / 2)
  }}
  let parts = [total, sack - 1, {n}]
  return length(parts) + parts.x
}}"
        );
        writeln!(source, "{part}").unwrap();
    }
    source + "print(\"done\")\n"
}

/// The collector works within slices, so the longest slice bounds its pause. The time is this thread's own,
/// which leaves out what the machine does meanwhile.
pub(crate) fn measure_collector(table: &Table) {
    for live in [1_000_000, 10_000_000] {
        let text = format!(
            "class Node {{ slot left; slot right }}
             fn tree(size) {{
               if size == 0 {{ return nil }}
               let half = floor((size - 1) / 2)
               return new Node(left = tree(half), right = tree(size - 1 - half))
             }}
             let kept = tree({live})
             for i in 0..5 * {live} {{
               let node = new Node()
               node.left = new Node(left = node, right = [i, node])
             }}"
        );
        let mut vm = Vm::new();
        let (space, sources) = (vm.add_space(), [Source::new("collector", text)]);
        let main = vm.load(Load::new(space, &sources), &mut ()).unwrap().main;
        let task = vm.start_code(main, Value::NIL, &[]).unwrap();
        let (mut longest, mut most) = (Duration::ZERO, 0);
        loop {
            let start = thread_time();
            let exit = vm.run(task, 10_000, &mut ());
            (longest, most) = (longest.max(thread_time() - start), most.max(vm.frame_count()));
            match exit {
                Exit::Preempted => {}
                Exit::Failed(error) => panic!("{error}"),
                Exit::Done(_) | Exit::Paused => break,
            }
        }
        let millions = live / 1_000_000;
        table.row(
            &format!("{millions} million live frames: the longest pause"),
            longest.as_secs_f64() * 1e3,
            "ms",
            Some(2.0),
        );
        table.row(
            "  most frames in memory, over the live ones",
            most as f64 / f64::from(live),
            "x",
            Some(3.0),
        );
    }
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()
}
