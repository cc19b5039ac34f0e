//! The drawn slots of a frame. Their values come from strangers' scripts, so whatever does not fit
//! becomes the slot's default here, and the rest of the crate sees only finite, bounded values.

use std::sync::Arc;

use glam::{DQuat, DVec3, EulerRot, Vec2, Vec3};
use goal_low::{Datum, FrameId};

use crate::shape::Shape;

/// The largest coordinate or extent, in metres. An f64 still resolves 0.2 mm there.
const FARTHEST: f64 = 1e12;

/// Keeps a flat shape's matrix invertible, for its normals and for picking.
const THINNEST: f64 = 1e-4;

/// Characters kept of a name, a label or a quoted value.
const LONGEST_TEXT: usize = 48;

/// A light grey, in linear RGB.
const DEFAULT_COLOR: Vec3 = Vec3::splat(0.6);

/// The `color` of a Thing whose author gave it none.
const UNPAINTED: [f64; 3] = [0.7; 3];

const COLOR_HINT: &str = r##"use a CSS name, "#rrggbb", or [r, g, b] from 0 to 1"##;

const BRIGHTEST_GLOW: f64 = 16.0;

/// Repeats of a texture. Beyond this, an f32 no longer tells its texels apart.
const MOST_TILES: f64 = 1e4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Basic(Shape),
    Avatar,
    Mesh,
    Terrain,
    Text,
    Particles,
    Sky,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slots {
    pub(crate) name: Option<String>,
    pub(crate) origin: DVec3,
    pub(crate) parent: Option<FrameId>,
    pub(crate) pos: DVec3,
    /// Pitch, yaw and roll.
    pub(crate) rot: DVec3,
    pub(crate) scale: DVec3,
    pub(crate) size: DVec3,
    pub(crate) form: Option<Form>,
    /// Linear RGB.
    pub(crate) color: Vec3,
    /// Its author chose `color`, which so tints what has colours of its own.
    pub(crate) is_painted: bool,
    pub(crate) opacity: f32,
    pub(crate) glow: f32,
    pub(crate) gloss: f32,
    pub(crate) tiling: Vec2,
    /// Keys in the library.
    pub(crate) model: Option<String>,
    pub(crate) texture: Option<String>,
    pub(crate) clip: Option<String>,
    pub(crate) visible: bool,
    pub(crate) movable: bool,
    /// It handles `click` or `drag`.
    pub(crate) is_usable: bool,
    pub(crate) label: Option<String>,
    /// A point light's range.
    pub(crate) light: Option<f64>,
    /// The slots that few things have, unchecked.
    others: Vec<(String, Arc<Datum>)>,
}

impl Default for Slots {
    fn default() -> Self {
        Self {
            name: None,
            origin: DVec3::ZERO,
            parent: None,
            pos: DVec3::ZERO,
            rot: DVec3::ZERO,
            scale: DVec3::ONE,
            size: DVec3::ONE,
            form: None,
            color: DEFAULT_COLOR,
            is_painted: false,
            opacity: 1.0,
            glow: 0.0,
            gloss: 0.0,
            tiling: Vec2::ONE,
            model: None,
            texture: None,
            clip: None,
            visible: true,
            movable: false,
            is_usable: false,
            label: None,
            light: None,
            others: Vec::new(),
        }
    }
}

/// A value that its author probably misspelt, and would want to hear of.
#[derive(Debug)]
pub(crate) struct Unknown {
    pub(crate) slot: &'static str,
    pub(crate) value: String,
    pub(crate) hint: &'static str,
}

