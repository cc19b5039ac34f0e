//! All that is drawn over the world, with egui. Like the navigator it knows of no window, OpenGL or clock:
//! the kernel's cues and egui's input go in, and shapes and calls on the navigator come out.

mod chat;
mod console;
mod help;
mod inspector;
mod panels;
mod people;
mod prompts;
#[cfg(test)]
mod tests;
mod text;
mod theme;
mod toasts;
mod toolbar;
mod worlds;

use std::sync::Arc;
use std::time::Duration;

use egui::{Align2, Context, Rect, vec2};
use goal_low::{Datum, FrameId};
use orbi_proc::{Asset, Display, Input, MAILBOX_SIZE, Mailbox, Request};
use theme::{GAP, SIDE};

use crate::navigator::{Navigator, Tool};

/// The keys that the overlay keeps from the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortcut {
    Chat,
    People,
    Console,
    Help,
    Panels,
    Worlds,
    Tool(Tool),
    /// Puts away whatever is foremost.
    Back,
}

/// What is open at the right, above the inspector.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Drawer {
    People,
    Worlds,
}

/// The navigator, and what is drawn over it. As a [`Display`] it takes what is its own and passes all on.
#[derive(Default)]
pub(crate) struct Overlay {
    pub(crate) navigator: Navigator,
    pub(crate) now: Duration,
    chat: chat::Chat,
    console: console::Console,
    help: help::Help,
    inspector: inspector::Inspector,
    panels: panels::Panels,
    people: people::People,
    prompts: prompts::Prompts,
    toasts: toasts::Toasts,
    worlds: worlds::Worlds,
    drawer: Option<Drawer>,
    fonts: theme::Fonts,
    /// The kernel has said something that shows.
    has_news: bool,
    /// What the last pass showed of the navigator's.
    shown: Shown,
}

#[derive(Default, PartialEq)]
struct Shown {
    tool: Tool,
    selection: Option<FrameId>,
    panels: Vec<FrameId>,
    loading: Option<toasts::Loading>,
}

impl Overlay {
    pub(crate) fn open(&mut self, ctx: &Context) {
        theme::install(ctx);
        request(&mut self.navigator, Request::Open);
    }

    /// As [`Navigator::exchange`], with the kernel's posts passing through the overlay.
    pub(crate) fn exchange(&mut self, mailbox: &Mailbox<dyn Display>, now: Duration) {
        self.now = now;
        self.navigator.advance(now);
        for _ in (0..MAILBOX_SIZE).take_while(|_| mailbox.try_serve(self)) {}
        self.navigator.hand_over(mailbox);
    }

    /// The world that the user has chosen to leave this one for.
    pub(crate) fn next_world(&self) -> Option<String> {
        self.worlds.chosen.clone()
    }

    pub(crate) fn user_has_walked(&mut self) {
        self.has_news |= self.help.retire_hint();
    }

    /// Whether a pass would show something new, apart from what egui knows of.
    pub(crate) fn is_stale(&self) -> bool {
        self.has_news || self.shown != self.to_show()
    }

    fn to_show(&self) -> Shown {
        Shown {
            tool: self.navigator.tool(),
            selection: self.navigator.selection(),
            panels: self.panels.near(&self.navigator, self.people.me),
            loading: toasts::Loading::of(self.navigator.scene()),
        }
    }

    /// Gives false if the key is for the field that is being typed in.
    pub(crate) fn shortcut(&mut self, shortcut: Shortcut, ctx: &Context) -> bool {
        let is_for_field = match shortcut {
            Shortcut::Chat | Shortcut::People => true,
            Shortcut::Console => !self.console.has_keys(ctx),
            Shortcut::Back => {
                !self.chat.is_open && !self.console.has_keys(ctx) && !self.prompts.has_keys(ctx)
            }
            _ => false,
        };
        let is_taken = !(is_for_field && ctx.wants_keyboard_input());
        if is_taken {
            self.obey(shortcut, ctx);
        }
        is_taken
    }

