//! What the display draws, judged by its pixels. These tests need EGL, and no display server.

mod kernel;
mod light;
mod materials;

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use goal_low::{Datum, FrameId};
use orbi_display::{Error, Offscreen, Options, Picture, Quality, check_screenshot_path, run};
use orbi_proc::{Closure, Display};

type Post = Closure<dyn Display>;
type Slot = (&'static str, Datum);

fn show(id: u64, slots: impl IntoIterator<Item = Slot>) -> Post {
    let slots = slots.into_iter().map(|(name, value)| (name.into(), value)).collect();
    Box::new(move |display| display.show(FrameId(id), slots))
}

fn text(slot: &'static str, text: &str) -> Slot {
    (slot, Datum::Text(text.into()))
}

fn number(slot: &'static str, number: f64) -> Slot {
    (slot, Datum::Number(number))
}

fn size(x: f64, y: f64, z: f64) -> Slot {
    ("size", Datum::vector([x, y, z]))
}

fn pos(x: f64, y: f64, z: f64) -> Slot {
    ("pos", Datum::vector([x, y, z]))
}

/// A thing in the middle of the default view, four metres ahead.
fn ahead(shape: &str, color: &str) -> Vec<Slot> {
    vec![text("shape", shape), text("color", color), pos(0.0, 1.6, 5.0)]
}

fn draw(posts: Vec<Post>) -> Picture {
    draw_at(Quality::Fair, posts)
}

/// The 320x180 picture once `posts` are applied.
fn draw_at(quality: Quality, posts: Vec<Post>) -> Picture {
    let (mailbox, kernel) = kernel::start(posts, None);
    let mut offscreen = Offscreen::with_quality(mailbox, (320, 180), quality).unwrap();
    while !offscreen.is_finished() && !kernel.is_finished() {
        offscreen.frame().unwrap();
    }
    kernel.join().unwrap();
    offscreen.frame().unwrap();
    while offscreen.is_loading() {
        offscreen.frame().unwrap();
    }
    offscreen.picture()
}

/// The pixel at these fractions of the width and height.
fn at(picture: &Picture, x: f32, y: f32) -> [u8; 3] {
    let (x, y) = ((x * picture.width as f32) as u32, (y * picture.height as f32) as u32);
    picture.pixels[(y * picture.width + x) as usize]
}

fn is_red([r, g, b]: [u8; 3]) -> bool {
    r > 90 && g < r / 2 && b < r / 2
}

fn count(picture: &Picture, test: fn([u8; 3]) -> bool) -> usize {
    picture.pixels.iter().filter(|&&pixel| test(pixel)).count()
}

fn differences(a: &Picture, b: &Picture) -> usize {
    a.pixels.iter().zip(&b.pixels).filter(|(a, b)| (0..3).any(|i| a[i].abs_diff(b[i]) > 8)).count()
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("display-{}-{name}", std::process::id()))
}

fn screenshot(path: &Path, posts: Vec<Post>) -> Result<(), Error> {
    let (mailbox, kernel) = kernel::start(posts, None);
    let outcome = run(
        Options {
            title: String::new(),
            window: false,
            mute: true,
            screenshot: Some(path.into()),
            quality: None,
        },
        mailbox,
    );
    kernel.join().unwrap();
    outcome.map(drop)
}

#[test]
fn an_empty_world_is_grass_under_a_sky_with_no_seam() {
    let picture = draw(Vec::new());
    let ([r, g, b], sky) = (at(&picture, 0.5, 0.9), at(&picture, 0.5, 0.2));
    assert!(g > r && r > b, "grass is {:?}", [r, g, b]);
    assert!(sky[2] > 200 && sky[2] > sky[0], "the sky is {sky:?}");
    assert_eq!(count(&picture, |[_, green, _]| green < 90), 0);
}

#[test]
fn each_shape_has_its_own_outline() {
    let areas = ["box", "cylinder", "sphere", "cone"]
        .map(|shape| count(&draw(vec![show(1, ahead(shape, "red"))]), is_red));
    // A metre is 48 pixels there, and 55 at the box's front.
    for (area, expected) in areas.into_iter().zip([3040_usize, 2560, 1860, 1280]) {
        assert!(area.abs_diff(expected) < expected / 10, "{areas:?}");
    }
}

#[test]
fn a_mirrored_thing_is_not_inside_out() {
    let mirrored = ahead("box", "red").into_iter().chain([("scale", Datum::vector([1.0, 1.0, -1.0]))]);
    assert_eq!(differences(&draw(vec![show(1, mirrored)]), &draw(vec![show(1, ahead("box", "red"))])), 0);
}

#[test]
fn an_avatar_is_seen_with_its_name_by_all_but_its_user() {
    let avatar =
        |label| vec![text("shape", "avatar"), text("color", "red"), text("label", label), pos(0.0, 0.0, 5.0)];
    let (bare, named) = (draw(vec![show(1, avatar(""))]), draw(vec![show(1, avatar("Ada"))]));
    assert!(count(&bare, is_red) > 400);
    assert!(differences(&bare, &named) > 300);

    let looking_down = avatar("Ada").into_iter().chain([("rot", Datum::vector([-1.4, 0.0, 0.0]))]);
    let own = draw(vec![show(1, looking_down), Box::new(|display| display.inhabit(FrameId(1)))]);
    assert_eq!(count(&own, is_red), 0);
}

