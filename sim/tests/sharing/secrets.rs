//! What is secret reaches nobody but its sender and its owner, in any payload.

use crate::*;

const VAULT: &str = r#"
object vault : Thing {
  secret slot word = "open-sesame"
  secret slot notes = []
  slot count = 0
  secret method deposit(note) { self.notes <- push(note); self.count += 1 }
  secret method guess(word) { notify(sender, str(word == self.word)) }
  method knock() { self.count += 100 }
}
"#;

#[test]
fn values_and_arguments_stay_between_the_sender_and_the_owner() {
    for mode in ["distributed", "replicated"] {
        let mut sim = trio(VAULT);
        act(&mut sim, ANN, &format!("vault.mode = {mode:?}"));
        act(
            &mut sim,
            BOB,
            r#". vault <- knock(); . vault <- deposit("bobs-" ++ "note"); . vault <- knock()"#,
        );
        act(&mut sim, ANN, r#". vault <- deposit("anns-" ++ "note")"#);
        act(&mut sim, BOB, r#". vault <- guess("open-" ++ "sesame")"#);
        let late = sim.start("dan", None);
        sim.run(2.0);
        all_see(&mut sim, "vault.count", "202");
        assert_eq!(sim[BOB].record.printed.last().unwrap(), "ann: true");
        assert_eq!(ask(&mut sim, ANN, "vault.notes"), r#"["bobs-note", "anns-note"]"#);
        for (peer, text) in [BOB, CAT, late].into_iter().flat_map(|it| [(it, "s-note"), (it, "open-sesame")])
        {
            assert_eq!(times_heard(&sim, peer, text), 0, "{mode}: {text} at {peer}");
        }
        assert_eq!(times_heard(&sim, ANN, "bobs-note"), 1);
        refused(&mut sim, CAT, "vault.word", "secret");
    }
}

#[test]
fn secrets_outlast_a_restart_and_go_to_no_heir() {
    let mut sim = trio(VAULT);
    act(&mut sim, BOB, r#". vault <- deposit("bobs-" ++ "note")"#);
    sim.run(2.0);
    sim[ANN].quit();
    sim.run(5.0);
    sim.enter(CAT, r#". vault <- deposit("cats-" ++ "note")"#);
    sim.run(30.0);
    assert_told(&sim, CAT, "no owner has answered");
    sim.restart(ANN, Some(VAULT));
    sim.run(3.0);
    assert_eq!(ask(&mut sim, ANN, "[vault.word, vault.notes]"), r#"["open-sesame", ["bobs-note"]]"#);
    assert_eq!(
        [BOB, CAT].map(|peer| times_heard(&sim, peer, "s-note") + times_heard(&sim, peer, "sesame")),
        [0; 2]
    );
}

#[test]
fn a_strangers_code_cannot_read_them_at_the_owner() {
    let mut sim = trio(VAULT);
    for reading in [
        "vault.word",
        r#"get-slot(vault, "word")"#,
        r#"get-slot(vault.class, "word")"#,
        "slots-of(vault)",
        "source-of(vault)",
        "inspect(vault)",
        "clone(vault).word",
        "kept-aside(vault)",
    ] {
        act(&mut sim, BOB, &format!("fn peek() {{ return {reading} }}"));
        let seen = sim.enter(ANN, "peek()");
        assert!(!seen.contains("sesame") && !printed(&sim)[ANN].contains("sesame"), "{reading}");
    }
}

#[test]
fn a_secret_that_is_typed_or_reloaded_is_cut_too() {
    let mut sim = trio(VAULT);
    act(&mut sim, ANN, r#"object safe { secret slot code = "typed-code" }"#);
    sim[ANN].save_source(&VAULT.replace("open-sesame", "saved-code"));
    sim.run(1.0);
    assert_eq!(ask(&mut sim, ANN, "[safe.code, vault.word]"), r#"["typed-code", "saved-code"]"#);
    assert_eq!(ask(&mut sim, BOB, "alive(safe)"), "true");
    assert_eq!(times_heard(&sim, BOB, "d-code"), 0);
}

#[test]
fn an_error_quotes_no_secret_to_its_sender() {
    let methods = r#"secret method slip() { abs(self.word) }; secret method scold() { error("no") }"#;
    let mut sim = trio(&VAULT.replace("slot count", &format!("{methods}; slot count")));
    refused(&mut sim, BOB, ". vault <- slip()", "only its author is told why");
    refused(&mut sim, BOB, ". vault <- scold()", "error: no");
    assert_eq!(times_heard(&sim, BOB, "sesame"), 0);
    assert_told(&sim, ANN, "sesame");
}
