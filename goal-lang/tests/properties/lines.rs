//! Typed lines give back their code.

use std::collections::VecDeque;
use std::rc::Rc;

use goal_lang::{Call, Exit, Flow, Host, Load, Result, Source, TaskId, Value, Vm};

/// The tasks that `task` blocks have started, oldest first.
#[derive(Default)]
struct Tasks(VecDeque<TaskId>);

impl Host for Tasks {
    fn call(&mut self, _: usize, call: &mut Call<'_>) -> Result<Flow> {
        let body = call.arg(0).clone();
        self.0.push_back(call.vm.start(&body, &[])?);
        Ok(Flow::Return(Value::NIL))
    }
}

fn finish(vm: &mut Vm, task: TaskId, host: &mut Tasks) -> Option<f64> {
    let Exit::Done(value) = vm.run(task, 1_000, host) else { panic!("the task did not end") };
    value.as_number()
}

#[test]
fn lines_leave_nothing_behind_among_many_tasks() {
    const WAITING: usize = 200;
    let (mut vm, mut host) = (Vm::new(), Tasks::default());
    vm.define_host("", "_start-task(body)", "", 0);
    let (space, before) = (vm.add_space(), vm.codes().count());
    let mut texts = Vec::new();
    for line in 0..5_000 {
        let sources = [Source::new("terminal", format!("task {{ return {line} }}; {line}").as_str())];
        texts.push(Rc::downgrade(&sources[0]));
        let main = vm.load(Load { typed: true, ..Load::new(space, &sources) }, &mut ()).unwrap().main;
        let task = vm.start_code(main, Value::NIL, &[]).unwrap();
        vm.unload(main);
        // Neither a load that fails nor one that stays may take the place of code in use.
        let other = if line % 1_000 == 0 { "fn stays() { return -1 }" } else { "fn f() { unknown }" };
        let _ = vm.load(Load::new(space, &[Source::new("other.goal", other)]), &mut ());
        assert_eq!(finish(&mut vm, task, &mut host), Some(line as f64));
        if let Some(started) = usize::checked_sub(line, WAITING) {
            let oldest = host.0.pop_front().unwrap();
            assert_eq!(finish(&mut vm, oldest, &mut host), Some(started as f64));
        }
    }
    assert!(vm.codes().count() - before < 2 * WAITING + 20, "{}", vm.codes().count() - before);
    host.0.drain(..).for_each(|task| vm.kill(task));
    assert!(texts.iter().all(|text| text.strong_count() == 0));
}

#[test]
fn a_line_with_a_deep_stack_is_freed_too() {
    let mut vm = Vm::new();
    let (space, sources) = (vm.add_space(), [Source::new("terminal", "deep(500)")]);
    crate::load(&mut vm, space, "fn deep(n) { if n > 0 { deep(n - 1) } }");
    let main = vm.load(Load { typed: true, ..Load::new(space, &sources) }, &mut ()).unwrap().main;
    let task = vm.start_code(main, Value::NIL, &[]).unwrap();
    assert!(matches!(vm.run(task, i64::MAX, &mut ()), Exit::Done(_)));
    vm.unload(main);
    assert_eq!(Rc::strong_count(&sources[0]), 1);
}

#[test]
fn a_function_outlives_its_line() {
    let (mut vm, mut host) = (Vm::new(), Tasks::default());
    let space = vm.add_space();
    let mut last = None;
    for text in ["var f", "f = fn() { return 7 }", "fn() { return 8 }", "f()"] {
        let sources = [Source::new("terminal", text)];
        let main = vm.load(Load { typed: true, ..Load::new(space, &sources) }, &mut ()).unwrap().main;
        let task = vm.start_code(main, Value::NIL, &[]).unwrap();
        last = finish(&mut vm, task, &mut host);
        vm.unload(main);
    }
    assert_eq!(last, Some(7.0));
}
