//! The collection of a host's own frames.

use fastrand::Rng;
use goal_lang::{Class, Frame, Host, Value, Vm};

#[derive(Default)]
struct Forgetful(Vec<Value>);

impl Host for Forgetful {
    fn roots(&self, visit: &mut dyn FnMut(&Value)) {
        self.0.iter().for_each(visit);
    }

    fn forgets(&self) -> bool {
        true
    }
}

fn machine() -> (Vm, Class) {
    let mut vm = Vm::new();
    let space = vm.add_space();
    crate::load(&mut vm, space, "class A { slot held }");
    let class = vm.class_named(space, "A").unwrap();
    (vm, class)
}

fn tagged(vm: &mut Vm, tag: usize) -> Frame {
    let frame = vm.absent_frame().unwrap();
    vm.set_tag(frame, Some(tag as u32));
    frame
}

fn idle(vm: &mut Vm, host: &dyn Host) -> Vec<u32> {
    (0..3_000).for_each(|_| vm.tidy(host));
    vm.take_freed_tags()
}

#[test]
fn only_what_is_lifeless_and_unreached_goes() {
    let (mut vm, class) = machine();
    let [alive, held, rooted, _absent, vacated, destroyed] =
        [0, 1, 2, 3, 4, 5].map(|tag| tagged(&mut vm, tag));
    [alive, vacated, destroyed].into_iter().for_each(|frame| vm.embody(frame, class));
    vm.poke(alive, 0, [held].into_iter().collect());
    vm.vacate(vacated);
    vm.destroy(destroyed);
    let host = Forgetful(vec![rooted.into()]);
    assert_eq!(idle(&mut vm, &host), [3, 4, 5]);

    assert!(vm.revive(held) && !vm.revive(vacated));
    let successors = [6, 7, 8].map(|tag| tagged(&mut vm, tag));
    vm.embody(vacated, class);
    vm.set_tag(vacated, None);
    assert!(successors.iter().all(|&frame| !vm.is_alive(frame) && vm.tag(frame).is_some()));
    vm.vacate(alive);
    assert_eq!(idle(&mut vm, &host), [0, 1, 8, 7, 6]);
}

#[test]
fn a_host_that_does_not_forget_keeps_all() {
    let (mut vm, _) = machine();
    (0..10_000).for_each(|tag| _ = tagged(&mut vm, tag));
    assert!(idle(&mut vm, &()).is_empty());
    assert_eq!(vm.frame_count(), 10_000);
}

#[test]
fn what_is_vacated_during_a_collection_goes_in_the_next() {
    let (mut vm, class) = machine();
    let frames: Vec<_> = (0..10_000).map(|tag| tagged(&mut vm, tag)).collect();
    frames.iter().for_each(|&frame| vm.embody(frame, class));
    vm.tidy(&Forgetful::default());
    assert!(vm.is_collecting());
    frames.iter().for_each(|&frame| vm.vacate(frame));
    while vm.is_collecting() {
        vm.tidy(&Forgetful::default());
    }
    assert_eq!(vm.frame_count(), frames.len());
    assert_eq!(idle(&mut vm, &Forgetful::default()).len(), frames.len());
}

/// The table is large enough for every phase to take several steps.
#[test]
fn a_frame_found_in_any_phase_survives_or_is_known_to_be_gone() {
    const FRAMES: usize = 30_000;
    let (rng, (mut vm, class), host) = (&mut Rng::with_seed(1), machine(), Forgetful::default());
    let mut table: Vec<_> = (0..FRAMES).map(|tag| tagged(&mut vm, tag)).collect();
    let mut living: Vec<(Frame, Frame)> = Vec::new();
    let mut too_late = 0;
    for _ in 0..400 {
        vm.tidy(&host);
        for _ in 0..200 {
            let [holder, held] = [(); 2].map(|()| rng.usize(..FRAMES));
            for tag in [holder, held] {
                // The holder is left to `embody`.
                if vm.tag(table[tag]).is_none() || tag == held && !vm.revive(table[tag]) {
                    table[tag] = tagged(&mut vm, tag);
                    too_late += 1;
                }
            }
            if !vm.is_alive(table[holder]) {
                vm.embody(table[holder], class);
                vm.poke(table[holder], 0, table[held].into());
                living.push((table[holder], table[held]));
            }
            if living.len() > 2_000 {
                vm.vacate(living.swap_remove(rng.usize(..living.len())).0);
            }
        }
        assert!(living.iter().all(|&(holder, held)| vm.is_alive(holder) && !vm.is_destroyed(held)));
        assert!(vm.take_freed_tags().iter().all(|&tag| vm.tag(table[tag as usize]).is_none()));
    }
    assert!(too_late > FRAMES, "{too_late}");
}