impl Slots {
    /// Sets one slot, to its default where `value` does not fit. Slots that are not drawn are ignored.
    pub(crate) fn set(&mut self, slot: &str, value: &Datum) -> Option<Unknown> {
        let unknown =
            |slot, hint| (*value != Datum::Nil).then(|| Unknown { slot, value: quote(value), hint });
        match slot {
            "name" => self.name = text(value),
            "origin" => self.origin = vector(value).unwrap_or_default(),
            "parent" => self.parent = if let Datum::Frame(frame) = value { Some(*frame) } else { None },
            "pos" => self.pos = vector(value).unwrap_or_default(),
            "rot" => self.rot = vector(value).unwrap_or_default(),
            "scale" => self.scale = extent(value),
            "size" => self.size = extent(value).abs().max(DVec3::splat(THINNEST)),
            "visible" => self.visible = *value != Datum::Bool(false),
            "movable" => self.movable = *value == Datum::Bool(true),
            "label" => self.label = text(value),
            "light" => self.light = number(value).filter(|&range| range > 0.0),
            "opacity" => self.opacity = number(value).unwrap_or(1.0).clamp(0.0, 1.0) as f32,
            "glow" => self.glow = number(value).unwrap_or(0.0).clamp(0.0, BRIGHTEST_GLOW) as f32,
            "gloss" => self.gloss = number(value).unwrap_or(0.0).clamp(0.0, 1.0) as f32,
            "tiling" => self.tiling = tiling(value).unwrap_or(Vec2::ONE),
            "model" => self.model = key(value),
            "texture" => self.texture = key(value),
            "clip" => self.clip = key(value),
            "shape" => {
                self.form = form(value);
                if self.form.is_none() {
                    return unknown(
                        "shape",
                        r#"use "box", "sphere", "cylinder", "cone", "mesh", "avatar" or nil"#,
                    );
                }
            }
            "color" => {
                let color = color(value);
                self.color = color.unwrap_or(DEFAULT_COLOR);
                self.is_painted = color.is_some() && value.as_vector() != Some(UNPAINTED);
                if color.is_none() {
                    return unknown("color", COLOR_HINT);
                }
            }
            _ => {
                if let ("affords", Datum::List(words)) = (slot, value) {
                    self.is_usable =
                        words.iter().any(|it| matches!(it, Datum::Text(it) if it == "click" || it == "drag"));
                }
                self.others.retain(|(name, _)| name != slot);
                if *value != Datum::Nil {
                    self.others.push((slot.into(), Arc::new(value.clone())));
                }
                if let Some(slot) = ["end-color", "ground"].into_iter().find(|&name| name == slot) {
                    return unknown(slot, COLOR_HINT).filter(|_| color(value).is_none());
                }
            }
        }
        None
    }

    /// A slot that has no field here, as a stranger may have set it.
    pub(crate) fn other(&self, slot: &str) -> &Datum {
        self.others.iter().find(|(name, _)| name == slot).map_or(&Datum::Nil, |(_, value)| value)
    }

    /// The same, for another thread to read.
    pub(crate) fn shared(&self, slot: &str) -> Option<Arc<Datum>> {
        self.others.iter().find(|(name, _)| name == slot).map(|(_, value)| value.clone())
    }

    pub(crate) fn number(&self, slot: &str, default: f64) -> f64 {
        number(self.other(slot)).unwrap_or(default)
    }

    /// Its author has given it neither a colour nor a texture.
    pub(crate) fn is_bare(&self) -> bool {
        !self.is_painted && self.texture.is_none()
    }

    pub(crate) fn rotation(&self) -> DQuat {
        DQuat::from_euler(EulerRot::YXZ, self.rot.y, self.rot.x, self.rot.z)
    }
}

fn number(value: &Datum) -> Option<f64> {
    match value {
        Datum::Number(number) if number.abs() <= FARTHEST => Some(*number),
        _ => None,
    }
}

pub(crate) fn vector(value: &Datum) -> Option<DVec3> {
    value.as_vector().filter(|parts| parts.iter().all(|part| part.abs() <= FARTHEST)).map(DVec3::from)
}

fn extent(value: &Datum) -> DVec3 {
    number(value).map(DVec3::splat).or_else(|| vector(value)).unwrap_or(DVec3::ONE)
}

fn tiling(value: &Datum) -> Option<Vec2> {
    let (across, down) = match value {
        Datum::List(pair) if pair.len() == 2 => (&pair[0], &pair[1]),
        _ => (value, value),
    };
    let count = |value| number(value).map(|count| count.clamp(-MOST_TILES, MOST_TILES) as f32);
    Some(Vec2::new(count(across)?, count(down)?))
}

fn key(value: &Datum) -> Option<String> {
    if let Datum::Text(key) = value { Some(key.clone()).filter(|key| !key.is_empty()) } else { None }
}

/// One short line, free of control codes.
fn text(value: &Datum) -> Option<String> {
    let Datum::Text(text) = value else { return None };
    let mut letters = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    let mut line: String = letters.by_ref().take(LONGEST_TEXT).collect();
    line.extend(letters.next().map(|_| '…'));
    (!line.trim().is_empty()).then_some(line)
}