    fn obey(&mut self, shortcut: Shortcut, ctx: &Context) {
        self.has_news = true;
        let toggled = |drawer| Some(drawer).filter(|&it| self.drawer != Some(it));
        match shortcut {
            Shortcut::Chat if self.chat.is_open => self.chat.close(&mut self.navigator),
            // A question that waits for words has the first claim on them.
            Shortcut::Chat if self.prompts.take_keys() => {}
            Shortcut::Chat => self.chat.is_open = true,
            Shortcut::People => self.drawer = toggled(Drawer::People),
            Shortcut::Worlds => self.drawer = toggled(Drawer::Worlds),
            Shortcut::Console => {
                self.chat.close(&mut self.navigator);
                self.console.toggle();
            }
            Shortcut::Help => self.help.is_open ^= true,
            Shortcut::Panels => {
                self.panels.are_hidden ^= true;
                self.toasts.clear();
            }
            Shortcut::Tool(tool) => self.navigator.set_tool(tool),
            Shortcut::Back if self.chat.is_open => self.chat.close(&mut self.navigator),
            Shortcut::Back if self.console.has_keys(ctx) => self.console.toggle(),
            Shortcut::Back if self.help.is_open => self.help.is_open = false,
            Shortcut::Back if self.prompts.dismiss(&mut self.navigator) => {}
            Shortcut::Back if self.drawer.is_some() => self.drawer = None,
            Shortcut::Back if self.navigator.selection().is_some() => self.navigator.select(None),
            Shortcut::Back if self.console.is_open => self.console.toggle(),
            Shortcut::Back => self.navigator.set_tool(Tool::Hand),
        }
    }

    /// One pass. Each part is given the room that those before it have left, so that none hides another.
    pub(crate) fn pass(&mut self, ctx: &Context) {
        (self.has_news, self.shown) = (false, self.to_show());
        self.fonts.tend(ctx);
        let mut room = ctx.content_rect().shrink(GAP);
        let (bar, pressed) = toolbar::show(ctx, room, self);
        room.max.y = bar.top() - GAP;
        let Self { navigator, now, .. } = self;

        let mut column = room.with_min_x(room.right() - SIDE.min(room.width() / 2.0));
        if let Some(drawer) = self.drawer {
            let share = if self.shown.selection.is_some() { 0.5 } else { 1.0 };
            let place = column.with_max_y(column.top() + column.height() * share);
            let card = theme::card(ctx, "drawer", place, Align2::RIGHT_TOP, |ui| {
                ui.set_width(ui.available_width());
                if theme::title(ui, if drawer == Drawer::People { "Who is here" } else { "Worlds nearby" }) {
                    self.drawer = None;
                }
                match drawer {
                    Drawer::People => self.people.show(ui, navigator, &mut self.prompts, &mut self.console),
                    Drawer::Worlds => self.worlds.show(ui, navigator),
                }
            });
            column.min.y = card.bottom() + GAP;
        } else {
            self.people.forget_question();
        }
        let is_inspecting = self.inspector.show(ctx, column, navigator, *now);
        let whole = room;
        if is_inspecting || self.drawer.is_some() {
            room.max.x = column.left() - GAP;
        }
        if let Some(console) = self.console.show(ctx, room, navigator) {
            room.min.y = console.bottom() + GAP;
        }

        let mut left = room.with_max_x(room.left() + theme::PANEL.min(room.width() / 2.0));
        let middle = middle(room, left.right() + GAP, whole.center().x);
        left.max.y = self.chat.show(ctx, room.with_min_y(room.top() + room.height() * 0.55), navigator, *now);
        let below = self.panels.show(ctx, [left, middle], &self.shown.panels, navigator, &self.people);
        let is_asking = self.prompts.show(ctx, middle.with_min_y(below), navigator);
        let corner = Rect::from_min_max(room.max - vec2(room.width() / 2.5, room.height() / 2.0), room.max);
        self.toasts.show(ctx, middle.with_min_y(below), corner, self.shown.loading.as_ref(), *now);
        self.help.show(ctx, whole, !is_asking && !self.chat.is_open && !self.toasts.has_alarms());
        if let Some(shortcut) = pressed {
            self.obey(shortcut, ctx);
        }
    }
}

