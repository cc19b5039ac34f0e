//! How the overlay looks: dark cards, and type that the back row can read.

use egui::epaint::text::{FontInsert, FontPriority, InsertFontFamily};
use egui::scroll_area::ScrollSource;
use egui::style::ScrollStyle;
use egui::{
    Align, Align2, Area, Button, Color32, Context, FontData, FontFamily, FontId, Frame, Id, Label, Layout,
    Margin, Rect, RichText, ScrollArea, Shadow, Stroke, TextStyle, Theme, Ui, vec2,
};
use goal_low::Datum;

pub(super) const GAP: f32 = 12.0;
/// The width of the column at the right, and of scripts' panels at the left.
pub(super) const SIDE: f32 = 380.0;
pub(super) const PANEL: f32 = 300.0;

pub(super) const CARD: Color32 = Color32::from_rgba_premultiplied(17, 21, 29, 236);
pub(super) const WELL: Color32 = Color32::from_rgb(9, 12, 17);
pub(super) const RAISED: Color32 = Color32::from_rgb(50, 58, 74);
pub(super) const TEXT: Color32 = Color32::from_rgb(244, 246, 250);
pub(super) const DIM: Color32 = Color32::from_rgb(172, 182, 198);
pub(super) const ACCENT: Color32 = Color32::from_rgb(47, 111, 222);
pub(super) const SKY: Color32 = Color32::from_rgb(140, 198, 255);
pub(super) const AMBER: Color32 = Color32::from_rgb(255, 208, 112);
pub(super) const RED: Color32 = Color32::from_rgb(255, 138, 128);
pub(super) const DANGER: Color32 = Color32::from_rgb(178, 48, 48);

const PADDING: Margin = Margin::symmetric(14, 12);

pub(super) fn install(ctx: &Context) {
    ctx.options_mut(|options| options.zoom_with_keyboard = false);
    ctx.set_theme(Theme::Dark);
    ctx.style_mut(|style| {
        let sizes = [
            (TextStyle::Small, 14.0),
            (TextStyle::Body, 18.0),
            (TextStyle::Button, 18.0),
            (TextStyle::Heading, 23.0),
        ];
        style.text_styles.extend(sizes.map(|(name, size)| (name, FontId::proportional(size))));
        style.text_styles.insert(TextStyle::Monospace, FontId::monospace(15.0));
        style.drag_value_text_style = TextStyle::Monospace;
        // Whatever moves by itself costs whole frames.
        (style.animation_time, style.visuals.text_cursor.blink) = (0.0, false);
        style.scroll_animation = egui::style::ScrollAnimation::none();
        style.interaction.selectable_labels = false;
        style.spacing.scroll = ScrollStyle { foreground_color: true, bar_width: 5.0, ..ScrollStyle::solid() };
        (style.spacing.item_spacing, style.spacing.button_padding) = (vec2(8.0, 7.0), vec2(12.0, 5.0));
        (style.spacing.icon_width, style.spacing.icon_width_inner) = (20.0, 12.0);

        let visuals = &mut style.visuals;
        (visuals.window_fill, visuals.extreme_bg_color) = (CARD.to_opaque(), WELL);
        (visuals.popup_shadow, visuals.window_shadow) = (Shadow::NONE, Shadow::NONE);
        (visuals.selection.bg_fill, visuals.selection.stroke) = (ACCENT, Stroke::new(1.0_f32, SKY));
        visuals.weak_text_color = Some(DIM.gamma_multiply(0.8));
        let widgets = &mut visuals.widgets;
        let lit = Color32::from_rgb(72, 84, 106);
        let fills = [RAISED, RAISED, lit, ACCENT, lit];
        let states = [
            &mut widgets.noninteractive,
            &mut widgets.inactive,
            &mut widgets.hovered,
            &mut widgets.active,
            &mut widgets.open,
        ];
        for (state, fill) in states.into_iter().zip(fills) {
            (state.bg_fill, state.weak_bg_fill, state.fg_stroke.color) = (fill, fill, TEXT);
            (state.corner_radius, state.expansion, state.bg_stroke) = (7.into(), 0.0, Stroke::NONE);
        }
        widgets.noninteractive.bg_stroke = Stroke::new(1.0_f32, RAISED);
    });
}

pub(super) fn frame() -> Frame {
    Frame::new().fill(CARD).corner_radius(12).inner_margin(PADDING)
}

/// Lies at one corner or edge of `room`, and never reaches out of it.
pub(super) fn area(ctx: &Context, name: &str, room: Rect, at: Align2) -> Area {
    let room = Rect::from_min_size(room.min, room.size().max(vec2(1.0, 1.0)));
    let area = Area::new(Id::new(name)).pivot(at).fixed_pos(at.pos_in_rect(&room));
    area.constrain_to(room.intersect(ctx.content_rect())).default_size(room.size()).fade_in(false)
}

/// Gives where the area lies. One that has changed its size is placed anew at once, so that it is never seen astray.
pub(super) fn place(ctx: &Context, area: Area, room: Rect, add: impl FnOnce(&mut Ui)) -> Rect {
    let before = ctx.memory(|memory| memory.area_rect(area.layer().id));
    let shown = area.show(ctx, |ui| {
        ui.set_max_size(room.size().max(vec2(60.0, 60.0)));
        add(ui);
    });
    if before.is_none_or(|before| (before.size() - shown.response.rect.size()).length() > 0.5) {
        ctx.request_discard("an area has changed its size");
        ctx.request_repaint();
    }
    shown.response.rect
}

