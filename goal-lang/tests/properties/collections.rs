//! Random changes to nested lists and maps, wherever they are kept, against a model that copies everything.

use std::fmt::{self, Write};

use fastrand::Rng;
use goal_lang::Vm;

#[derive(Clone)]
enum Model {
    Number(usize),
    List(Vec<Model>),
    Map(Vec<(usize, Model)>),
}

use Model::{List, Map, Number};

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = match self {
            Number(number) => return write!(f, "{number}"),
            Map(entries) if entries.is_empty() => vec![":".into()],
            Map(entries) => entries.iter().map(|(key, item)| format!("{key}: {item}")).collect(),
            List(items) => items.iter().map(Self::to_string).collect(),
        };
        write!(f, "[{}]", parts.join(", "))
    }
}

/// Two globals, two locals, a plain slot, and a slot whose daemon keeps the old value.
const ROOTS: [&str; 6] = ["g", "h", "a", "b", "box.plain", "box.watched"];

/// A random part of one of `roots`, and the path to it.
fn pick<'a>(rng: &mut Rng, roots: &'a mut [Model]) -> (String, &'a mut Model) {
    let root = rng.usize(..roots.len());
    descend(rng, ROOTS[root].into(), &mut roots[root])
}

fn descend<'a>(rng: &mut Rng, path: String, model: &'a mut Model) -> (String, &'a mut Model) {
    let len = match model {
        Number(_) => 0,
        List(items) => items.len(),
        Map(entries) => entries.len(),
    };
    if len == 0 || rng.u8(..3) == 0 {
        return (path, model);
    }
    match (rng.usize(..len), model) {
        (1, List(items)) => descend(rng, format!("{path}.y"), &mut items[1]),
        (at, List(items)) => descend(rng, format!("{path}[{at}]"), &mut items[at]),
        (at, Map(entries)) => descend(rng, format!("{path}[{}]", entries[at].0), &mut entries[at].1),
        (_, number) => (path, number),
    }
}

/// A literal, or an expression that shares a part of `roots`.
fn operand(rng: &mut Rng, roots: &mut [Model]) -> (String, Model) {
    let model = match rng.u8(..6) {
        0 => Number(rng.usize(..9)),
        1 => List((0..rng.usize(..20)).map(Number).collect()),
        2 => Map((0..rng.usize(..20)).map(|key| (key, List(vec![]))).collect()),
        _ => match pick(rng, roots) {
            (path, part) if part.to_string().len() < 300 => return (path, part.clone()),
            _ => List(vec![]),
        },
    };
    (model.to_string(), model)
}

/// Changes `roots`, and gives the statement that does the same.
fn change(rng: &mut Rng, roots: &mut [Model]) -> String {
    let (text, value) = operand(rng, roots);
    let (path, target) = pick(rng, roots);
    match (rng.u8(..7), target) {
        (0, target) => {
            *target = value;
            format!("{path} = {text}")
        }
        (_, Number(number)) => {
            *number += 1;
            format!("{path} += 1")
        }
        (1, List(items)) if !items.is_empty() => {
            items.pop();
            format!("{path} <- pop()")
        }
        (2, List(items)) if !items.is_empty() => {
            let at = rng.usize(..items.len());
            items.remove(at);
            format!("{path} <- remove({at})")
        }
        (3, List(items)) => {
            let at = rng.usize(..=items.len());
            items.insert(at, value);
            format!("{path} <- insert({at}, {text})")
        }
        (way, List(items)) => {
            items.push(value);
            match way {
                4 => format!("{path} = {path} ++ [] ++ [{text}]"),
                5 => format!("{path} = grown({path}, {text})"),
                _ => format!("{path} <- push({text})"),
            }
        }
        (1..=3, Map(entries)) => {
            let end = rng.usize(..20);
            entries.retain(|entry| entry.0 >= end);
            format!("for key in 0..{end} {{ {path} <- remove(key) }}")
        }
        (_, Map(entries)) => {
            let key = rng.usize(..20);
            match entries.iter_mut().find(|entry| entry.0 == key) {
                Some(entry) => entry.1 = value,
                None => entries.push((key, value)),
            }
            format!("{path}[{key}] = {text}")
        }
    }
}

#[test]
fn lists_and_maps_are_values() {
    let mut vm = Vm::new();
    for seed in 0..200 {
        let (mut rng, mut roots, mut body) =
            (Rng::with_seed(seed), vec![List(vec![]); ROOTS.len()], String::new());
        (0..60).for_each(|_| writeln!(body, "{}", change(&mut rng, &mut roots)).unwrap());
        // The second call finds the caches full, and any literal that the first has spoilt.
        let program = format!(
            "class Box {{ slot plain = []; slot watched = []; daemon watched(old) {{ }} }}
            var g; var h
            fn grown(list, item) {{ list <- push(item); return list }}
            fn f(box) {{ g = []; h = []; var a = []; var b = []\n{body}return [{}] }}
            let result = [f(new Box()), f(new Box())]",
            ROOTS.join(", ")
        );
        let expected = List(vec![List(roots); 2]).to_string();
        for slice in [1, 1 << 20] {
            let result = crate::run(&mut vm, &program, slice, 1 << 24).result;
            assert_eq!(result.map_err(|error| error.to_string()), Ok(expected.clone()), "{program}");
        }
    }
}