#[test]
fn far_from_the_origin_the_picture_is_the_same() {
    let from = |x: f64| {
        let origin = ("origin", Datum::vector([x, 0.0, -x]));
        let ball = show(1, ahead("sphere", "red").into_iter().chain([origin]));
        draw(vec![
            ball,
            show(2, [pos(x + 0.3, 0.0, 9.0 - x)]),
            Box::new(|display| display.inhabit(FrameId(2))),
        ])
    };
    // A billion metres out, where the grass repeats. Only the shadow's texels fall differently.
    assert!(differences(&from(0.0), &from(32768.0 * 32768.0)) < 150);
}

#[test]
fn wild_values_leave_the_rest_of_the_picture_alone() {
    let wild = [f64::NAN, f64::INFINITY, -1e300, 1e12, 1e-300, 0.0, -1.0];
    let slots = ["origin", "pos", "rot", "scale", "size", "color", "light", "label", "parent"];
    let mut posts = vec![show(0, ahead("box", "red"))];
    for (id, (number, slot)) in (1..).zip(wild.iter().flat_map(|&number| slots.map(|slot| (number, slot)))) {
        let value = if slot == "light" { Datum::Number(number) } else { Datum::vector([number; 3]) };
        let shape = text("shape", ["sphere", "avatar"][id as usize % 2]);
        posts.push(show(id, [shape, text("label", "\u{202e}語🐑\u{0301}"), (slot, value)]));
    }
    let picture = draw(posts);
    assert!(is_red(at(&picture, 0.5, 0.5)), "{:?}", at(&picture, 0.5, 0.5));
    assert_eq!(count(&picture, |pixel| pixel == [0; 3]), 0);
}

#[test]
fn frames_go_on_while_the_kernel_hangs() {
    let (release, stall) = mpsc::channel();
    let (mailbox, kernel) = kernel::start(vec![show(1, ahead("box", "red"))], Some(stall));
    let mut offscreen = Offscreen::new(mailbox, 320, 180).unwrap();
    while !is_red(at(&offscreen.picture(), 0.5, 0.5)) {
        offscreen.frame().unwrap();
    }
    for _ in 0..10 {
        offscreen.frame().unwrap();
    }
    assert!(!offscreen.is_finished());
    drop(release);
    kernel.join().unwrap();
}

#[test]
fn a_screenshot_shows_the_last_state_in_the_colours_of_a_frame() {
    let path = scratch("last.png");
    let posts = vec![show(1, [text("shape", "box"), pos(30.0, 0.0, 0.0)]), show(1, ahead("box", "#c06030"))];
    screenshot(&path, posts).unwrap();
    let mut reader = png::Decoder::new(BufReader::new(File::open(&path).unwrap())).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let png::OutputInfo { width, height, .. } = reader.next_frame(&mut bytes).unwrap();
    fs::remove_file(path).unwrap();
    assert_eq!((width, height), (1280, 720));

    let saved = Picture { width, height, pixels: bytes.as_chunks().0.to_vec() };
    let drawn = draw(vec![show(1, ahead("box", "#c06030"))]);
    let (saved, drawn) = (at(&saved, 0.5, 0.5), at(&drawn, 0.5, 0.5));
    assert!((0..3).all(|i| saved[i].abs_diff(drawn[i]) <= 1), "{saved:?} and {drawn:?}");
    assert!((0..3).all(|i| saved[i].abs_diff([0xc0, 0x60, 0x30][i]) < 45), "{saved:?}");
}

#[test]
fn a_misspelt_shape_reaches_the_kernel_as_one_notice() {
    let blob = || show(1, [text("name", "anvil"), text("shape", "blob")]);
    let (mailbox, kernel) = kernel::start((0..40).map(|_| blob()).collect(), None);
    run(
        Options { title: String::new(), window: false, mute: true, screenshot: None, quality: None },
        mailbox,
    )
    .unwrap();
    let notices = kernel.join().unwrap();
    assert!(matches!(&notices[..], [notice] if notice.starts_with("anvil.shape")), "{notices:?}");
}

#[test]
fn a_path_that_cannot_be_written_is_named() {
    let path = scratch("absent").join("view.png");
    for outcome in [check_screenshot_path(&path), screenshot(&path, Vec::new())] {
        assert!(outcome.unwrap_err().to_string().contains(path.to_str().unwrap()));
    }
    assert!(check_screenshot_path(Path::new(env!("CARGO_TARGET_TMPDIR"))).is_err(), "it is a folder");
}

#[test]
fn checking_a_path_changes_nothing() {
    let path = scratch("checked.png");
    check_screenshot_path(&path).unwrap();
    assert!(!path.exists());
    fs::write(&path, "old").unwrap();
    check_screenshot_path(&path).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    fs::remove_file(path).unwrap();
}
