//! What shows for a moment and takes no clicks: scripts' notes, the peer's notices and errors, and files on their way.

use std::collections::VecDeque;
use std::time::Duration;

use egui::{Align, Align2, Color32, Context, Layout, ProgressBar, Rect, RichText, Ui};

use super::text;
use super::theme::{self, ACCENT, AMBER, RED, TEXT};
use crate::scene::Scene;

/// Of each kind at once. The oldest gives way.
const MOST: usize = 3;

const LASTS: Duration = Duration::from_secs(7);
const FADES: Duration = Duration::from_millis(400);

/// A fade has few steps, since each is a frame.
const FADE_STEP: Duration = Duration::from_millis(50);

const NOTE_CHARACTERS: usize = 200;

struct Toast {
    text: String,
    ink: Color32,
    until: Duration,
}

#[derive(Default)]
pub(super) struct Toasts {
    notes: VecDeque<Toast>,
    alarms: VecDeque<Toast>,
}

/// The files that are on their way, in sum.
#[derive(PartialEq)]
pub(super) struct Loading {
    text: String,
    percent: u8,
}

impl Loading {
    pub(super) fn of(scene: &Scene) -> Option<Self> {
        let files: Vec<_> = scene.library().progress().collect();
        let name = text::line(files.iter().map(|file| file.name).min()?, text::NAME);
        let (have, of) =
            files.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.have as f64, sum.1 + it.of as f64));
        let text = match files.len() - 1 {
            0 => format!("Loading {name}"),
            more => format!("Loading {name} and {more} more"),
        };
        Some(Self { text, percent: (100.0 * have / of).min(100.0) as u8 })
    }
}

/// How much still shows of something that goes at `until`. Asks for the pass in which that next changes.
pub(super) fn opacity(ctx: &Context, until: Duration, now: Duration) -> f32 {
    let left = until.saturating_sub(now);
    ctx.request_repaint_after(left.saturating_sub(FADES).max(FADE_STEP));
    left.div_duration_f32(FADES).min(1.0)
}

impl Toasts {
    pub(super) fn note(&mut self, note: &str, now: Duration) -> bool {
        push(&mut self.notes, text::block(note, NOTE_CHARACTERS, 3), TEXT, now);
        true
    }

    pub(super) fn has_alarms(&self) -> bool {
        !self.alarms.is_empty()
    }

    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }

    pub(super) fn alarm(&mut self, rendered: &str, is_error: bool, now: Duration) {
        push(&mut self.alarms, text::gist(rendered), if is_error { RED } else { AMBER }, now);
    }

    pub(super) fn show(
        &mut self,
        ctx: &Context,
        top: Rect,
        corner: Rect,
        loading: Option<&Loading>,
        now: Duration,
    ) {
        self.notes.retain(|toast| toast.until > now);
        self.alarms.retain(|toast| toast.until > now);
        if !self.notes.is_empty() {
            let top = top.with_max_y(top.center().y);
            theme::place(
                ctx,
                theme::area(ctx, "notes", top, Align2::CENTER_TOP).interactable(false),
                top,
                |ui| {
                    stack(ui, &self.notes, 24.0, Align::Center, now);
                },
            );
        }
        if !self.alarms.is_empty() || loading.is_some() {
            let corner = corner.with_min_x(corner.left().max(corner.right() - 400.0));
            let area = theme::area(ctx, "alarms", corner, Align2::RIGHT_BOTTOM).interactable(false);
            theme::place(ctx, area, corner, |ui| {
                stack(ui, &self.alarms, 16.0, Align::Max, now);
                if let Some(Loading { text, percent }) = loading {
                    theme::frame().show(ui, |ui| {
                        ui.label(theme::dim(text));
                        ui.add(
                            ProgressBar::new(f32::from(*percent) / 100.0).fill(ACCENT).desired_height(8.0),
                        );
                    });
                }
            });
        }
    }
}

fn push(toasts: &mut VecDeque<Toast>, text: String, ink: Color32, now: Duration) {
    toasts.retain(|toast| toast.text != text);
    toasts.drain(..(toasts.len() + 1).saturating_sub(MOST));
    toasts.push_back(Toast { text, ink, until: now + LASTS });
}

/// Each toast is as wide as its text.
fn stack(ui: &mut Ui, toasts: &VecDeque<Toast>, size: f32, align: Align, now: Duration) {
    let (width, frame) = (ui.available_width(), theme::frame());
    let padding = frame.total_margin().sum();
    for toast in toasts {
        let text = egui::WidgetText::from(RichText::new(&toast.text).size(size).color(toast.ink));
        let galley =
            text.into_galley(ui, Some(egui::TextWrapMode::Wrap), width - padding.x, egui::TextStyle::Body);
        ui.with_layout(Layout::top_down(align), |ui| {
            ui.set_opacity(opacity(ui.ctx(), toast.until, now));
            let (_, rect) = ui.allocate_space(galley.size() + padding);
            ui.painter().rect_filled(rect, frame.corner_radius, frame.fill);
            ui.painter().galley(rect.min + padding / 2.0, galley, toast.ink);
        });
    }
}
