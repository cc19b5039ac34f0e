//! Ordinary loops copy nothing. Copies are paid for in fuel, so fuel shows one that does.

use goal_lang::Vm;

/// Bodies of `for i in 0..n`, where `LIST`, `GRID` and `MAP` are places that hold such values.
const EDITS: &[&str] = &[
    "let all = LIST; let count = len(all); LIST <- push(count)",
    "let row = GRID[0]; if len(row) == i { GRID[0] <- push(i) }",
    "LIST <- push(i)",
    "LIST <- push(i); LIST <- push(i); LIST <- pop()",
    "LIST <- insert(len(LIST), i); LIST[i] += 1",
    "if LIST != nil { LIST <- push(i) }",
    "if true { let seen = LIST }; LIST <- push(i)",
    "for item in LIST { break }; LIST <- push(i)",
    "LIST <- push(size(LIST))",
    "LIST <- push(i); size(LIST); LIST[i] = 0",
    "try { refuse(LIST) } catch e { }; LIST <- push(i)",
    "GRID[0] <- push(i); GRID[0][i] += GRID[0][0]",
    "if true { let row = GRID[0] }; GRID[0] <- push(i)",
    "MAP[i] = i; MAP[i] += 1",
    "MAP[i] = i; MAP[-i] = i; if MAP { MAP <- remove(-i) }",
];

/// `TEXT` starts as a string of `n` times 64 letters.
const JOINS: &[&str] = &[
    "LIST = LIST ++ [i]",
    "LIST = LIST ++ [i] ++ [len(LIST)]",
    "TEXT = TEXT ++ str(i) ++ \", \"",
    "LIST <- push(TEXT[len(TEXT) - 1 - i])",
];

fn is_linear(place: &str, body: &str) -> bool {
    let body = ["LIST", "GRID", "MAP", "TEXT"]
        .iter()
        .fold(body.to_owned(), |body, name| body.replace(name, &format!("{place}{}", name.to_lowercase())));
    let [small, large] = [256, 2048].map(|n| {
        let program = format!(
            "fn letters() {{ var text = \"a\"; while len(text) < 64 * {n} {{ text = text ++ text }}; return text }}
            fn size(list) {{ return len(list) }}
            fn refuse(list) {{ throw 1 }}
            fn grown(list, item) {{ list <- push(item); return list }}
            object box {{ slot list = []; slot grid = [[]]; slot map = [:] }}
            var top-list = []; var top-grid = [[]]; var top-map = [:]; var top-text = letters()
            fn f(list, grid, map, text) {{ for i in 0..{n} {{ {body} }} }}
            f([], [[]], [:], letters())"
        );
        let outcome = crate::run(&mut Vm::new(), &program, 1 << 30, 1 << 30);
        outcome.result.map(|_| outcome.fuel).unwrap()
    });
    large < 10 * small
}

#[test]
fn fuel_grows_with_the_rounds_alone() {
    let edits = EDITS.iter().flat_map(|body| ["", "top-", "box."].map(|place| (place, *body)));
    let joins = JOINS.iter().flat_map(|body| ["", "top-"].map(|place| (place, *body)));
    let loops = edits.chain(joins).chain([("", "LIST = grown(LIST, i)")]);
    let copying: Vec<_> = loops.filter(|(place, body)| !is_linear(place, body)).collect();
    assert!(copying.is_empty(), "{copying:#?}");
}

#[test]
fn a_copy_in_each_round_shows() {
    assert!(!is_linear("", "let kept = LIST; LIST <- push(i); size(kept)"));
}

#[test]
fn a_string_of_any_script_is_read_and_grown_in_linear_time() {
    let [small, large] = [1_000, 8_000].map(|n| {
        let program = format!(
            "var text = \"\"; var result = 0
             while len(text) < {n} {{ text = text ++ \"é \" }}
             for i in 0..len(text) {{ if text[i] == slice(text, i, i + 1) {{ result += 1 }} }}
             var at = 0
             while index-of(text, \" \", at) {{ at = index-of(text, \" \", at) + 1 }}"
        );
        let outcome = crate::run(&mut Vm::new(), &program, 1 << 30, 1 << 30);
        assert_eq!(outcome.result.unwrap(), n.to_string());
        outcome.fuel
    });
    assert!(large < 10 * small, "{small} {large}");
}
