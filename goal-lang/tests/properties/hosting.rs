//! What a host can ask about code and frames.

use goal_lang::{Source, Vm, declared_names};

use crate::load;

#[test]
fn a_send_to_an_absent_frame_is_checked_as_far_as_is_known() {
    let mut vm = Vm::new();
    let space = vm.add_space();
    load(&mut vm, space, "object a { method m(x) { } }");
    let (known, unknown) = (vm.lookup(space, "a").unwrap().as_frame().unwrap(), vm.absent_frame().unwrap());
    let (m, other) = (vm.symbol("m"), vm.symbol("other"));
    assert!(vm.check_send(known, m, 1, None).unwrap().is_some());
    assert!(vm.check_send(known, m, 2, None).is_err() && vm.check_send(known, other, 1, None).is_err());
    assert!(vm.check_send(unknown, other, 1, None).unwrap().is_none());
    for frame in [known, unknown] {
        assert!(vm.start_send(frame, m, &[1.0.into()], None).unwrap_err().message().contains("out of view"));
        vm.destroy(frame);
        assert!(vm.check_send(frame, m, 1, None).unwrap_err().message().contains("destroyed"));
    }
}

#[test]
fn declared_names_are_the_same_with_or_without_a_load() {
    let text = "let f = 1; var e; fn d() { let inner = 1 }; class C { }; object b; aspect a { }; d()";
    let mut vm = Vm::new();
    let space = vm.add_space();
    let declared = load(&mut vm, space, text).declared;
    let names: Vec<_> = declared.iter().map(|&global| vm.global_name(global).1).collect();
    assert_eq!(names, ["f", "e", "d", "C", "b", "a"]);
    assert_eq!(declared_names(&[Source::new("a.goal", text)]), names);
}

#[test]
fn a_slot_tells_its_precision_and_whether_it_is_computed() {
    let mut vm = Vm::new();
    let space = vm.add_space();
    let text = "class A { private slot a = 1; slot b = self.a; transient(2) slot c; transient(2) slot d }
        class B : A { transient(0.01) slot a; transient slot b; transient slot c }";
    load(&mut vm, space, text);
    let slots = &vm.layout(vm.class_named(space, "B").unwrap()).slots;
    let told: Vec<_> = slots.iter().map(|slot| (slot.precision, slot.is_computed())).collect();
    assert_eq!(told, [(Some(0.01), false), (None, true), (None, false), (Some(2.0), false)]);
    assert!(slots[0].prefixes.private);
}
