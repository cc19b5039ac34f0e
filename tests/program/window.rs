//! What is drawn over the world, worked with real keys and a real mouse. Buttons and text are found by their colours.

use crate::SMITHY;
use crate::hosts::{Lan, lan};
use crate::support::{Peer, World, eventually};
use crate::window_desktop::{Desktop, Part, Picture, Point, is_magenta};

const GREY: [u8; 3] = [50, 58, 74];
pub(crate) const BLUE: [u8; 3] = [47, 111, 222];
const WELL: [u8; 3] = [9, 12, 17];
const DANGER: [u8; 3] = [178, 48, 48];
const NAME_INK: [u8; 3] = [140, 198, 255];
const ERROR_INK: [u8; 3] = [255, 138, 128];
const GESTURE_INK: [u8; 3] = [150, 226, 160];

pub(crate) const ABOVE_TOOLBAR: Part = |[_, y]| y < 640;
const TOOLBAR: Part = |[_, y]| y > 640;
const RIGHT: Part = |[x, y]| x > 880 && y < 640;
const LOWER_LEFT: Part = |[x, y]| x < 420 && (400..640).contains(&y);
const LOWER_RIGHT: Part = |[x, y]| x > 880 && (400..640).contains(&y);
const CONSOLE: Part = |[x, y]| x < 870 && y < 270;

const MOVE: Point = [347, 677];
const UNDO: Point = [547, 677];
const REDO: Point = [611, 677];
const PEOPLE: Point = [747, 677];
const WORLDS: Point = [875, 677];

const FORGE: &str = r#"
object anvil : Solid {
  movable = true; color = "magenta"; pos = [0, 0.5, 0]
  slot weight: number = 3
  on click { print("clicked by", sender.name) }
}
"#;

/// An author and a visitor, each at a window.
fn pair(world: &World, source: &str) -> [(Peer, Desktop); 2] {
    world.write("forge.goal", source);
    [("ann", "run forge.goal"), ("bob", "join")].map(|(name, arguments)| {
        let desktop = Desktop::start();
        let peer = desktop.open(world, name, &format!("{arguments} --quality coarse --mute"));
        peer.until_it_holds("anvil");
        (peer, desktop)
    })
}

#[test]
fn chat_reaches_the_other_window_and_its_letters_do_not_walk() {
    let world = World::new();
    let [(ann, anns), (bob, bobs)] = pair(&world, FORGE);
    ann.enter("me.avatar.visible = false");
    let (place, anvil) = (bob.ask("me.avatar.pos"), bobs.find(is_magenta, |_| true));
    bobs.press("Return");
    bobs.write("wwww `");
    // The pointer is still the world's, and the keys the field's.
    bobs.click(anvil);
    ann.prints(0, "clicked by bob");
    // For a letter that no key has, xdotool lends one, and may take it back before the window has read it.
    bobs.write("±1 <b>");
    bobs.press("Return");
    ann.prints(0, "bob: wwww `±1 <b>");
    anns.shows_ink(NAME_INK, LOWER_LEFT, true);
    assert_eq!(bob.ask("me.avatar.pos"), place);

    // The hint's three keys go with the first step.
    bobs.buttons(GREY, ABOVE_TOOLBAR, 3..=3);
    bobs.xdotool("keydown w");
    bob.until(&format!("distance(me.avatar.pos, {place}) > 0.5"), "true");
    bobs.xdotool("keyup w");
    bobs.buttons(GREY, ABOVE_TOOLBAR, ..=0);
    bobs.press("F1");
    bobs.buttons(GREY, ABOVE_TOOLBAR, 12..);
    bobs.press("Escape");
    bobs.buttons(GREY, ABOVE_TOOLBAR, ..=0);
}

