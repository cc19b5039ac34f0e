//! `diff` and `patch`.

use fastrand::Rng;
use goal_lang::{Edit, Map, Splice, Value, View, Vm, diff, patch};
use goal_low::MAX_DEPTH;

/// Unlike `==`, it shows the order of maps, and -0.
fn shown(value: &Value) -> String {
    match value.view() {
        View::Number(number) => format!("{number:?}"),
        View::Text(text) => format!("{text:?}"),
        View::List(items) => format!("[{}]", items.iter().map(|it| shown(it) + ",").collect::<String>()),
        View::Map(map) => {
            format!("{{{}}}", map.iter().map(|(k, v)| shown(k) + ":" + &shown(v) + ",").collect::<String>())
        }
        _ => value.type_name().into(),
    }
}

fn letters(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(..most)).map(|_| ['a', 'é', 'è', 'ĩ', '😀'][rng.usize(..5)]).collect()
}

fn key(rng: &mut Rng) -> Value {
    match rng.u8(..3) {
        0 => rng.usize(..40).into(),
        1 => letters(rng, 4).into(),
        _ => [rng.usize(..3), rng.usize(..3)].into_iter().collect(),
    }
}

fn random(rng: &mut Rng, depth: usize) -> Value {
    let count = rng.usize(..=15 * depth);
    match if depth == 0 { rng.u8(..3) } else { rng.u8(2..7) } {
        0 => [Value::NIL, 0.0.into(), (-0.0).into(), f64::NAN.into()][rng.usize(..4)].clone(),
        1 => rng.f64().into(),
        2 => letters(rng, 3 + 60 * depth).into(),
        3 => (0..8 * count).map(|_| rng.usize(..2)).collect(),
        4 | 5 => (0..count).map(|_| random(rng, depth - 1)).collect(),
        _ => {
            let mut map = Map::default();
            (0..count).for_each(|_| drop(map.insert(&key(rng), random(rng, depth - 1))));
            map.into()
        }
    }
}

fn changed(rng: &mut Rng, value: &Value) -> Value {
    match value.view() {
        View::List(items) => {
            let (mut items, at) = (items.to_vec(), rng.usize(..=items.len()));
            if at < items.len() && rng.bool() {
                items[at] = changed(rng, &items[at]);
            } else {
                let end = items.len().min(at + [0, 1, 9][rng.usize(..3)]);
                items.splice(at..end, (0..[0, 1, 9][rng.usize(..3)]).map(|_| random(rng, 0)));
            }
            items.into_iter().collect()
        }
        View::Map(map) => {
            let known = map.iter().nth(rng.usize(..=map.len())).map(|it| it.0.clone());
            let (mut map, key) = (map.clone(), known.unwrap_or_else(|| key(rng)));
            let old = if rng.bool() { map.remove(&key) } else { map.get(&key).cloned() };
            if rng.u8(..4) > 0 {
                map.insert(&key, changed(rng, &old.unwrap_or_default())).unwrap();
            }
            map.into()
        }
        View::Text(text) => {
            let at = text.floor_char_boundary(rng.usize(..=text.len()));
            let end = text.ceil_char_boundary(at + rng.usize(..3));
            [&text[..at], &letters(rng, 3), &text[end..]].concat().into()
        }
        _ => random(rng, 0),
    }
}

#[test]
fn a_patch_gives_the_new_value_and_leaves_the_old() {
    const SEEDS: u64 = 2_000;
    let mut found = 0;
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        // The same value twice over, sharing nothing.
        let (twin, old) = (random(&mut rng.clone(), 2), random(rng, 2));
        let before = shown(&old);
        let start = if rng.bool() { old.clone() } else { twin };
        let new = (0..rng.usize(..7)).fold(start, |value, _| changed(rng, &value));
        let Some(mut edits) = diff(&old, &new) else { continue };
        assert_eq!(edits.is_empty(), before == shown(&new), "seed {seed}");
        let mut patched = old.clone();
        assert!(patch(&mut patched, &edits), "seed {seed}");
        assert_eq!((shown(&patched), &shown(&old)), (shown(&new), &before), "seed {seed}");
        found += u64::from(!edits.is_empty());

        rng.shuffle(&mut edits);
        let mut other = random(rng, 2);
        let before = shown(&other);
        assert!(patch(&mut other, edits) || shown(&other) == before, "seed {seed}");
    }
    assert!(found > SEEDS / 2, "{found}");
}