pub(crate) fn quote(value: &Datum) -> String {
    match value {
        Datum::Text(_) => format!("\"{}\"", text(value).unwrap_or_default()),
        Datum::Number(number) => number.to_string(),
        Datum::Bool(truth) => truth.to_string(),
        Datum::List(_) => "that list".into(),
        _ => "that value".into(),
    }
}

fn form(value: &Datum) -> Option<Form> {
    let Datum::Text(name) = value else { return None };
    match name.as_str() {
        "box" => Some(Form::Basic(Shape::Box)),
        "sphere" => Some(Form::Basic(Shape::Sphere)),
        "cylinder" => Some(Form::Basic(Shape::Cylinder)),
        "cone" => Some(Form::Basic(Shape::Cone)),
        "avatar" => Some(Form::Avatar),
        "mesh" => Some(Form::Mesh),
        "terrain" => Some(Form::Terrain),
        "text" => Some(Form::Text),
        "particles" => Some(Form::Particles),
        "sky" => Some(Form::Sky),
        _ => None,
    }
}

pub(crate) fn color(value: &Datum) -> Option<Vec3> {
    let srgb = match value {
        // The parser takes nested expressions too: the bound keeps a stranger from choosing its depth.
        Datum::Text(name) if name.len() <= LONGEST_TEXT => {
            csscolorparser::parse(name).ok().map(|color| Vec3::new(color.r, color.g, color.b))?
        }
        _ => vector(value)?.as_vec3(),
    };
    srgb.is_finite().then(|| srgb.clamp(Vec3::ZERO, Vec3::ONE).map(linear))
}

fn linear(srgb: f32) -> f32 {
    if srgb <= 0.04045 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::text;

    fn with(slot: &str, value: Datum) -> Slots {
        let mut slots = Slots::default();
        slots.set(slot, &value);
        slots
    }

    #[test]
    fn a_bad_value_restores_the_default() {
        let vector = Datum::vector([0.25, 0.5, 0.75]);
        let good = ["origin", "pos", "rot", "scale", "size", "color"].map(|slot| (slot, vector.clone()));
        let others = [
            ("parent", Datum::Frame(FrameId(1))),
            ("shape", text("cone")),
            ("visible", Datum::Bool(false)),
            ("movable", Datum::Bool(true)),
            ("label", text("Ada")),
            ("light", Datum::Number(3.0)),
            ("opacity", Datum::Number(0.5)),
            ("glow", Datum::Number(0.5)),
            ("gloss", Datum::Number(0.5)),
        ];
        let bad = [
            Datum::Nil,
            Datum::Number(f64::NAN),
            Datum::Number(f64::INFINITY),
            Datum::vector([0.0, f64::NAN, 0.0]),
            Datum::vector([1e300, 0.0, 0.0]),
            Datum::List(vec![Datum::Number(1.0); 2]),
            Datum::Map(Vec::new()),
            text("\n"),
        ];
        for (slot, value) in good.into_iter().chain(others) {
            for bad in &bad {
                let mut slots = with(slot, value.clone());
                assert_ne!(slots, Slots::default(), "{slot}");
                slots.set(slot, bad);
                assert_eq!(slots, Slots::default(), "{slot} = {bad:?}");
            }
        }
    }

    #[test]
    fn colours_are_srgb_in_every_spelling() {
        let teal = Vec3::new(0.0, 0.2158, 0.2158);
        for value in [text("teal"), text("#008080"), Datum::vector([-3.0, 0.502, 0.502])] {
            assert!(with("color", value).color.abs_diff_eq(teal, 1e-3));
        }
    }

    #[test]
    fn a_label_is_one_short_line() {
        assert_eq!(with("label", text("a\nb\x1b")).label.unwrap(), "a b ");
        assert_eq!(with("label", text(&"é".repeat(9999))).label.unwrap().chars().count(), LONGEST_TEXT + 1);
    }

    #[test]
    fn rotation_is_yaw_then_pitch() {
        let turned = with("rot", Datum::vector([0.5, std::f64::consts::FRAC_PI_2, 1.0])).rotation();
        let left_and_up = DVec3::new(-0.5_f64.cos(), 0.5_f64.sin(), 0.0);
        assert!((turned * DVec3::NEG_Z).abs_diff_eq(left_and_up, 1e-9));
    }
}