/// Where prompts and notes go: about the window's `centre` if there is room, or else right of `left`, or else over all.
fn middle(room: Rect, left: f32, centre: f32) -> Rect {
    const ENOUGH: f32 = 400.0;
    let half = (centre - left).min(room.right() - centre);
    let centred = Rect::from_x_y_ranges(centre - half..=centre + half, room.y_range());
    [centred, room.with_min_x(left)].into_iter().find(|it| it.width() >= ENOUGH).unwrap_or(room)
}

fn request(navigator: &mut Navigator, request: Request) {
    navigator.tell(Input::Window(request));
}

/// Runs one of the prelude's functions in the user's name.
fn call(navigator: &mut Navigator, function: &'static str, args: Vec<Datum>) {
    request(navigator, Request::Call { function, args });
}

impl Display for Overlay {
    fn show(&mut self, frame: FrameId, mut slots: Vec<(Arc<str>, Datum)>) {
        if self.panels.take_slots(frame, &mut slots, &mut self.fonts) {
            self.has_news |= self.shown.panels.contains(&frame);
        }
        self.navigator.show(frame, slots);
    }

    fn hide(&mut self, frame: FrameId) {
        self.panels.remove(frame);
        self.navigator.hide(frame);
    }

    fn inhabit(&mut self, avatar: FrameId) {
        self.navigator.inhabit(avatar);
    }

    fn cue(&mut self, name: &str, args: &[Datum]) {
        use console::Kind;
        self.navigator.cue(name, args);
        let now = self.now;
        self.has_news |= match (name, args) {
            ("print" | "value" | "notice" | "error" | "gesture", [Datum::Text(text), rest @ ..]) => {
                let kind = Kind::named(name);
                self.console.add(kind, text);
                let is_alarm = matches!(kind, Kind::Notice | Kind::Error);
                let is_answer = rest == [Datum::Bool(true)];
                if is_alarm && !is_answer {
                    self.inspector.overhear(text, now);
                }
                if is_alarm && !self.console.is_open {
                    self.toasts.alarm(text, kind == Kind::Error, now);
                }
                is_alarm || self.console.is_open
            }
            ("ready", []) => self.console.ready(&mut self.navigator),
            ("completions", _) => self.console.complete(args),
            ("inspected", _) => self.inspector.update(args),
            ("evaluated", [value]) => self.inspector.evaluated(value, &mut self.navigator, now),
            ("misfit", [Datum::Text(error)]) => self.inspector.refuse(error),
            ("chat", [Datum::Text(name), Datum::Text(text), ..]) => self.chat.add(name, text, now),
            ("note", [Datum::Text(kingdom), Datum::Text(text)]) => {
                // With no kingdom it is the prelude's own, which is never hidden.
                self.console.add(Kind::Print, text);
                (kingdom.is_empty() || !self.panels.are_hidden) && self.toasts.note(text, now)
                    || self.console.is_open
            }
            ("prompts", _) => self.prompts.update(args),
            ("people", _) => self.people.update(args),
            ("me", [Datum::Frame(me), Datum::Bool(is_author)]) => {
                (self.people.me, self.people.is_author) = (Some(*me), *is_author);
                true
            }
            ("worlds", _) => self.worlds.update(args) && self.drawer == Some(Drawer::Worlds),
            _ => return,
        };
        args.iter().for_each(|arg| self.fonts.expect(arg));
    }

    fn asset(&mut self, key: &str, news: Asset) {
        self.navigator.asset(key, news);
    }
}
