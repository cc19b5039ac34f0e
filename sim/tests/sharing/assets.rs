//! Files travel by hash, from whoever has them.

use goal_low::Datum;
use orbi_proc::Asset;

use crate::*;

const CHAIR: &str = r#"
object chair : Thing {
  model = "chair.glb"
  method wear(name) { self.model = name }
}
"#;

/// Enough for many windows.
const LARGE: usize = 1_500_000;

fn bytes(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Ann alone, with these files in her folder.
fn author(faults: Faults, source: &str, files: &[(&str, &[u8])]) -> Sim {
    let mut sim = Sim::new(1, faults);
    sim.start("ann", Some(source));
    sim[ANN].files.folder.extend(files.iter().map(|(name, bytes)| (name.to_string(), bytes.to_vec())));
    sim.run(0.1);
    sim
}

fn shows(sim: &Sim, peer: usize, frame: &str, file: &[u8]) -> bool {
    matches!(sim[peer].record.asset(frame, "model"), Some(Asset::Ready { bundle, .. }) if **bundle == *file)
}

#[track_caller]
fn await_model(sim: &mut Sim, peer: usize, frame: &str, file: &[u8]) {
    let has_come = sim.run_until(30.0, |sim| shows(sim, peer, frame, file));
    let record = &sim[peer].record;
    assert!(has_come, "at {peer}: {:?} {:?}", record.notices, record.errors);
}

fn progress(sim: &Sim, peer: usize) -> u64 {
    if let Some(Asset::Coming { have, .. }) = sim[peer].record.asset("chair", "model") { *have } else { 0 }
}

fn told(sim: &Sim, peer: usize, words: &str) -> usize {
    sim[peer].record.notices.iter().filter(|it| it.contains(words)).count()
}

#[test]
fn a_file_comes_through_loss_with_progress_and_a_second_visit_costs_no_transfer() {
    let file = bytes(1, LARGE);
    let mut sim = author(Faults { loss: 0.2, ..Faults::NONE }, CHAIR, &[("chair.glb", &file)]);
    assert!(shows(&sim, ANN, "chair", &file));
    sim.start("bob", None);
    assert!(sim.run_until(30.0, |sim| (1..LARGE as u64).contains(&progress(sim, BOB))));
    await_model(&mut sim, BOB, "chair", &file);

    sim.restart(BOB, None);
    await_model(&mut sim, BOB, "chair", &file);
    assert!(sim[BOB].traffic.received < 30_000, "{:?}", sim[BOB].traffic);
}

#[test]
fn a_newcomer_gets_the_files_from_an_heir_that_has_restarted() {
    let (file, later) = (bytes(1, 100_000), bytes(2, 100));
    let source =
        r#"object chair : Thing { model = "chair.glb"; method crack() { self.model = "cracked.glb" } }"#;
    let mut sim = author(Faults::NONE, source, &[("chair.glb", &file), ("cracked.glb", &later)]);
    sim.start("bob", None);
    sim.run(1.0);
    assert!(sim[BOB].files.kept.is_empty());
    sim[ANN].crash();
    sim.run(5.0);
    assert_eq!(sim[BOB].files.kept.len(), 2);
    sim.restart(BOB, None);
    sim.start("cat", None);
    await_model(&mut sim, CAT, "chair", &file);
    act(&mut sim, CAT, ". chair <- crack()");
    await_model(&mut sim, CAT, "chair", &later);
}

#[test]
fn a_transfer_resumes_from_another_when_its_source_leaves() {
    let file = bytes(1, LARGE);
    let mut sim = author(Faults::NONE, CHAIR, &[("chair.glb", &file)]);
    sim.start("bob", None);
    await_model(&mut sim, BOB, "chair", &file);
    sim.start("cat", None);
    sim.cut(BOB, CAT);
    assert!(sim.run_until(30.0, |sim| sim[CAT].traffic.received > LARGE as u64 / 2));
    sim[ANN].crash();
    sim.run(0.1);
    assert!(!shows(&sim, CAT, "chair", &file));
    sim.mend();
    await_model(&mut sim, CAT, "chair", &file);
    assert!(sim[CAT].traffic.received < LARGE as u64 * 5 / 4, "{:?}", sim[CAT].traffic);
}

#[test]
fn a_lying_source_is_named_and_its_bytes_are_never_shown() {
    let file = bytes(1, 100_000);
    let mut sim = author(Faults::NONE, CHAIR, &[("chair.glb", &file)]);
    sim.start("bob", None);
    await_model(&mut sim, BOB, "chair", &file);
    sim[ANN].quit();
    sim.run(5.0);
    sim[BOB].files.cache.values_mut().for_each(|it| *it = bytes(2, 100_000).into());
    sim.start("cat", None);
    sim.run(8.0);
    assert_eq!(told(&sim, CAT, "bob sent a file that is not what its hash says"), 1);
    assert_eq!(told(&sim, CAT, "the model of chair: nobody here has chair.glb"), 1);
    assert!(sim[CAT].record.assets.iter().all(|it| !matches!(it.1, Asset::Ready { .. })));
    assert!(sim[CAT].files.cache.is_empty());

    sim.restart(ANN, Some(CHAIR));
    await_model(&mut sim, CAT, "chair", &file);
}

#[test]
fn an_edit_shows_after_a_restart_or_a_line_that_names_the_file() {
    let mut sim = author(Faults::NONE, CHAIR, &[("chair.glb", b"first")]);
    sim.start("bob", None);
    await_model(&mut sim, BOB, "chair", b"first");
    sim[ANN].files.folder.insert("chair.glb".into(), b"second".into());
    sim.restart(ANN, Some(CHAIR));
    await_model(&mut sim, BOB, "chair", b"second");
    sim[ANN].files.folder.insert("chair.glb".into(), b"third".into());
    act(&mut sim, ANN, "\"chair.glb\"");
    await_model(&mut sim, BOB, "chair", b"third");

    sim[ANN].files.folder.clear();
    sim.restart(ANN, Some(CHAIR));
    sim.run(2.0);
    assert_eq!(sim[BOB].record.asset("chair", "model"), Some(&Asset::Failed));
}

#[test]
fn a_missing_file_is_told_once_and_can_be_mended() {
    let mut sim = author(Faults::NONE, &format!("{CHAIR}\nspawn Thing(model = \"chair.glb\")"), &[]);
    sim.start("bob", None);
    sim.run(8.0);
    for peer in [ANN, BOB] {
        assert_eq!(told(&sim, peer, "chair.glb"), 1, "{:?}", sim[peer].record.notices);
        assert_told(&sim, peer, "the model of chair: cannot read chair.glb: there is no such file");
        assert_eq!(sim[peer].record.asset("chair", "model"), Some(&Asset::Failed));
    }
    sim[ANN].files.folder.insert("chair.glb".into(), b"found".into());
    act(&mut sim, ANN, "chair.model = \"chair.glb\"");
    await_model(&mut sim, BOB, "chair", b"found");
}

#[test]
fn a_visitor_chooses_only_among_the_files_that_the_author_names() {
    let source = format!("{CHAIR}\nfn hat(n) {{ return \"hats/{{n}}.glb\" }}\nlet bark = \"bark.png\"");
    let files: [(_, &[u8]); 3] = [("hats/7.glb", b"hat"), ("diary.glb", b"secret"), ("bark.png", b"bark")];
    let mut sim = author(Faults::NONE, &source, &files);
    sim.start("bob", None);
    sim.run(0.3);
    for name in ["diary.glb", "hats/../diary.glb"] {
        act(&mut sim, BOB, &format!(". chair <- wear(\"{name}\")"));
        assert_told(&sim, BOB, &format!("{name} is not read, since no string in ann's code names it"));
    }
    act(
        &mut sim,
        BOB,
        "@ chair <- wear(\"./diary.glb\"); wait(0.2); revert(chair); . chair <- wear(\"bark.png\")",
    );
    assert_told(&sim, ANN, "the model of chair: bark.png is an image, not a model");
    act(&mut sim, BOB, ". chair <- wear(\"hats/7.glb\")");
    await_model(&mut sim, BOB, "chair", b"hat");
    assert!(sim[ANN].files.asked.iter().all(|it| !it.contains("diary")), "{:?}", sim[ANN].files.asked);
}

#[test]
fn a_typed_name_outlives_a_restart_and_serves_a_visitors_frames() {
    let mut sim = author(Faults::NONE, "object chair : Thing { }", &[("stool.glb", b"stool")]);
    act(&mut sim, ANN, "chair.model = \"stool.glb\"");
    sim.run(1.0);
    sim.restart(ANN, Some("object chair : Thing { }"));
    sim.start("bob", None);
    await_model(&mut sim, BOB, "chair", b"stool");
    act(&mut sim, BOB, "object copy : Thing { model = \"stool.glb\" }");
    await_model(&mut sim, ANN, "copy", b"stool");
    act(&mut sim, BOB, "copy.model = \"mine.glb\"");
    assert_told(&sim, BOB, "bob has no folder to read mine.glb from: drop the file on the window");
}

#[test]
fn two_kingdoms_have_their_own_files_of_one_name() {
    let mut sim = author(Faults::NONE, CHAIR, &[("chair.glb", b"ann's")]);
    sim.start("bob", Some("object throne : Thing { model = \"chair.glb\" }"));
    sim[BOB].files.folder.insert("chair.glb".into(), b"bob's".into());
    for peer in [ANN, BOB] {
        await_model(&mut sim, peer, "chair", b"ann's");
        await_model(&mut sim, peer, "throne", b"bob's");
    }
}

#[test]
fn the_nearest_come_first_and_a_far_kingdom_costs_nothing() {
    let source = r#"for n in 0..9 { spawn Thing(model = "{n}.glb", pos = [0, 0, n * 5 - 40]) }"#;
    let mut sim = Sim::new(1, Faults::NONE);
    sim.start("ann", Some(source));
    sim[ANN].files.folder.extend((0..9).map(|n| (format!("{n}.glb"), bytes(n, 100_000))));
    sim.run(0.1);
    sim.start("bob", None);
    sim.launch("cat", orbi_sim::Launch { at: Some([5000.0, 0.0]), ..Default::default() });
    sim.run(5.0);
    let ready = sim[BOB].record.assets.iter().filter_map(|it| match &it.1 {
        Asset::Ready { name, .. } => Some(&name[..1]),
        _ => None,
    });
    let order: String = ready.collect();
    assert!(order.len() == 9 && order[..2].chars().all(|n| n >= '6') && order[6..].contains('0'), "{order}");
    assert!(sim[CAT].files.cache.is_empty());
}

#[test]
fn a_crowd_serves_itself_while_the_author_answers_at_once() {
    const CROWD: usize = 30;
    const SIZE: usize = 300_000;
    let file = bytes(1, SIZE);
    let mut sim = author(Faults::NONE, CHAIR, &[("chair.glb", &file)]);
    (0..CROWD).for_each(|n| _ = sim.start(&format!("pupil-{n}"), None));
    assert!(sim.run_until(5.0, |sim| sim[ANN].traffic.sent > SIZE as u64));
    let asked = sim.now();
    ask(&mut sim, ANN, "chair.label = \"sit\"");
    let sit = [Datum::Text("sit".into())];
    assert!(
        sim.run_until(5.0, |sim| (1..=CROWD)
            .all(|it| sim[it].record.drawn("chair", "label").ends_with(&sit)))
    );
    assert!(sim.now() - asked < 0.1, "{} s", sim.now() - asked);
    (1..=CROWD).for_each(|peer| await_model(&mut sim, peer, "chair", &file));
    println!("{} s, {:?}", sim.now(), sim[ANN].traffic);
    assert!(sim[ANN].traffic.sent < (CROWD * SIZE / 2) as u64, "{:?}", sim[ANN].traffic);
}

#[test]
fn a_dropped_file_stands_where_it_fell_and_stays_though_the_file_has_gone() {
    let mut sim = author(Faults::NONE, "object marker : Thing { }", &[]);
    sim.start("bob", None);
    sim.run(0.3);
    sim[BOB].files.folder.extend(
        [("/home/tower.glb", vec![100; 9]), ("/home/cat.png", vec![1])].map(|it| (it.0.into(), it.1)),
    );
    sim[BOB].drop_file("/home/tower.glb", [4.0, 0.0, 2.0]);
    sim[BOB].drop_file("/home/cat.png", [0.0, 0.0, 0.0]);
    sim[BOB].drop_file("/home/none.glb", [0.0, 0.0, 0.0]);
    sim.run(1.0);
    assert_told(&sim, BOB, "nothing is placed: cannot read /home/none.glb");
    let placed = "for it in instances(Thing) { if it.movable { print(it.pos, it.scale, it.size) } }";
    act(&mut sim, ANN, placed);
    assert_eq!(sim[ANN].record.printed, ["[3.985, 0.03, 1.985] 0.03 1", "[0, 0.5, 0] 1 [2, 1, 0.04]"]);

    sim[BOB].files.folder.clear();
    sim[ANN].crash();
    sim.restart(BOB, None);
    sim.start("cat", None);
    sim.run(2.0);
    for peer in [BOB, CAT] {
        let ready = sim[peer].record.assets.iter().filter(|it| matches!(it.1, Asset::Ready { .. }));
        assert_eq!(ready.count(), 2, "at {peer}");
    }
    assert_eq!(sim[BOB].files.kept.len(), 2);
    act(&mut sim, BOB, "for it in instances(Thing) { if it.texture { destroy(it) } }; wait(1)");
    sim.restart(BOB, None);
    sim.run(1.0);
    assert_eq!(sim[BOB].files.kept.len(), 1);
}

#[test]
fn the_display_is_told_to_forget_what_nothing_names() {
    let mut sim = author(Faults::NONE, CHAIR, &[("chair.glb", b"chair")]);
    act(&mut sim, ANN, "destroy(chair)");
    sim.run(59.0);
    assert!(matches!(sim[ANN].record.assets.last(), Some((_, Asset::Ready { .. }))));
    sim.run(2.0);
    assert!(matches!(sim[ANN].record.assets.last(), Some((_, Asset::Unused))));
}
