//! Every built-in, called with awkward arguments.

use goal_lang::{Exit, Space, Value, Vm};

const SLICE: i64 = 1_000;

/// One call on the largest of the values below may overrun its slice by this much, and by a unit for each item
/// that it makes.
const OVERRUN: i64 = 2_000_000;

/// Lists of values by kind, so that a call can be given several of one.
const AWKWARD: &str = r#"
class Probe { slot x = 1 }
fn _awkward() {
  let deep = reduce(0..5000, fn(list, n) { return [list] }, [])
  let doubled = reduce(0..12, fn(list, n) { return [list, list] }, [1])
  return [
    [0, -0, 1, 2, 3, -1, -2, 0.5, 36, 64, 1e-320, 1e8, 4294967296, 9007199254740992, -1e19, 1e308, inf, -inf, nan],
    ["", " ", "x", "é", "a名\u{301} ß\r\nΣ", "%", "%s", "%0,999.999f%%", "%.1q", "%-9x", "$", "$1é", "$0$$", "(", "x*", "",
      "(?i)(\\b|é)|(?-u:\\B)", "[1, \{\"a\": 1e999}]", "[\{\"a\": null}, -0]", "in-out-back", "NFKD", repeat("é ", 50)],
    [[], [0], [nil], [[]], [1, 2], [0, 0, 0], [0, 1, 0], [0, -1, 0], [nan, inf, -inf], [1e308, 1e308, 1e-320], [1, "a", nil],
      [[1, 2], [3]], [[1, 2], [3, nil]], [[0, 0, 0], [1, 1, 1]], [255, 1114112, -1], ["", "é"], 0..300, deep, doubled, [apply, []]],
    [[:], ["a": deep], [1: nil, [1, 2]: doubled, nan: 1]],
    [fn() { }, fn(a) { return a }, fn(a, b) { return b }, fn(a) { throw a }, abs, apply],
    [nil, true, false, Probe, new Probe()],
  ]
}
fn _call(function, args) { return apply(function, args) }
"#;

/// The result, and the worst overrun of a slice.
fn run(vm: &mut Vm, name: &str, args: &[Value]) -> (Result<Value, String>, i64) {
    let function = vm.lookup(Space::LIBRARY, name).unwrap().clone();
    let (task, mut overrun) = (vm.start(&function, args).unwrap(), 0);
    loop {
        let exit = vm.run(task, SLICE, &mut ());
        overrun = overrun.max(-vm.fuel());
        match exit {
            Exit::Done(value) => return (Ok(value), overrun),
            Exit::Failed(error) => return (Err(error.message().into()), overrun),
            Exit::Preempted | Exit::Paused => {}
        }
    }
}

fn load(text: &str) -> Vm {
    let mut vm = Vm::new();
    let main = vm.load_library("", "test.goal", text).main;
    let task = vm.start_code(main, Value::NIL, &[]).unwrap();
    assert!(matches!(vm.run(task, i64::MAX, &mut ()), Exit::Done(_)));
    vm
}

#[test]
fn awkward_arguments_neither_panic_nor_hold_the_machine() {
    let mut vm = load(AWKWARD);
    let kinds = run(&mut vm, "_awkward", &[]).0.unwrap();
    let kinds: Vec<_> = kinds.as_list().unwrap().iter().map(|kind| kind.as_list().unwrap()).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let names: Vec<_> = Vm::new().names(Space::LIBRARY).map(String::from).collect();
    let mut never_worked = Vec::new();
    for name in names {
        let function = vm.lookup(Space::LIBRARY, &name).unwrap().clone();
        let usage = vm.help(vm.global(Space::LIBRARY, &name).unwrap()).unwrap().clone();
        if function.type_name() != "function" {
            continue;
        }
        let most = usage.usage.matches(',').count() + 1;
        let least = most - usage.usage.matches(['?', '.']).count().min(most - 1);
        // Half the calls use kinds that have worked before, and so get past the checks.
        let mut worked: Vec<Vec<usize>> = Vec::new();
        for round in 0..20_000 {
            if round > 1_500 && !worked.is_empty() {
                break;
            }
            let usual = rng.usize(..3);
            let fresh = (0..rng.usize(least..=most))
                .map(|_| if rng.bool() { usual } else { rng.usize(..kinds.len()) });
            let fresh: Vec<_> = fresh.collect();
            let shape = rng.choice(&worked).filter(|_| rng.bool()).cloned().unwrap_or(fresh);
            let args: Value = shape.iter().map(|&kind| rng.choice(kinds[kind]).unwrap().clone()).collect();
            let (result, overrun) = run(&mut vm, "_call", &[function.clone(), args.clone()]);
            let made = result.as_ref().ok().and_then(Value::as_list).map_or(0, <[Value]>::len) as i64;
            assert!(overrun < OVERRUN + made, "{name} of {} overran by {overrun}", vm.excerpt(&args, 200));
            if result.is_ok() && !worked.contains(&shape) {
                worked.push(shape);
            }
        }
        if worked.is_empty() && &*usage.topic != "Frames" && name != "error" {
            never_worked.push(name);
        }
    }
    assert!(never_worked.is_empty(), "no call got past the checks of {never_worked:?}");
}

#[test]
fn fuel_grows_with_size() {
    #[rustfmt::skip]
    let calls = [
        "upper(text)", "capitalize(text)", "trim(text)", "split(text)", "lines(text)", "chars(text)", "graphemes(text)",
        "normalize-text(text)", "code-points(text)", "to-bytes(text)", "replace(text, \"z\", \"\")", "pad-end(text, 1)",
        "slice(text, 1)", "reverse(text)", "contains(text, \"z\")", "last-index-of(text, \"z\")", "count-of(text, \"z\")",
        "starts-with(text, text)", "format(\"%s\", text)", "regex-test(text, \"z\")", "regex-escape(text)", "to-json(text)",
        "join(list)", "slice(list, 1)", "reverse(list)", "repeat(list, 1)", "contains(list, nil)", "flatten(list)",
        "zip(list, list)", "chunks(list, 2)", "sum(list)", "product(list)", "distance(list, list)", "to-json(list)",
        "range(0, len(list))", "fill(len(list), 0)", "from-code-points(list)", "format(\"%d\", list)",
    ];
    let (text, list): (Value, Value) = ("é ".repeat(50_000).into(), (0..20_000usize).collect());
    for call in calls {
        let mut vm = load(&format!("fn _try(text, list) {{ return {call} }}"));
        let (result, overrun) = run(&mut vm, "_try", &[text.clone(), list.clone()]);
        assert!(
            result.is_ok() && overrun > 10 * SLICE,
            "{call} overran by only {overrun}: {:?}",
            result.err()
        );
    }
}
