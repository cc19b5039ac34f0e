//! A thousand bodies that never come to rest, with a second peer that watches them.

use std::thread;
use std::time::{Duration, Instant};

use crate::kingdoms::check_calm;
use crate::support::{Peer, World};
use crate::table::Table;
use crate::usage::cpu_time;

/// Boxes and balls lie three deep in a pen, and a paddle as wide as the pen stirs them. `clock` falls at
/// 0.1 g beside them, so its speed counts the steps that physics has really taken.
const PEN: &str = r#"
for side in [-1, 1] {
  spawn Solid(pos = [side * 6.5, 5, 0], size = [1, 10, 14])
  spawn Solid(pos = [0, 5, side * 6.5], size = [14, 10, 1])
}
object paddle : Solid { pos = [0, 0.4, 0]; size = [11, 0.8, 0.4]; every tick { self.rot.y += dt } }
for i in 0..1000 {
  let pos = [i % 10 - 4.5, 1.5 + floor(i / 100), floor(i / 10) % 10 - 4.5]
  spawn Body(shape = i % 3 == 0 and "sphere" or "box", size = 0.7, pos = pos, rot = [i, 2 * i, 0])
}
object clock : Body { pos = [30, 1000, 0]; gravity = 0.1 }
fn moving() { return len(filter(instances(Body), fn(body) { return body.velocity != [0, 0, 0] })) - 1 }
"#;

/// What `clock` gains in a step, in metres a second.
const GAIN: f64 = 0.981 / 60.0;

const SETTLING: Duration = Duration::from_secs(3);
const SPAN: Duration = Duration::from_secs(8);

pub(crate) fn measure(table: &Table) {
    let world = World::new();
    let owner = world.author("ann", PEN);
    let visitor = world.visitor("bob", "paddle");
    thread::sleep(SETTLING);

    let number = |peer: &Peer, expression| peer.ask(expression).parse::<f64>().unwrap();
    let read = || (number(&owner, "-clock.velocity.y"), Instant::now(), [&owner, &visitor].map(cpu_time));
    let (speed, start, before) = read();
    thread::sleep(SPAN);
    let (faster, end, after) = read();
    let (steps, moving) = ((faster - speed) / GAIN, number(&visitor, "moving()"));
    check_calm([&owner, &visitor]);

    table.row("of 1,000 stirred bodies, those that a visitor sees move", moving, "", None);
    table.row_at_least("steps a second", (steps / (end - start).as_secs_f64()).round(), "Hz", 60.0);
    for (at, (who, limit)) in [("the owner", Some(16.6)), ("the visitor", None)].into_iter().enumerate() {
        let each = (after[at] - before[at]).as_secs_f64() * 1e3 / steps;
        table.row(&format!("CPU time of {who} for each step"), each, "ms", limit);
    }
}
