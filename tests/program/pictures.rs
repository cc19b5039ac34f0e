//! The window and `--screenshot`. The anvil is the only magenta thing, so the tests find it by its colour.

use rustix::process::Signal;

use crate::support::{Peer, World, eventually, finish};
use crate::window_desktop::{Desktop, Picture, is_magenta};

const FORGE: &str = "object anvil : Solid { movable = true; color = \"magenta\"; pos = [0, 0.5, 0] }";

#[test]
fn a_mouse_drag_moves_the_anvil_on_the_other_peer() {
    let world = World::new();
    let desktop = Desktop::start();
    let author = world.author("ann", FORGE);
    // The author's own avatar must not stand in front of the anvil.
    author.enter("me.avatar.visible = false");
    let mut visitor = desktop.open(&world, "bob", "join --screenshot seen.png");
    visitor.until_it_holds("anvil");

    let [x, y] = desktop.find(is_magenta, |_| true);
    desktop.drag([x, y], [x + 200, y]);
    desktop.find(is_magenta, |[now, _]| now.abs_diff(x + 200) < 40);
    author.until("length(anvil.pos - [0, 0.5, 0]) > 0.5", "true");
    eventually(|| match [author.ask("anvil.pos"), visitor.ask("anvil.pos")] {
        [there, here] if there == here => Ok(()),
        places => Err(format!("the peers have the anvil at {places:?}")),
    });

    visitor.quit();
    let [saved, _] = Picture::from_png(&world.path("seen.png")).find(is_magenta).unwrap();
    assert!(saved.abs_diff(x + 200) < 100, "the screenshot has the anvil at {saved}, from {x}");
}

#[test]
fn a_screenshot_needs_no_window_and_is_written_on_a_signal() {
    let world = World::new();
    world.write("forge.goal", FORGE);
    let mut peer = Peer::start(&mut world.headless("ann", "run forge.goal --screenshot seen.png"));
    peer.until_it_holds("anvil");
    peer.process.signal(Signal::TERM);
    assert_eq!(peer.process.wait(), Some(0), "{}", peer.complaints());
    let picture = Picture::from_png(&world.path("seen.png"));
    picture.find(is_magenta).unwrap();
    let ([sky_red, _, sky_blue], [_, green, blue]) = (picture.pixels[0], *picture.pixels.last().unwrap());
    assert!(sky_blue > sky_red && green > blue, "the sky is not above the grass");
}

#[test]
fn a_screenshot_that_cannot_be_written_is_refused_at_the_start() {
    let world = World::new();
    finish(&mut world.headless("ann", "join --screenshot lost/seen.png")).refused(1, &["lost/seen.png"]);
}

#[test]
fn with_no_display_a_peer_says_so_and_goes_on() {
    let world = World::new();
    let author = world.author("ann", FORGE);
    let mut visitor = Peer::start(&mut world.windowed("bob", "join"));
    visitor.says("headless");
    visitor.until_it_holds("anvil");
    visitor.enter(". anvil <- set-position([1, 1, 1])");
    author.until("anvil.pos", "[1, 1, 1]");
    visitor.quit();
}
