//! What a peer plays, as recorded from a PulseAudio server of the test's own, which has no speakers.

use std::fs::{self, File};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use crate::support::{Peer, Process, World, eventually, finish};
use crate::window_desktop::Desktop;

/// A tenth of a second.
const STRETCH: usize = 4800;

/// Left and right, as parts of full scale.
type Levels = [f64; 2];

struct Studio<'w> {
    world: &'w World,
    _recorder: Process,
    _server: Peer,
}

impl<'w> Studio<'w> {
    /// Listens where the world's peers look for a server.
    fn start(world: &'w World) -> Self {
        let mut server = tool(world, "pulseaudio -n --exit-idle-time=-1 --realtime=no --high-priority=no");
        let door =
            format!("module-native-protocol-unix auth-anonymous=1 socket={}", world.path("pulse").display());
        let server = Peer::start(server.args(["-L", "module-null-sink rate=48000", "-L", &door]));
        eventually(|| UnixStream::connect(world.path("pulse")).map_err(|_| server.complaints()));
        // The microphone is what plays into another null sink.
        for line in [
            "load-module module-null-sink sink_name=mouth",
            "set-default-source mouth.monitor",
            "set-default-sink null",
        ] {
            finish(&mut tool(world, &format!("pactl {line}"))).succeeded();
        }
        let mut recorder = tool(world, "parec -d null.monitor --format=s16le --rate=48000 --latency-msec=20");
        let tape = File::create(world.path("tape")).unwrap();
        let recorder = Process::spawn(recorder.stdin(Stdio::null()).stdout(tape));
        let studio = Self { world, _recorder: recorder, _server: server };
        studio.hears(|_| true);
        studio
    }

    /// The peaks of each stretch so far, which a gap on a busy machine does not lower.
    fn tape(&self) -> Vec<Levels> {
        let bytes = fs::read(self.world.path("tape")).unwrap();
        let peaks = |stretch: &[u8]| {
            let samples = stretch.as_chunks().0.iter().map(|&it| i16::from_le_bytes(it).unsigned_abs());
            [0, 1].map(|side| f64::from(samples.clone().skip(side).step_by(2).max().unwrap()) / 32768.0)
        };
        bytes.chunks_exact(4 * STRETCH).map(peaks).collect()
    }

    /// Waits for a stretch from now on that passes a test.
    #[track_caller]
    fn hears(&self, is_wanted: impl Fn(Levels) -> bool) {
        self.hears_from(self.tape().len(), is_wanted);
    }

    #[track_caller]
    fn hears_from(&self, start: usize, is_wanted: impl Fn(Levels) -> bool) {
        eventually(|| {
            let tape = self.tape();
            let is_heard = tape[start..].iter().copied().any(&is_wanted);
            is_heard.then_some(()).ok_or(format!("the last levels are {:?}", tape.last()))
        });
    }

    fn has_player(&self) -> bool {
        !finish(&mut tool(self.world, "pactl list short sink-inputs")).succeeded().out.is_empty()
    }
}

/// It knows nothing of the user's own session.
fn tool(world: &World, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", world.path("")).env("PULSE_RUNTIME_PATH", world.path("run"));
    command.env("PULSE_SERVER", format!("unix:{}", world.path("pulse").display()));
    command
}

fn is_silent(levels: Levels) -> bool {
    levels == [0.0; 2]
}

fn is_left([left, right]: Levels) -> bool {
    left > 0.02 && left > 4.0 * right
}

fn is_right([left, right]: Levels) -> bool {
    is_left([right, left])
}

/// Visitors arrive at z = 9, facing -Z.
const YARD: &str = r#"
object engine : Sound { sound = "hum"; pos = [-10, 1.6, 9]; playing = false }
object bell : Thing {
  pos = [-15, 1.6, 9]
  slot rung = 0
  method ring() { self.rung += 1; play("chime", self) }
}
"#;

fn enter(desktop: &Desktop, world: &World, flags: &str) -> Peer {
    world.write("yard.goal", YARD);
    let peer = desktop.open(world, "ann", &format!("run yard.goal --at 0,0 {flags}"));
    peer.until("me.avatar.pos", "[0, 0, 9]");
    peer
}

