//! The overlay without a window: what it draws is read from egui's shapes.

use egui::{Pos2, RawInput, Shape, Vec2, ViewportId};

use super::*;
use crate::testing::{Slot, ms, pos, slots, text};

const ME: FrameId = FrameId(1);

struct Screen {
    ctx: Context,
    overlay: Overlay,
    size: Vec2,
    /// How long egui will do without another pass.
    rest: Duration,
}

impl Screen {
    fn new(width: f32, height: f32) -> Self {
        let (ctx, mut overlay) = (Context::default(), Overlay::default());
        overlay.open(&ctx);
        overlay.cue("me", &[Datum::Frame(ME), Datum::Bool(true)]);
        Self { ctx, overlay, size: vec2(width, height), rest: Duration::ZERO }
    }

    fn panel(&mut self, frame: u64, more: impl IntoIterator<Item = Slot>) {
        let usual = [("buttons", Datum::List(Vec::new())), ("range", Datum::Number(40.0))];
        self.overlay.show(FrameId(frame), slots(usual.into_iter().chain(more)));
    }

    /// Each text that shows, and the part of it that does.
    fn texts(&mut self) -> Vec<(String, Rect)> {
        let input =
            RawInput { screen_rect: Some(Rect::from_min_size(Pos2::ZERO, self.size)), ..Default::default() };
        let passes = (0..5).map(|_| self.ctx.run(input.clone(), |ctx| self.overlay.pass(ctx)));
        let output = passes.last().unwrap();
        self.rest = output.viewport_output[&ViewportId::ROOT].repaint_delay;
        let texts = output.shapes.into_iter().filter_map(|clipped| match clipped.shape {
            Shape::Text(text) => {
                Some((text.galley.text().into(), text.visual_bounding_rect().intersect(clipped.clip_rect)))
            }
            _ => None,
        });
        texts.filter(|(_, rect)| rect.is_positive()).collect()
    }

    fn shows(&mut self, words: &str) -> bool {
        self.texts().iter().any(|(text, _)| text.contains(words))
    }

    fn press(&mut self, shortcut: Shortcut) {
        assert!(self.overlay.shortcut(shortcut, &self.ctx));
    }
}

#[test]
fn a_panel_shows_to_those_near_for_whom_it_is_meant() {
    let mut screen = Screen::new(1280.0, 720.0);
    let others = Datum::Frame(FrameId(2));
    screen.panel(10, [("title", text("for all"))]);
    screen
        .panel(11, [("title", text("for us")), ("to", Datum::List(vec![others.clone(), Datum::Frame(ME)]))]);
    screen.panel(12, [("title", text("for another")), ("to", others)]);
    screen.panel(13, [("title", text("next door")), ("origin", Datum::vector([64.0, 0.0, 0.0]))]);
    screen.panel(14, [("title", text("shouted")), pos(900.0, 0.0, 0.0), ("range", Datum::Number(1e9))]);
    screen.panel(15, [("title", text("taken down")), ("visible", Datum::Bool(false))]);
    let titles = ["for all", "for us", "for another", "next door", "shouted", "taken down"];
    assert_eq!(titles.map(|title| screen.shows(title)), [true, true, false, false, false, false]);
    screen.overlay.hide(FrameId(10));
    assert!(screen.overlay.is_stale() && !screen.shows("for all"));
}

#[test]
fn a_stranger_covers_neither_the_toolbar_nor_for_good_the_view() {
    let flood = "W\u{202e}\x07 \n".repeat(5000);
    let many = || Datum::List(vec![text(&flood); 100]);
    for [width, height] in [[1280.0, 720.0], [700.0, 500.0], [450.0, 340.0]] {
        let mut screen = Screen::new(width, height);
        for frame in 10..16 {
            let side = text(if frame % 2 == 0 { "top" } else { "left" });
            screen.panel(
                frame,
                [("title", text(&flood)), ("text", many()), ("buttons", many()), ("side", side)],
            );
            screen.overlay.cue("note", &[text("evil"), text(&format!("W{frame}{flood}"))]);
        }
        let choices = Datum::List(vec![text(&flood); 16]);
        screen
            .overlay
            .cue("prompts", &[Datum::List(vec![Datum::Number(1.0), text(&flood), text(&flood), choices])]);

        let texts = screen.texts();
        assert!(texts.iter().all(|(text, _)| !text.contains(['\u{202e}', '\x07']) && text.len() < 20_000));
        let (_, hand) = texts.iter().find(|(text, _)| text == "✋").unwrap();
        assert_eq!(screen.ctx.layer_id_at(hand.center()).unwrap().id, egui::Id::new("toolbar"));
        if height > 400.0 {
            let lowest = texts.iter().filter(|(text, _)| text.starts_with('W') && text.len() > 20);
            assert!(lowest.map(|(_, rect)| rect.bottom()).fold(0.0, f32::max) < hand.top(), "at {width}");
        }
        screen.press(Shortcut::Back);
        screen.press(Shortcut::Panels);
        assert!(!screen.shows("u{202e}"));
    }
}

#[test]
fn what_fades_leaves_the_window_at_rest() {
    let mut screen = Screen::new(1280.0, 720.0);
    screen.overlay.cue("chat", &[text("ann"), text("hello")]);
    screen.overlay.cue("error", &[text("\x1b[31merror\x1b[0m: it broke\n --> a.goal:1"), Datum::Bool(false)]);
    screen.overlay.cue("print", &[text("chatter"), Datum::Bool(false)]);
    assert_eq!(["hello", "it broke", "chatter"].map(|it| screen.shows(it)), [true, true, false]);
    assert!((ms(1000)..ms(20_000)).contains(&screen.rest), "{:?}", screen.rest);

    screen.overlay.now = ms(20_000);
    assert!(!screen.shows("hello") && !screen.shows("it broke"));
    screen.press(Shortcut::Console);
    assert!(screen.shows("error: it broke") && screen.shows("chatter"));
    screen.press(Shortcut::Console);
    screen.texts();
    screen.press(Shortcut::Chat);
    assert!(screen.shows("hello"));
    assert!(screen.rest == Duration::MAX && !screen.overlay.is_stale());
}

#[test]
fn a_file_on_its_way_is_named_until_it_has_come() {
    let mut screen = Screen::new(1280.0, 720.0);
    screen.texts();
    screen.overlay.asset("key", Asset::Coming { name: "chair.glb".into(), have: 1, of: 4 });
    assert!(screen.overlay.is_stale() && screen.shows("Loading chair.glb"));
    screen.overlay.asset("key", Asset::Failed);
    assert!(screen.overlay.is_stale() && !screen.shows("Loading"));
}
