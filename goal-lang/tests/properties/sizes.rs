//! Programs too large to keep as scripts: on each side of the sizes at which the machine changes its way.

use goal_lang::Vm;
use goal_lang::limits::{MAX_ANCESTORS, MAX_ARGUMENTS, MAX_SLOTS};

fn result(program: &str) -> String {
    let result = crate::run(&mut Vm::new(), program, 1, 1 << 24).result;
    result.unwrap_or_else(|error| error.message().into())
}

fn repeated(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

#[test]
fn long_literals_keep_their_order() {
    for count in [63, 64, 65, 128, 129, 3_000] {
        let list = repeated(count, |at| format!("x + {at}, "));
        let map = repeated(count, |at| format!("{at}: x, "));
        let text = repeated(count, |at| format!("{{x + {at}}}"));
        let program = format!(
            "let x = 0; var text = \"\"; var keys = []
            for key in [{map}] {{ keys <- push(key); text = text ++ str(key) }}
            let result = [[{list}] == (0..{count}), keys == (0..{count}), text == \"{text}\"]"
        );
        assert_eq!(result(&program), "[true, true, true]", "{count} items");
    }
}

#[test]
fn slots_past_the_cached_ones_are_their_own() {
    let slots = repeated(400, |at| format!("slot s{at} = {at}\n"));
    let program = "let a = new A(s300 = 1); for i in 0..3 { a.s299 += a.s300 }; let result = [a.s299, a.s43]";
    assert_eq!(result(&format!("class A {{ {slots} }}\n{program}")), "[302, 43]");
}

#[test]
fn each_limit_is_reached_and_then_named() {
    let arguments = |count| format!("max({})", repeated(count, |_| "1, ".into()));
    let slots = |count| format!("class A {{ {} }}", repeated(count, |at| format!("slot s{at}\n")));
    let ancestors = |count| {
        format!("class C0 {{ }}\n{}", repeated(count, |at| format!("class C{} : C{at} {{ }}\n", at + 1)))
    };
    let limits =
        [(arguments as fn(usize) -> String, MAX_ARGUMENTS), (slots, MAX_SLOTS), (ancestors, MAX_ANCESTORS)];
    for (program, limit) in limits {
        assert_eq!(result(&format!("{}\nlet result = 1", program(limit))), "1");
        let refusal = result(&program(limit + 1));
        assert!(refusal.contains(&limit.to_string()), "{refusal}");
    }
}

#[test]
fn a_stream_of_short_tasks_does_not_keep_a_collection_from_ending() {
    let mut vm = Vm::new();
    let sources = [goal_lang::Source::new("test.goal", "class A { }\nfn f(rows) { new A() }")];
    let space = vm.add_space();
    vm.load(goal_lang::Load::new(space, &sources), &mut ()).unwrap();
    let function = vm.lookup(space, "f").unwrap().clone();
    for _ in 0..60_000 {
        let rows = (0..40).map(|_| goal_lang::Value::from([0.0; 3])).collect();
        let task = vm.start(&function, &[rows]).unwrap();
        assert!(matches!(vm.run(task, 1_000, &mut ()), goal_lang::Exit::Done(_)));
    }
    assert!(vm.frame_count() < 20_000, "{}", vm.frame_count());
}
