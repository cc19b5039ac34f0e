//! The functions of an old edition, beside the present one.

use goal_lang::{Ask, Code, Exit, Load, Loaded, Neighbours, Result, Source, Space, Value, Vm};

const OLD: &str = r#"
aspect counted { method count() { return 1 } }
class Sheep implements counted { private slot secret = "old"; slot wool = 1 }
class Lamb : Sheep { wool = 2; private slot own = 5; slot mother: Sheep }
object dolly : Sheep
object ghost
let size = 1; let gone = [2]; var total = 0; var frozen = [0]
fn grown(a) { return a }
fn lost() { return "lost" }

fn names() { return [size, gone, lost(), max(1, 2), meadow.lost(), meadow.size] }
fn frames() { return [dolly.secret, dolly <- hidden(), class-of(new Sheep()) == class-of(dolly)] }
fn heirless() { let lamb = new Lamb(mother = dolly); return [lamb.own, lamb.secret] }
fn writes() { total += 1; return total }
fn miscounts() { return grown(1) }
fn thaws() { frozen[(fn() { return 0 })()] = 1 }
fn haunts() { return ghost }
fn last() { return "last" }
"#;

const PRESENT: &str = r#"
aspect counted { method count() { return 1 }; method more() { } }
class Sheep implements counted { private slot secret = "new"; private method hidden() { return 3 } }
object dolly : Sheep
let size = 10; var total = 100; let frozen = [0]
fn grown(a, b) { return a }
fn max(a, b) { return "not the library's" }
"#;

struct Meadow(Space);

impl Neighbours for Meadow {
    fn answer(&mut self, _: &Vm, ask: Ask<'_>) -> Result<Option<Space>> {
        Ok(matches!(ask, Ask::Space("meadow")).then_some(self.0))
    }
}

fn outcome(vm: &mut Vm, code: Code) -> String {
    let task = vm.start_code(code, Value::NIL, &[]).unwrap();
    match vm.run(task, 10_000, &mut ()) {
        Exit::Done(value) => vm.excerpt(&value, 200),
        Exit::Failed(error) => error.message().into(),
        Exit::Preempted | Exit::Paused => panic!("the task did not end"),
    }
}

fn load_old(vm: &mut Vm, heir_of: Option<Space>) -> (Space, Loaded) {
    let (space, sources) = (vm.add_space(), [Source::new("old.goal", OLD)]);
    let load = Load { heir_of, runs_here: false, ..Load::new(space, &sources) };
    (space, vm.load(load, &mut Meadow(heir_of.unwrap_or(space))).unwrap())
}

#[test]
fn old_functions_live_in_the_present() {
    let mut vm = Vm::new();
    let present = vm.add_space();
    let main = crate::load(&mut vm, present, PRESENT).main;
    assert_eq!(outcome(&mut vm, main), "nil");
    let names = vm.names(present).count();

    let (first, original) = load_old(&mut vm, None);
    let (_, old) = load_old(&mut vm, Some(present));
    assert_eq!(old.codes.len(), original.codes.len());
    assert!(old.reshaped.is_empty() && old.codes.iter().all(|&code| vm.code_space(code) == present));
    assert!(vm.names(present).count() == names && vm.class_named(present, "Lamb").is_none());

    for (name, expected) in [
        ("names", r#"[10, [2], "lost", 2, "lost", 10]"#),
        ("frames", r#"["new", 3, true]"#),
        ("heirless", r#"[5, "new"]"#),
        ("writes", "101"),
        ("miscounts", "takes 2 arguments"),
        ("thaws", "`frozen` is no longer a variable"),
        ("haunts", "`ghost` has no value"),
        ("last", "last"),
    ] {
        // As a saved function is found: by its place among the codes of its text.
        let code = vm.lookup(first, name).unwrap().as_function().unwrap();
        let place = original.codes.iter().position(|&it| it == code).unwrap();
        let got = outcome(&mut vm, old.codes[place]);
        assert!(got.contains(expected), "{name}: {got}");
    }
    assert_eq!(vm.lookup(present, "total").unwrap().as_number(), Some(101.0));
}

#[test]
fn a_space_is_not_its_own_old_edition() {
    let mut vm = Vm::new();
    let (space, sources) = (vm.add_space(), [Source::new("old.goal", "let a = 1")]);
    assert!(vm.load(Load { heir_of: Some(space), ..Load::new(space, &sources) }, &mut ()).is_err());
}