#[test]
fn everyday_changes_take_few_values() {
    let start = "let xs = 1000..3000; let grid = map(0..50, fn(y) { return map(0..50, fn(x) { return 0 }) })
        var names = [:]; for x in xs { names[str(x)] = x }
        let old = [xs, grid, names, str(xs)]; var v = old";
    let cases = [
        ("", Some(0)),
        ("v[0] <- push(1)", Some(2)),
        ("v[0] <- pop()", Some(1)),
        ("v[0] <- insert(700, 1)", Some(2)),
        ("v[0] <- remove(700)", Some(1)),
        ("v[0][3] = 1; v[0][1900] = 2", Some(4)),
        ("v[0] <- remove(0); v[0] <- push(1)", Some(3)),
        ("for i in 0..100 { v[0] <- remove(0); v[0] <- push(i) }", Some(102)),
        ("v[1][20][30] = 1; v[1][40][2] = 1", Some(6)),
        ("v[2][\"1500\"] = 0", Some(3)),
        ("v[2] <- remove(\"1500\")", Some(2)),
        ("v[2] <- remove(\"1500\"); v[2][\"1500\"] = 1500", Some(5)),
        ("v[3] = v[3] ++ \"!\"", Some(1)),
        ("v = map(0..9000, fn(x) { return x / 7 })", None),
        ("v = 1", None),
    ];
    for (change, expected) in cases {
        let mut vm = Vm::new();
        let space = vm.add_space();
        let main = crate::load(&mut vm, space, &format!("{start}\n{change}")).main;
        let task = vm.start_code(main, Value::NIL, &[]).unwrap();
        assert!(matches!(vm.run(task, i64::MAX, &mut ()), goal_lang::Exit::Done(_)), "{change}");
        let mut count = 0;
        let edits = diff(vm.lookup(space, "old").unwrap(), vm.lookup(space, "v").unwrap());
        edits.iter().flatten().for_each(|edit| drop(edit.map(|_| count += 1)));
        assert_eq!(edits.map(|_| count), expected, "{change}");
    }
}

fn nested(depth: usize, core: Value) -> Value {
    (0..depth).fold(core, |inner, _| [inner].into_iter().collect())
}

#[test]
fn edits_that_do_not_fit_change_nothing() {
    let old: Value = [Value::from("é"), [1.0; 3].into(), Map::default().into()].into_iter().collect();
    let at = |index: f64, change| Edit { path: vec![Value::from(index)], change };
    let misfits = [
        at(3.0, Splice::Set(Value::NIL)),
        at(0.5, Splice::Set(Value::NIL)),
        at(1.0, Splice::Set(nested(MAX_DEPTH, Value::NIL))),
        at(0.0, Splice::Text { at: 1, removed: 0, added: "a".into() }),
        at(0.0, Splice::Items { at: 0, removed: 0, added: vec![] }),
        at(1.0, Splice::Items { at: 2, removed: 2, added: vec![] }),
        at(1.0, Splice::Items { at: u32::MAX, removed: 2, added: vec![] }),
        at(2.0, Splice::Entry(Value::NIL, Some(Value::NIL))),
        at(2.0, Splice::Entry("absent".into(), None)),
    ];
    for (case, misfit) in misfits.into_iter().enumerate() {
        let mut value = old.clone();
        assert!(!patch(&mut value, [at(2.0, Splice::Entry(1.0.into(), Some(Value::NIL))), misfit]), "{case}");
        assert_eq!(shown(&value), shown(&old));
    }
}

#[test]
fn depth_is_bounded() {
    let long = |last: usize| (1000..3000).chain([last]).collect::<Value>();
    let (mut old, new) = (nested(MAX_DEPTH - 1, long(0)), nested(MAX_DEPTH - 1, long(1)));
    let edits = diff(&old, &new).unwrap();
    assert!(patch(&mut old, edits));
    for depth in [MAX_DEPTH, 100_000] {
        assert!(diff(&nested(depth, long(0)), &nested(depth, long(1))).is_none());
    }
}
