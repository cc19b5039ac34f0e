//! Scripts' panels and prompts, at a window and at a terminal.

use crate::support::World;
use crate::window::{ABOVE_TOOLBAR, BLUE};
use crate::window_desktop::Desktop;

const LIME: [u8; 3] = [0, 255, 0];

const SCHOOL: &str = r#"
object vote : Panel {
  title = "Lunch"; buttons = ["Soup", "Pie"]; color = "lime"
  on press(dish) { print(sender.name, "wants", dish) }
}
object crib : Panel { buttons = ["Reveal"]; color = "lime"; to = [] }
fn quiz(choices) { task { print("got", ask(peers()[1], "Well?", choices)) } }
"#;

#[test]
fn a_late_joiner_presses_the_standing_panels_that_are_meant_for_it() {
    let world = World::new();
    let (ann, desktop) = (world.author("ann", SCHOOL), Desktop::start());
    ann.ask("destroy(spawn Panel(buttons = [\"Past\"], color = \"lime\"))");
    let bob = desktop.open(&world, "bob", "join");
    desktop.click(desktop.buttons(LIME, ABOVE_TOOLBAR, 2..=2)[1]);
    ann.prints(0, "bob wants Pie");
    ann.enter("crib.to = peers()[1]");
    desktop.buttons(LIME, ABOVE_TOOLBAR, 3..=3);
    desktop.press("F2");
    desktop.buttons(LIME, ABOVE_TOOLBAR, ..=0);
    desktop.press("F2");
    desktop.buttons(LIME, ABOVE_TOOLBAR, 3..=3);
    bob.enter("me.avatar.pos = [64, 0, 0]");
    desktop.buttons(LIME, ABOVE_TOOLBAR, ..=0);
}

#[test]
fn a_prompt_takes_a_choice_or_text_and_can_be_sent_away() {
    let world = World::new();
    let (ann, desktop) = (world.author("ann", SCHOOL), Desktop::start());
    let bob = desktop.open(&world, "bob", "join");
    bob.until_it_holds("vote");
    let ask = |choices: &str, count| {
        desktop.buttons(BLUE, ABOVE_TOOLBAR, ..=0);
        ann.enter(&format!("quiz({choices})"));
        desktop.buttons(BLUE, ABOVE_TOOLBAR, count..=count)
    };
    desktop.click(ask("[10, 20, 30]", 3)[2]);
    desktop.xdotool("mousemove 1000 100");
    ann.prints(0, "got 30");

    ask("nil", 1);
    desktop.press("Return");
    desktop.write("was a dog");
    desktop.press("Return");
    ann.prints(0, "got was a dog");

    ask("[1]", 1);
    desktop.press("Escape");
    ann.prints(0, "got nil");

    // "Ignore" lies beside the cross, and holds for what comes later.
    let (start, [_, y]) = (ann.out.len(), ask("[1]", 1)[0]);
    desktop.click([830, y - 85]);
    ann.prints(start, "got nil");
    assert_eq!(ann.ask("ask(peers()[1], \"Again?\", [1])"), "nil");
}

#[test]
fn a_terminal_answers_too_and_one_who_is_far_or_leaves_gives_nil() {
    let world = World::new();
    let source = format!("{SCHOOL}\nobject cheat : Thing {{ method reply() {{ answer(\"b\") }} }}");
    let (ann, mut bob) = (world.author("ann", &source), world.visitor("bob", "vote"));
    ann.enter("quiz([\"a\", \"b\"])");
    bob.prints(0, "land_of_ann asks: Well? (a / b)");
    ann.enter("tell(peers()[1], cheat, \"reply\")");
    bob.says("may `answer` for them");
    assert!(bob.output_of(":panels").contains(&"  . vote <- press(\"Soup\")".into()));
    bob.enter(":answer A");
    ann.prints(0, "got a");

    bob.ask("me.avatar <- walk([64, 0, 0], [0, 0, 0])");
    assert_eq!(ann.ask("ask(peers()[1], \"Far?\", nil)"), "nil");
    bob.ask("me.avatar <- walk([0, 0, 9], [0, 0, 0])");
    ann.enter("quiz([\"c\"])");
    bob.prints(0, "land_of_ann asks: Well? (c)");
    bob.quit();
    ann.prints(0, "got nil");
}