#[test]
fn the_console_and_the_terminal_keep_apart() {
    let world = World::new();
    let (ann, desktop) = (world.author("ann", SMITHY), Desktop::start());
    let mut bob = desktop.open(&world, "bob", "join");
    bob.until_it_holds("tally");
    let enter = |line: &str| {
        desktop.write(line);
        desktop.press("Return");
    };
    bob.enter("task { error(\"with the console shut\") }");
    desktop.shows_ink(ERROR_INK, LOWER_RIGHT, true);

    desktop.press("grave");
    enter("for n in 1..3 {");
    enter(". tally <- add(n) }");
    ann.until("tally.count", "3");
    desktop.press("Up Return");
    ann.until("tally.count", "6");

    // Neither waits for the other's line.
    enter("print(\"private\"); . tally <- add(1); while true { wait(1) }");
    ann.until("tally.count", "7");
    assert_eq!(bob.ask("1 + 1"), "2");
    bob.enter("while tally.count < 9 { wait(0) }; print(\"released\")");
    desktop.press("ctrl+c");
    enter(". tally <- add(2); unknown-here()");
    enter(". tally <- add(2)");
    bob.prints(0, "released");

    bob.end_input();
    desktop.write(":qu");
    desktop.press("Tab Return");
    assert_eq!(bob.process.wait(), Some(0));
    assert!(
        bob.out.count("private") == 0 && !bob.complaints().contains("unknown-here"),
        "{}",
        bob.complaints()
    );
    assert_eq!(ann.ask("tally.count"), "9");
}

#[test]
fn the_console_shows_a_gesture_and_completes_a_name() {
    let world = World::new();
    let (ann, desktop) = (world.author("ann", FORGE), Desktop::start());
    ann.enter("me.avatar.visible = false");
    let _bob = desktop.open(&world, "bob", "join");
    let anvil = desktop.find(is_magenta, |_| true);
    desktop.press("grave");
    desktop.write(". anvil <- set-pos");
    let end_of_line = |picture: &Picture| {
        let ink = picture.places(|pixel| pixel.iter().all(|&part| part > 200));
        ink.into_iter()
            .filter(|&[x, y]| (100..800).contains(&x) && (280..298).contains(&y))
            .map(|at| at[0])
            .max()
    };
    desktop.press("Tab");
    // 23 letters, where 18 were typed.
    desktop.until(|picture| {
        end_of_line(picture).filter(|&x| x > 88 + 21 * 9).ok_or("it is not completed".into())
    });
    desktop.write("([0, 0.5, 0.1])");
    desktop.press("Return");
    ann.until("anvil.pos", "[0, 0.5, 0.1]");

    desktop.shows_ink(GESTURE_INK, CONSOLE, false);
    desktop.click(anvil);
    desktop.shows_ink(GESTURE_INK, CONSOLE, true);
}

#[test]
fn the_inspector_edits_what_may_be_edited_and_undoes_it() {
    let world = World::new();
    let [(ann, anns), (bob, bobs)] = pair(&world, FORGE);
    ann.enter("me.avatar.visible = false");
    let [dials, others_dials] = [&anns, &bobs].map(|desktop| {
        let anvil = desktop.find(is_magenta, |_| true);
        desktop.click(MOVE);
        desktop.buttons(BLUE, TOOLBAR, 1..=1);
        desktop.click(anvil);
        desktop.buttons(GREY, RIGHT, 8..)
    });
    // `pos` comes first, then `rot`, `scale` and `size`.
    let [x, y] = dials[0];
    anns.drag([x, y], [x + 50, y]);
    bob.until("anvil.pos.x > 0.3", "true");
    anns.click(UNDO);
    bob.until("anvil.pos.x", "0");
    anns.click(REDO);
    bob.until("anvil.pos.x > 0.3", "true");

    let retype = |desktop: &Desktop, [_, y]: Point, expression: &str| {
        desktop.click([1232, y]);
        desktop.write(expression);
        desktop.press("Return");
    };
    retype(&anns, dials[7], "1 +");
    anns.shows_ink(ERROR_INK, RIGHT, true);
    anns.write(" anvil.weight / 3");
    anns.press("Return");
    bob.until("anvil.size", "2");
    anns.shows_ink(ERROR_INK, RIGHT, false);

    retype(&bobs, others_dials[7], "5");
    bobs.shows_ink(ERROR_INK, RIGHT, true);
    assert_eq!(ann.ask("anvil.size"), "2");

    // It is live: a vector has three numbers to drag, where there was one.
    let row = others_dials[7][1];
    ann.enter("anvil.size = [1, 2, 1]");
    bobs.until(|picture| {
        let count = picture.buttons(GREY).into_iter().filter(|at| at[1].abs_diff(row) < 5).count();
        (count == 3).then_some(()).ok_or(format!("`size` has {count} numbers"))
    });

    let swatch = anns.buttons([255, 0, 255], RIGHT, 1..=1)[0];
    anns.click(swatch);
    // The picker opens above its bar of hues.
    let [x, y] = anns.find(|[r, g, b]| r < 40 && g > 240 && b > 240, |_| true);
    anns.click([x, y - 120]);
    bob.until("starts-with(anvil.color, \"#\")", "true");
    anns.buttons(WELL, RIGHT, 1..);
}