#[test]
fn left_is_left_farther_is_quieter_and_turning_swaps_the_sides() {
    let (world, desktop) = (World::new(), Desktop::start());
    let studio = Studio::start(&world);
    let mut ann = enter(&desktop, &world, "");
    assert!(!studio.has_player());
    // The hum's peak is 0.6, and the nearer ear gets nearly all of what is left of it.
    let is_left_at = |gain: f64| move |it: Levels| is_left(it) && (it[0] / (0.6 * gain) - 1.0).abs() < 0.05;
    ann.enter("engine.playing = true");
    studio.hears(is_left_at(9.0 / 16.0));
    ann.enter("engine.pos = [-30, 1.6, 9]");
    studio.hears(is_left_at(1.0 / 16.0));
    ann.enter("me.avatar.rot = [0, pi, 0]");
    studio.hears(is_right);
    ann.enter("destroy(engine)");
    studio.hears(is_silent);
    eventually(|| if studio.has_player() { Err("it holds the device".into()) } else { Ok(()) });

    let start = studio.tape().len();
    ann.enter(r#"play("boo", bell); destroy(bell)"#);
    studio.hears_from(start, is_right);
    ann.enter(r#"play("chmie", me.avatar)"#);
    ann.says(r#""chmie" is not a sound"#);
    ann.quit();
}

#[test]
fn a_newcomer_hears_what_goes_on_but_not_what_is_past() {
    let (world, desktop) = (World::new(), Desktop::start());
    let studio = Studio::start(&world);
    let ann = world.author("ann", YARD);
    ann.enter("engine.pos = [15, 1.6, 9]; engine.volume = 0.3; engine.playing = true; . bell <- ring()");
    ann.until("bell.rung", "1");
    let bob = desktop.open(&world, "bob", "join");
    bob.until("land_of_ann.bell.rung", "1");
    studio.hears(is_right);
    ann.enter("engine.playing = false");
    studio.hears(is_silent);
    assert!(studio.tape().iter().all(|[left, right]| left <= right));
    let start = studio.tape().len();
    ann.enter(". bell <- ring()");
    studio.hears_from(start, is_left);
}

#[test]
fn a_visitor_hears_the_authors_files() {
    let (world, desktop) = (World::new(), Desktop::start());
    let studio = Studio::start(&world);
    world.write("tone.ogg", include_bytes!("../../content/tests/files/sounds/tone.ogg"));
    world.write("tone.mp3", include_bytes!("../../content/tests/files/sounds/tone.mp3"));
    let radio = r#"object radio : Sound { sound = "tone.ogg"; pos = [15, 1.6, 9] }"#;
    let ann = world.author("ann", &format!("{radio}{}", YARD.replace("chime", "tone.mp3")));
    let _bob = desktop.open(&world, "bob", "join");
    studio.hears(is_right);
    ann.enter("radio.playing = false");
    studio.hears(is_silent);
    let start = studio.tape().len();
    // On a busy machine the file may come too late for the first ring.
    ann.enter("task { while true { . bell <- ring(); wait(1) } }");
    studio.hears_from(start, is_left);
}

#[test]
fn with_no_device_it_says_nothing_and_finds_one_later() {
    let (world, desktop) = (World::new(), Desktop::start());
    let ann = enter(&desktop, &world, "");
    ann.says("nobody else is in the world");
    let said = ann.err.len();
    ann.enter("engine.playing = true; wait(0.2)");
    ann.until("engine.playing", "true");
    for _ in 0..2 {
        Studio::start(&world).hears(is_left);
        fs::remove_file(world.path("pulse")).unwrap();
    }
    assert_eq!(ann.err.since(said), [""; 0]);
}

#[test]
fn a_muted_peer_leaves_the_device_alone() {
    let (world, desktop) = (World::new(), Desktop::start());
    let studio = Studio::start(&world);
    let ann = enter(&desktop, &world, "--mute");
    ann.enter(
        r#"engine.playing = true; engine.shape = "box"; engine.color = "magenta"; engine.pos = [0, 1, 5]"#,
    );
    desktop.find(crate::window_desktop::is_magenta, |_| true);
    studio.hears(is_silent);
    assert!(!studio.has_player() && studio.tape().into_iter().all(is_silent));
}

#[test]
fn speech_goes_from_a_microphone_to_the_side_where_its_speaker_stands_and_into_a_recording() {
    let (world, desktop) = (World::new(), Desktop::start());
    let studio = Studio::start(&world);
    finish(&mut tool(&world, "pactl load-module module-sine sink=mouth")).succeeded();
    let mut ann = enter(&desktop, &world, "--record talk.db");
    let mut bob = desktop.open(&world, "bob", "join");
    bob.until_it_holds("bell");
    bob.enter("me.avatar.pos = [-10, 0, 9]");
    ann.until("place-of(peers()[1])", "[-10, 0, 9]");
    bob.enter("talk(true)");
    studio.hears(is_left);
    bob.enter("me.avatar.pos = [10, 0, 9]");
    studio.hears(is_right);
    ann.enter("mute(\"bob\")");
    studio.hears(is_silent);
    bob.quit();
    ann.quit();

    let _cat = desktop.open(&world, "cat", "replay talk.db");
    studio.hears(is_left);
    studio.hears(is_right);
}

#[test]
fn the_microphone_is_open_only_while_the_key_is_held() {
    let (world, desktop) = (World::new(), Desktop::start());
    let (_studio, ann) = (Studio::start(&world), enter(&desktop, &world, ""));
    let becomes = |wanted: bool| {
        eventually(|| {
            let streams = finish(&mut tool(&world, "pactl list short source-outputs")).succeeded().out;
            (streams.contains("1ch") == wanted).then_some(()).ok_or(streams)
        })
    };
    ann.enter("object spy { method listen() { talk(true) } }; . spy <- listen()");
    ann.says("only a typed line may open a microphone");
    desktop.focus();
    for (action, is_open) in [("keydown t", true), ("keyup t", false)] {
        desktop.xdotool(action);
        becomes(is_open);
    }
}
