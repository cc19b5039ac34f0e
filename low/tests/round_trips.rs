//! Seeded random values, through bytes and through text. A failure names its seed.

use fastrand::Rng;
use goal_lang::{Ask, Exit, Load, Neighbours, Source, Space, Value, View, Vm};
use goal_low::{CodeRef, Datum, FrameId, KingdomId, UnitId};

const SEEDS: u64 = 3_000;
const DEPTH: u32 = 4;

/// The kinds of datum are numbered so that those with a literal come first.
const LITERALS: u8 = 7;
const ALL_KINDS: u8 = 10;

fn number(rng: &mut Rng) -> f64 {
    const EDGES: [f64; 10] = [0.0, 223.0, 224.0, 1e-7, 1e15, 1e21, 5e-324, f64::MAX, f64::INFINITY, f64::NAN];
    let size = match rng.u8(..4) {
        0 => EDGES[rng.usize(..EDGES.len())],
        1 => rng.u16(..300).into(),
        2 => f32::from_bits(rng.u32(..)).into(),
        _ => f64::from_bits(rng.u64(..)),
    };
    if rng.bool() { size } else { -size }
}

fn text(rng: &mut Rng) -> String {
    let awkward =
        ['"', '\\', '{', '}', '#', 'u', 'n', '\n', '\r', '\t', '\0', '\x1b', '\u{85}', '\u{feff}', '\u{301}'];
    let length = if rng.u8(..16) == 0 { 200 } else { rng.usize(..8) };
    (0..length).map(|_| if rng.bool() { awkward[rng.usize(..awkward.len())] } else { rng.char(..) }).collect()
}

fn datum(rng: &mut Rng, kinds: u8, depth: u32) -> Datum {
    let count = if depth == 0 { 0 } else { rng.usize(..6) };
    let parts = |rng: &mut Rng| (0..count).map(|_| datum(rng, kinds, depth - 1)).collect::<Vec<_>>();
    match rng.u8(..kinds) {
        0 => rng.choice([Datum::Nil, Datum::Bool(false), Datum::Bool(true)]).unwrap(),
        1 | 2 => Datum::Number(number(rng)),
        3 => Datum::Text(text(rng)),
        4 => Datum::Builtin(rng.choice(["sin", "type-of"]).unwrap().into()),
        5 => Datum::List(parts(rng)),
        6 => {
            Datum::Map(parts(rng).into_iter().enumerate().map(|(at, value)| (key(rng, at), value)).collect())
        }
        7 => Datum::Frame(FrameId(rng.u64(..))),
        8 => Datum::Class(KingdomId(rng.u64(..)), text(rng)),
        _ => Datum::Function(CodeRef { unit: UnitId(rng.u64(..)), index: rng.u32(..) }, parts(rng)),
    }
}

/// Unlike the key for any other `at`.
fn key(rng: &mut Rng, at: usize) -> Datum {
    match rng.u8(..3) {
        0 => Datum::Number(at as f64 - 2.0),
        1 => Datum::Text(format!("{at}{}", text(rng))),
        _ => Datum::vector([at as f64, rng.f64(), -1.0]),
    }
}

/// Unlike `==`, it tells 0 from -0, and takes NaN for NaN.
#[track_caller]
fn assert_same(read: &Datum, written: &Datum, seed: u64) {
    assert_eq!(format!("{read:?}"), format!("{written:?}"), "seed {seed}");
}

fn bytes_of(datum: &Datum) -> Vec<u8> {
    let mut bytes = Vec::new();
    datum.encode(&mut bytes);
    bytes
}

#[test]
fn bytes_read_back() {
    for seed in 0..SEEDS {
        let datum = datum(&mut Rng::with_seed(seed), ALL_KINDS, DEPTH);
        assert_same(&Datum::decode(&bytes_of(&datum)).unwrap(), &datum, seed);
    }
}

#[test]
fn damaged_bytes_are_refused_or_give_a_sound_value() {
    let mut accepted = 0;
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut bytes = bytes_of(&datum(rng, ALL_KINDS, DEPTH));
        let at = rng.usize(..bytes.len());
        assert!(Datum::decode(&bytes[..at]).is_err(), "seed {seed}");
        bytes[at] = rng.u8(..);
        if let Ok(datum) = Datum::decode(&bytes) {
            assert_same(&Datum::decode(&bytes_of(&datum)).unwrap(), &datum, seed);
            assert!(!datum.to_string().contains(char::is_control), "seed {seed}");
            accepted += 1;
        }
    }
    assert!((1..SEEDS).contains(&accepted), "{accepted} were accepted");
}

struct Prelude;

impl Neighbours for Prelude {
    fn answer(&mut self, _: &Vm, ask: Ask<'_>) -> goal_lang::Result<Option<Space>> {
        Ok(matches!(ask, Ask::Space("prelude")).then_some(Space::LIBRARY))
    }
}

fn evaluate(vm: &mut Vm, text: &str) -> Datum {
    let (space, sources) = (vm.add_space(), [Source::new("low", text)]);
    let load = Load { typed: true, ..Load::new(space, &sources) };
    let main = vm.load(load, &mut Prelude).unwrap_or_else(|errors| panic!("{text}\n{errors:?}")).main;
    let task = vm.start_code(main, Value::NIL, &[]).unwrap();
    match vm.run(task, i64::MAX, &mut ()) {
        Exit::Done(value) => lower(vm, &value),
        Exit::Failed(error) => panic!("{text}\n{error}"),
        Exit::Preempted | Exit::Paused => panic!("{text} did not end"),
    }
}

fn lower(vm: &Vm, value: &Value) -> Datum {
    match value.view() {
        View::Nil => Datum::Nil,
        View::Bool(truth) => Datum::Bool(truth),
        View::Number(number) => Datum::Number(number),
        View::Text(text) => Datum::Text(text.into()),
        View::List(items) => Datum::List(items.iter().map(|item| lower(vm, item)).collect()),
        View::Map(map) => {
            Datum::Map(map.iter().map(|(key, value)| (lower(vm, key), lower(vm, value))).collect())
        }
        View::Builtin(builtin) => Datum::Builtin(vm.builtin_name(builtin).into()),
        View::Function(..) | View::Class(_) | View::Frame(_) => panic!("{} has no literal", vm.brief(value)),
    }
}

#[test]
fn text_runs_as_goal_and_gives_the_value() {
    let mut vm = Vm::new();
    for seed in 0..SEEDS {
        let datum = datum(&mut Rng::with_seed(seed), LITERALS, DEPTH);
        assert_same(&evaluate(&mut vm, &datum.to_string()), &datum, seed);
    }
}
