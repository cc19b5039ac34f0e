//! How many lines a second the parser reads: `cargo run --release -p goal-syntax --example throughput`.

use std::time::Instant;

const SAMPLE: &str = r#"class Windmill : Thing {
  slot speed: number = 0.5   # turns a second
  slot angle = 0
  every tick { self.angle += self.speed * dt }
  daemon speed(old) { print("wind: {old} to {self.speed}") }
  method gust(by) {
    for i in 0..len(self.sails) {
      if self.sails[i].torn and by > 2 {
        . self <- set-position([1.0, by / 2, 1.0])
      }
    }
    return self.speed + by
  }
}
let mill = spawn Windmill(pos = [4, 0, 2])
"#;

#[allow(clippy::disallowed_methods, reason = "a benchmark reads the clock")]
fn main() {
    for copies in [300, 30_000] {
        let text = SAMPLE.repeat(copies);
        let time = |_| {
            let began = Instant::now();
            assert_eq!(goal_syntax::parse(&text).1, []);
            began.elapsed().as_secs_f64()
        };
        let best = (0..10).map(time).fold(f64::INFINITY, f64::min);
        let lines = text.lines().count();
        println!("{lines} lines: {:.0} lines a second, dropping the tree included", lines as f64 / best);
    }
}