#[test]
fn people_go_to_each_other_and_an_author_gathers_holds_and_resets() {
    let world = World::new();
    let [(ann, anns), (bob, bobs)] = pair(&world, FORGE);
    let apart = "distance(me.avatar.pos, peers()[1].avatar.pos)";
    ann.enter("me.avatar.pos = [20, 0, -10]; anvil.weight = 9");
    bob.until(&format!("{apart} > 15"), "true");
    bobs.press("Tab");
    let [go_to, follow] = bobs.buttons(GREY, RIGHT, 2..=2)[..] else { unreachable!() };
    bobs.click(go_to);
    bob.until(&format!("{apart} < 6"), "true");
    bobs.click(follow);
    bobs.xdotool("mousemove 600 100");
    bobs.buttons(BLUE, RIGHT, 1..=1);
    ann.enter("me.avatar.pos = [10, 0, 0]");
    bob.until(&format!("peers()[1].avatar.pos.x == 10 and {apart} < 6"), "true");
    bobs.click(follow);
    bobs.xdotool("mousemove 600 100");
    bobs.buttons(BLUE, RIGHT, ..=0);

    ann.enter("me.avatar.pos = [-15, 0, 0]");
    anns.click(PEOPLE);
    let [gather, hold, reset, ..] = anns.buttons(GREY, RIGHT, 5..=5)[..] else { unreachable!() };
    anns.click(gather);
    bob.until("me.avatar.pos.x < -8", "true");
    let start = bob.out.len();
    anns.click(hold);
    eventually(|| {
        bob.out.since(start).iter().any(|it| it.contains("hold")).then_some(()).ok_or("not held".into())
    });
    anns.click(reset);
    let confirm = anns.buttons(DANGER, RIGHT, 1..=1)[0];
    assert_eq!(ann.ask("anvil.weight"), "9");
    anns.click(confirm);
    bob.until("anvil.weight", "3");
}

#[test]
fn the_picker_saves_this_world_and_joins_one_found_on_the_lan() {
    let Lan { switch: _switch, hosts: [left, right] } = lan();
    let (here, there, secret, desktop) = (World::new(), World::new(), World::new(), Desktop::start());
    here.write("smithy.goal", SMITHY);
    let (host, hermit) = (left.peer(&there, "ann", "join --lan"), left.peer(&secret, "cy", "join"));
    let mut bob = desktop.run_peer(&mut right.inside(&here.windowed("bob", "run smithy.goal --lan")));
    let lists = |peer: &Peer, worlds: &[&World]| {
        let mut wanted: Vec<_> = worlds.iter().map(|world| format!("{}: 1 person", world.name)).collect();
        wanted.sort();
        eventually(|| {
            let listed = peer.output_of(":worlds");
            (listed == wanted).then_some(()).ok_or(format!("the worlds are {listed:?}"))
        });
    };
    // Without `--lan`, a world is known on its own machine alone, and knows only that.
    lists(&host, &[&here, &secret]);
    lists(&hermit, &[&there]);
    lists(&bob, &[&there]);

    bob.ask("tally <- add(5)");
    desktop.click(WORLDS);
    desktop.click(desktop.buttons(BLUE, RIGHT, 1..=1)[0]);
    host.until("len(peers()) == 2 and peers()[1].name", "bob");
    desktop.focus();
    assert_eq!(bob.ask("find(\"tally\")"), "nil");
    bob.quit();
    assert_eq!(right.peer(&here, "bob", "run smithy.goal").ask("tally.count"), "5");
}

#[test]
fn an_unmapped_window_does_not_stall_the_peer() {
    let world = World::new();
    let (ann, desktop) = (world.author("ann", FORGE), Desktop::start());
    ann.enter("me.avatar.visible = false");
    let mut bob = desktop.open(&world, "bob", "join");
    let [x, _] = desktop.find(is_magenta, |_| true);
    desktop.xdotool("search --name orbi windowunmap --sync");
    bob.enter("for n in 0..5000 { print(n) }");
    ann.enter("for n in 0..61 { anvil.pos.x = n / 20; wait(0) }");
    bob.until("anvil.pos.x", "3");
    desktop.xdotool("search --name orbi windowmap --sync");
    desktop.find(is_magenta, |[now, _]| now > x + 80);
    desktop.xdotool("search --name orbi windowunmap --sync");
    bob.quit();
}
