//! An X server of a test's own, with real keys and a real mouse. Each windowed peer gets one, which its window
//! fills, so that the screen's pixels are the window's.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::BufReader;
use std::ops::RangeBounds;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::support::{Peer, World, eventually, finish};

pub(crate) type Point = [usize; 2];

pub(crate) type Part = fn(Point) -> bool;

pub(crate) struct Picture {
    pub(crate) width: usize,
    pub(crate) pixels: Vec<[u8; 3]>,
}

impl Picture {
    pub(crate) fn from_png(file: &Path) -> Self {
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

    /// Where the wanted colours are, row by row.
    pub(crate) fn places(&self, is_wanted: impl Fn([u8; 3]) -> bool) -> Vec<Point> {
        let found = self.pixels.iter().enumerate().filter(|(_, pixel)| is_wanted(**pixel));
        found.map(|(at, _)| [at % self.width, at / self.width]).collect()
    }

    /// The middle of the wanted colours, if they make a patch that is neither a speck nor half the picture.
    pub(crate) fn find(&self, is_wanted: impl Fn([u8; 3]) -> bool) -> Result<Point, String> {
        let found = self.places(is_wanted);
        if !(100..self.pixels.len() / 2).contains(&found.len()) {
            return Err(format!("{} of {} pixels have the colour", found.len(), self.pixels.len()));
        }
        Ok(found.iter().fold([0, 0], |[x, y], at| [x + at[0], y + at[1]]).map(|sum| sum / found.len()))
    }

    /// The middles of the patches of just this colour that are as large as a button, in reading order.
    pub(crate) fn buttons(&self, colour: [u8; 3]) -> Vec<Point> {
        let mut left: BTreeSet<_> =
            self.places(|pixel| pixel == colour).into_iter().map(|[x, y]| [y, x]).collect();
        let mut buttons = Vec::new();
        while let Some(first) = left.pop_first() {
            let (mut edge, mut low, mut high) = (vec![first], first, first);
            while let Some([y, x]) = edge.pop() {
                (low[1], high) = (low[1].min(x), [high[0].max(y), high[1].max(x)]);
                let beside = [[y + 1, x], [y.wrapping_sub(1), x], [y, x + 1], [y, x.wrapping_sub(1)]];
                edge.extend(beside.into_iter().filter(|at| left.remove(at)));
            }
            if high[0] - low[0] > 14 && high[1] - low[1] > 14 {
                buttons.push([(low[1] + high[1]) / 2, (low[0] + high[0]) / 2]);
            }
        }
        buttons
    }

    fn save(&self, file: &Path) {
        let height = self.pixels.len() / self.width;
        let mut encoder = png::Encoder::new(File::create(file).unwrap(), self.width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header().unwrap().write_image_data(self.pixels.as_flattened()).unwrap();
    }
}

/// In any light.
pub(crate) fn is_magenta([r, g, b]: [u8; 3]) -> bool {
    r.min(b) > 60 && g < r.min(b) / 2
}

pub(crate) struct Desktop {
    server: Peer,
    pub(crate) display: String,
    folder: TempDir,
}

impl Desktop {
    pub(crate) fn start() -> Self {
        let (mut xvfb, folder) = (Command::new("Xvfb"), TempDir::with_prefix("orbi-screen-").unwrap());
        xvfb.args("-displayfd 1 -nolisten tcp -noreset -screen 0 1280x720x24 -fbdir".split(' '));
        let server = Peer::start(xvfb.arg(folder.path()));
        let number = eventually(|| server.out.since(0).pop().ok_or_else(|| server.complaints()));
        Self { server, display: format!(":{number}"), folder }
    }

    /// Starts a peer, and waits until its window is drawn and has the keyboard.
    #[track_caller]
    pub(crate) fn open(&self, world: &World, name: &str, arguments: &str) -> Peer {
        self.run_peer(&mut world.windowed(name, arguments))
    }

    #[track_caller]
    pub(crate) fn run_peer(&self, command: &mut Command) -> Peer {
        let peer = Peer::start(command.env("DISPLAY", &self.display).env("WINIT_X11_SCALE_FACTOR", "1"));
        self.focus();
        peer
    }

    #[track_caller]
    pub(crate) fn focus(&self) {
        self.xdotool("search --sync --onlyvisible --name orbi windowfocus --sync");
        self.until(|picture| (picture.pixels[0] != [0; 3]).then_some(()).ok_or("nothing is drawn".into()));
    }

    pub(crate) fn picture(&self) -> Picture {
        Picture::from_xwd(&self.folder.path().join("Xvfb_screen0"))
    }

    /// Waits until the screen passes a test.
    #[track_caller]
    pub(crate) fn until<T>(&self, mut test: impl FnMut(&Picture) -> Result<T, String>) -> T {
        eventually(|| test(&self.picture()))
    }

    /// Waits until a patch of some colours is drawn at a wanted place, and has come to rest there.
    #[track_caller]
    pub(crate) fn find(&self, colours: impl Fn([u8; 3]) -> bool, is_wanted: impl Fn(Point) -> bool) -> Point {
        let mut before = None;
        self.until(|picture| {
            let place = picture.find(&colours)?;
            let rests = before.replace(place) == Some(place);
            (rests && is_wanted(place)).then_some(place).ok_or(format!("it is drawn at {place:?}"))
        })
    }

    /// Waits until so many buttons of a colour lie in a part of the screen, and have come to rest.
    #[track_caller]
    pub(crate) fn buttons(&self, colour: [u8; 3], part: Part, count: impl RangeBounds<usize>) -> Vec<Point> {
        let mut before = None;
        self.until(|picture| {
            let found: Vec<_> = picture.buttons(colour).into_iter().filter(|&at| part(at)).collect();
            let rests = before.replace(found.clone()).is_some_and(|before| before == found);
            (rests && count.contains(&found.len()))
                .then(|| found.clone())
                .ok_or(format!("the buttons are {found:?}"))
        })
    }

    /// Waits until text of a colour is, or is not, in a part of the screen.
    #[track_caller]
    pub(crate) fn shows_ink(&self, ink: [u8; 3], part: Part, is_wanted: bool) {
        let is_ink = |pixel: [u8; 3]| (0..3).all(|at| pixel[at].abs_diff(ink[at]) < 12);
        self.until(|picture| {
            let count = picture.places(is_ink).into_iter().filter(|&at| part(at)).count();
            ((count > 5) == is_wanted).then_some(()).ok_or(format!("{count} pixels are {ink:?}"))
        });
    }

    /// Keys as X names them, with spaces between: "Return ctrl+z".
    #[track_caller]
    pub(crate) fn press(&self, keys: &str) {
        self.xdotool(&format!("key {keys}"));
    }

    #[track_caller]
    pub(crate) fn write(&self, text: &str) {
        self.run(["type", "--", text]);
    }

    #[track_caller]
    pub(crate) fn click(&self, [x, y]: Point) {
        self.xdotool(&format!("mousemove {x} {y} click 1"));
    }

    #[track_caller]
    pub(crate) fn drag(&self, from: Point, to: Point) {
        self.xdotool(&format!("mousemove {} {} mousedown 1", from[0], from[1]));
        for step in 1..=5 {
            let [x, y] = [0, 1].map(|axis| (from[axis] * (5 - step) + to[axis] * step) / 5);
            self.xdotool(&format!("mousemove {x} {y}"));
        }
        self.xdotool("mouseup 1");
    }

    #[track_caller]
    pub(crate) fn xdotool(&self, script: &str) {
        self.run(script.split(' '));
    }

    #[track_caller]
    fn run<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) {
        let mut xdotool = Command::new("xdotool");
        finish(xdotool.args(arguments).env("DISPLAY", &self.display).env("LC_ALL", "C.UTF-8")).succeeded();
    }
}

impl Drop for Desktop {
    /// A test that fails leaves its last screen behind. Asked politely, the server removes its socket.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let file =
                PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("screen{}.png", &self.display[1..]));
            self.picture().save(&file);
            eprintln!("the screen is kept as {}", file.display());
        }
        self.server.process.signal(Signal::TERM);
        let _ = self.server.process.0.wait();
    }
}