pub(super) fn card(ctx: &Context, name: &str, room: Rect, at: Align2, add: impl FnOnce(&mut Ui)) -> Rect {
    place(ctx, area(ctx, name, room, at), room, |ui| _ = frame().show(ui, add))
}

/// As high as its contents, or as the room that is left.
pub(super) fn scroll(ui: &mut Ui, add: impl FnOnce(&mut Ui)) {
    // Not by dragging, which is how numbers are changed.
    let source = ScrollSource { drag: false, ..ScrollSource::ALL };
    ScrollArea::vertical().scroll_source(source).min_scrolled_height(20.0).show(ui, add);
}

/// A row whose right end is filled first, and whose label takes what is left.
pub(super) fn row(ui: &mut Ui, label: impl Into<RichText>, right: impl FnOnce(&mut Ui)) {
    lay_row(ui, Label::new(label.into()).truncate(), right);
}

/// A row that grows until all of its label shows.
pub(super) fn tall_row(ui: &mut Ui, label: RichText, right: impl FnOnce(&mut Ui)) {
    lay_row(ui, Label::new(label).wrap(), right);
}

fn lay_row(ui: &mut Ui, label: Label, right: impl FnOnce(&mut Ui)) {
    ui.allocate_ui_with_layout(
        vec2(ui.available_width(), 30.0),
        Layout::right_to_left(Align::Center),
        |ui| {
            right(ui);
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(label));
        },
    );
}

/// A heading with a cross. True if the cross is pressed.
pub(super) fn title(ui: &mut Ui, text: &str) -> bool {
    let mut is_closed = false;
    row(ui, RichText::new(text).heading(), |ui| is_closed = ui.add(quiet("🗙")).clicked());
    is_closed
}

/// A button with no face until it is pointed at.
pub(super) fn quiet(text: &str) -> Button<'_> {
    Button::new(RichText::new(text).color(DIM).size(15.0)).frame_when_inactive(false)
}

/// A button of one colour, whose text can be read on it.
pub(super) fn solid(text: &str, fill: Color32) -> Button<'_> {
    let ink = if fill.intensity() > 0.55 { WELL } else { TEXT };
    Button::new(RichText::new(text).color(ink)).fill(fill)
}

pub(super) fn dim(text: impl Into<String>) -> RichText {
    RichText::new(text).color(DIM).size(15.0)
}

/// Fonts that systems have for the scripts which the built-in ones lack. The first found of each list is taken.
const FALLBACKS: [&[&str]; 2] = [
    &[
        "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf",
        "/usr/share/fonts/TTF/DejaVuSans.ttf",
        "/usr/share/fonts/dejavu-sans-fonts/DejaVuSans.ttf",
        "C:/Windows/Fonts/segoeui.ttf",
    ],
    &[
        "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc",
        "/usr/share/fonts/noto-cjk/NotoSansCJK-Regular.ttc",
        "/usr/share/fonts/truetype/droid/DroidSansFallbackFull.ttf",
        "/System/Library/Fonts/Supplemental/Arial Unicode.ttf",
        "C:/Windows/Fonts/msyh.ttc",
    ],
];

/// The system's fonts are large, so they are read only once some text needs them.
#[derive(Default)]
pub(super) struct Fonts {
    are_wanted: bool,
    are_read: bool,
}

impl Fonts {
    pub(super) fn expect(&mut self, datum: &Datum) {
        match datum {
            _ if self.are_wanted => {}
            Datum::Text(text) => self.are_wanted = text.chars().any(is_foreign),
            Datum::List(items) => items.iter().for_each(|item| self.expect(item)),
            Datum::Map(entries) => {
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|it| self.expect(it))
            }
            _ => {}
        }
    }

    pub(super) fn tend(&mut self, ctx: &Context) {
        let is_typed = |event: &egui::Event| match event {
            egui::Event::Text(text)
            | egui::Event::Paste(text)
            | egui::Event::Ime(egui::ImeEvent::Commit(text)) => text.chars().any(is_foreign),
            _ => false,
        };
        self.are_wanted |= ctx.input(|input| input.events.iter().any(is_typed));
        if !self.are_wanted || std::mem::replace(&mut self.are_read, true) {
            return;
        }
        let read = |path: &&'static str| {
            // egui panics at a font that it cannot parse.
            let bytes =
                std::fs::read(path).ok().filter(|it| ab_glyph::FontRef::try_from_slice(it).is_ok())?;
            Some((*path, bytes))
        };
        for (path, bytes) in FALLBACKS.into_iter().filter_map(|paths| paths.iter().find_map(read)) {
            let families = [FontFamily::Proportional, FontFamily::Monospace]
                .map(|family| InsertFontFamily { family, priority: FontPriority::Lowest });
            ctx.add_font(FontInsert::new(path, FontData::from_owned(bytes), families.into()));
        }
        ctx.request_repaint();
    }
}

/// Past Latin, Greek and Cyrillic, and neither punctuation nor an emoji.
fn is_foreign(c: char) -> bool {
    matches!(c, '\u{530}'..='\u{1fff}' | '\u{2190}'..='\u{25ff}' | '\u{2e80}'..='\u{ffef}')
}
