//! The window and `--screenshot`. The anvil is the only magenta thing, so the tests find it by its colour.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;

use crate::support::{Peer, World, eventually, finish};

const FORGE: &str = "object anvil : Solid { movable = true; color = \"magenta\"; pos = [0, 0.5, 0] }";

struct Picture {
    width: usize,
    pixels: Vec<[u8; 3]>,
}

impl Picture {
    fn from_png(file: &Path) -> Self {
        let mut reader = png::Decoder::new(BufReader::new(File::open(file).unwrap())).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut bytes).unwrap();
        let pixels = bytes.chunks(frame.color_type.samples()).map(|rgb| [rgb[0], rgb[1], rgb[2]]).collect();
        Self { width: frame.width as usize, pixels }
    }

    /// Reads X's dump format: a header of big-endian words, a colour table, then the pixels.
    fn from_xwd(file: &Path) -> Self {
        let bytes = fs::read(file).unwrap();
        let word = |n: usize| u32::from_be_bytes(bytes[n * 4..][..4].try_into().unwrap()) as usize;
        let (header, width, colours) = (word(0), word(4), word(19));
        let pixels = bytes[header + colours * 12..].chunks(4).map(|bgr| [bgr[2], bgr[1], bgr[0]]).collect();
        Self { width, pixels }
    }

    fn anvil(&self) -> Result<[usize; 2], String> {
        let is_magenta = |[r, g, b]: [u8; 3]| r.min(b) > 60 && g < r.min(b) / 2;
        let found: Vec<_> = (0..self.pixels.len()).filter(|&at| is_magenta(self.pixels[at])).collect();
        if !(100..self.pixels.len() / 2).contains(&found.len()) {
            return Err(format!("{} of {} pixels are the anvil's", found.len(), self.pixels.len()));
        }
        let sum = found.iter().fold([0, 0], |[x, y], at| [x + at % self.width, y + at / self.width]);
        Ok(sum.map(|sum| sum / found.len()))
    }
}

/// An X server of the test's own.
struct Desktop {
    server: Peer,
    display: String,
    screen: PathBuf,
}

impl Desktop {
    fn start(world: &World) -> Self {
        let mut xvfb = Command::new("Xvfb");
        xvfb.args("-displayfd 1 -nolisten tcp -noreset -screen 0 1400x900x24 -fbdir".split(' '));
        let server = Peer::start(xvfb.arg(world.path("")));
        let number = eventually(|| server.out.since(0).pop().ok_or_else(|| server.complaints()));
        Self { server, display: format!(":{number}"), screen: world.path("Xvfb_screen0") }
    }

    fn open(&self, world: &World, arguments: &str) -> Peer {
        Peer::start(world.windowed("bob", arguments).env("DISPLAY", &self.display))
    }

    /// Waits until the anvil is drawn at a wanted place, and has come to rest there.
    #[track_caller]
    fn anvil(&self, wanted: impl Fn([usize; 2]) -> bool) -> [usize; 2] {
        let mut before = None;
        eventually(|| {
            let place = Picture::from_xwd(&self.screen).anvil()?;
            let rests = before.replace(place) == Some(place);
            (rests && wanted(place)).then_some(place).ok_or(format!("the anvil is drawn at {place:?}"))
        })
    }

    #[track_caller]
    fn xdotool(&self, script: &str) {
        finish(Command::new("xdotool").args(script.split(' ')).env("DISPLAY", &self.display)).succeeded();
    }
}

impl Drop for Desktop {
    /// Asked politely, the server removes its socket.
    fn drop(&mut self) {
        self.server.process.signal(Signal::TERM);
        let _ = self.server.process.0.wait();
    }
}

#[test]
fn a_mouse_drag_moves_the_anvil_on_the_other_peer() {
    let world = World::new();
    let desktop = Desktop::start(&world);
    let author = world.author("ann", FORGE);
    // The author's own avatar must not stand in front of the anvil.
    author.enter("me.avatar.visible = false");
    let mut visitor = desktop.open(&world, "join --screenshot seen.png");
    visitor.until_it_holds("anvil");

    let [x, y] = desktop.anvil(|_| true);
    desktop.xdotool("search --sync --onlyvisible --name orbi windowfocus --sync");
    desktop.xdotool(&format!("mousemove {x} {y} mousedown 1"));
    for step in 1..=5 {
        desktop.xdotool(&format!("mousemove --sync {} {y}", x + step * 40));
    }
    desktop.xdotool("mouseup 1");

    desktop.anvil(|[now, _]| now.abs_diff(x + 200) < 40);
    author.until("length(anvil.pos - [0, 0.5, 0]) > 0.5", "true");
    eventually(|| match [author.ask("anvil.pos"), visitor.ask("anvil.pos")] {
        [there, here] if there == here => Ok(()),
        places => Err(format!("the peers have the anvil at {places:?}")),
    });

    visitor.quit();
    let [saved, _] = Picture::from_png(&world.path("seen.png")).anvil().unwrap();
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
    picture.anvil().unwrap();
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
