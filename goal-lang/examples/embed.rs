//! Goal inside another program, with nothing of orbi: `cargo run -p goal-lang --example embed`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use goal_lang::{Call, Error, Exit, Flow, Host, Load, Result, Source, Space, TaskId, Value, Vm};

const SCRIPT: &str = r#"
fn chime(name, period) {
  for i in 0..2 { wait(period); print(shout(name), i) }
}

task { while true { } }
task { chime("ding", 2) }
task { chime("dong", 3) }

fn area(size) { return size.x * size.z }
"#;

/// The fuel of one turn. A unit is about one instruction.
const SLICE: i64 = 10_000;

/// The numbers by which the machine asks for this host's built-ins.
const PRINT: usize = 0;
const WAIT: usize = 1;
const START_TASK: usize = 2;

/// Runs tasks in virtual milliseconds.
struct Scheduler<W> {
    out: W,
    now: u64,
    /// By when they are due, and then in the order queued.
    queue: BTreeMap<(u64, u64), TaskId>,
    queued: u64,
    /// How long the task that has just paused asked to sleep.
    nap: u64,
}

impl<W: Write> Host for Scheduler<W> {
    fn call(&mut self, index: usize, call: &mut Call<'_>) -> Result<Flow> {
        match index {
            PRINT => {
                let mut line = format!("{:>4} ms:", self.now);
                for value in call.args() {
                    line.push(' ');
                    call.vm.show(value, &mut line)?;
                }
                call.vm.charge(line.len());
                self.say(&line)?;
            }
            WAIT => {
                self.nap = (call.number(0)? * 1e3) as u64;
                return Ok(Flow::Pause);
            }
            START_TASK => {
                let body = call.arg(0);
                self.enqueue(call.vm.start(body, &[])?, 0);
            }
            _ => unreachable!("`machine` defines no other"),
        }
        Ok(Flow::Return(Value::NIL))
    }
}

impl<W: Write> Scheduler<W> {
    fn new(out: W) -> Self {
        Self { out, now: 0, queue: BTreeMap::new(), queued: 0, nap: 0 }
    }

    fn say(&mut self, line: &str) -> Result<()> {
        writeln!(self.out, "{line}").map_err(|cause| Error::new(format!("cannot print: {cause}")))
    }

    fn enqueue(&mut self, task: TaskId, delay: u64) {
        self.queued += 1;
        self.queue.insert((self.now.saturating_add(delay), self.queued), task);
    }

    /// Runs what falls due up to the time `end`.
    fn run(&mut self, vm: &mut Vm, end: u64) -> Result<()> {
        while let Some(first) = self.queue.first_entry().filter(|first| first.key().0 <= end) {
            let ((due, _), task) = first.remove_entry();
            self.now = due;
            match vm.run(task, SLICE, self) {
                Exit::Done(_) => {}
                Exit::Failed(error) => self.say(&error.render(false))?,
                // Each takes some time, so that no task can hold the clock still.
                Exit::Paused => self.enqueue(task, self.nap.max(1)),
                Exit::Preempted => self.enqueue(task, 100),
            }
        }
        Ok(())
    }

    /// Calls a function of the script, which must answer within one slice.
    fn ask(&mut self, vm: &mut Vm, space: Space, name: &str, args: &[Value]) -> Result<Value> {
        let function = vm.lookup(space, name).cloned();
        let task =
            vm.start(&function.ok_or_else(|| Error::new(format!("the script has no `{name}`")))?, args)?;
        match vm.run(task, SLICE, self) {
            Exit::Done(value) => Ok(value),
            Exit::Failed(error) => Err(error),
            Exit::Paused | Exit::Preempted => {
                vm.kill(task);
                Err(Error::new(format!("`{name}` did not answer in time")))
            }
        }
    }
}

fn machine() -> Vm {
    let mut vm = Vm::new();
    vm.define("Example", "shout(text)", "The text in capitals.", |call| {
        let text = call.text(0)?;
        call.vm.charge(text.len());
        Ok(text.to_uppercase().into())
    });
    vm.define_host("Example", "print(...)", "Writes the time and the values on one line.", PRINT);
    vm.define_host("Example", "wait(seconds)", "Sleeps.", WAIT);
    // `task { }` compiles to a call of this name.
    vm.define_host("", "_start-task(body)", "", START_TASK);
    vm
}

fn demonstrate(out: impl Write) -> Result<()> {
    let (mut vm, mut scheduler) = (machine(), Scheduler::new(out));
    let (space, sources) = (vm.add_space(), [Source::new("bells.goal", SCRIPT)]);
    let loaded = vm.load(Load::new(space, &sources), &mut ()).map_err(|mut errors| errors.remove(0))?;
    scheduler.enqueue(vm.start_code(loaded.main, Value::NIL, &[])?, 0);
    scheduler.run(&mut vm, 10_000)?;
    scheduler.say(&format!("tasks still running: {}", scheduler.queue.len()))?;

    for size in [[4.0, 1.0, 2.5].into(), Value::NIL] {
        match scheduler.ask(&mut vm, space, "area", &[size]) {
            Ok(area) => scheduler.say(&format!("the area is {}", vm.brief(&area)))?,
            Err(error) => scheduler.say(&error.render(false))?,
        }
    }
    Ok(())
}

#[expect(clippy::disallowed_methods, reason = "the language does no IO, but its host does")]
fn main() -> Result<()> {
    demonstrate(io::stdout())
}

#[test]
fn it_prints_what_the_manual_shows() {
    let mut out = Vec::new();
    demonstrate(&mut out).unwrap();
    let out = String::from_utf8(out).unwrap();
    assert!(include_str!("../../docs/embedding.md").contains(&format!("```text\n{out}```")), "\n{out}");
}
