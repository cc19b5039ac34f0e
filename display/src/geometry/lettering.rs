//! Solid letters from the embedded fonts. A line is 1 high; the block is centred, and reads from +Z.

use std::collections::HashMap;

use ab_glyph::{Font, FontRef, OutlineCurve};
use epaint_default_fonts::{HACK_REGULAR, NOTO_EMOJI_REGULAR, UBUNTU_LIGHT};
use glam::{Vec2, Vec3};
use goal_low::Datum;
use orbi_content::Mesh;

use super::{edges, fill};

/// A letter has about 150 triangles, and an emoji several thousand.
const MOST_LETTERS: usize = 1000;
const MOST_TRIANGLES: usize = 1 << 18;

const DEPTH: f32 = 0.12;
const LINE_PITCH: f32 = 1.15;

/// Half the height of a capital.
const MIDDLE: f32 = 0.35;

/// The font is a light one, and solid letters read better with this much added on each side of a stroke.
const WEIGHT: f32 = 0.02;

/// Straight pieces to a curve.
const STEPS: u8 = 3;

/// Sides that meet at a greater cosine than this are shaded as one.
const SMOOTH: f32 = 0.75;

struct Letter {
    /// Each triangle's corners, as points and normals.
    triangles: Vec<[(Vec3, Vec3); 3]>,
    advance: f32,
}

pub(super) fn build(text: &Datum) -> Result<Mesh, String> {
    let text = match text {
        Datum::Text(text) => text.clone(),
        Datum::Number(number) => number.to_string(),
        _ => return Err("it must be a string or a number".into()),
    };
    if text.chars().nth(MOST_LETTERS).is_some() {
        return Err(format!("it is longer than {MOST_LETTERS} characters"));
    }
    let fonts = [UBUNTU_LIGHT, HACK_REGULAR, NOTO_EMOJI_REGULAR].map(FontRef::try_from_slice);
    let fonts: Vec<_> = fonts.into_iter().flatten().collect();
    let (mut letters, mut mesh) = (HashMap::new(), Mesh::default());
    let top = (text.lines().count() as f32 - 1.0) * LINE_PITCH / 2.0 - MIDDLE;
    for (row, line) in text.lines().enumerate() {
        let (first, mut pen) = (mesh.points.len(), Vec3::Y * (top - row as f32 * LINE_PITCH));
        // Joiners and variation selectors have no form of their own.
        for sign in line.chars().filter(|sign| !matches!(sign, '\u{200d}' | '\u{fe0e}' | '\u{fe0f}')) {
            let sign = if sign.is_control() { ' ' } else { sign };
            let letter = letters.entry(sign).or_insert_with(|| Letter::new(&fonts, sign));
            if mesh.triangles.len() + letter.triangles.len() > MOST_TRIANGLES {
                return Err(format!("its letters have more than {MOST_TRIANGLES} triangles"));
            }
            for corners in &letter.triangles {
                mesh.triangles.push([0, 1, 2].map(|corner| mesh.points.len() as u32 + corner));
                mesh.points.extend(corners.map(|(point, _)| (point + pen).to_array()));
                mesh.normals.extend(corners.map(|(_, normal)| normal.to_array()));
            }
            pen.x += letter.advance;
        }
        mesh.points[first..].iter_mut().for_each(|point| point[0] -= pen.x / 2.0);
    }
    mesh.uvs = mesh.points.iter().map(|&[x, y, _]| [x, -y]).collect();
    Ok(mesh.finished())
}

impl Letter {
    /// A sign that no font has is the first font's box.
    fn new(fonts: &[FontRef], sign: char) -> Self {
        let choice = fonts.iter().position(|font| font.glyph_id(sign).0 != 0).unwrap_or(0);
        let (font, weight) = (&fonts[choice], if choice == 0 { WEIGHT } else { 0.0 });
        let (glyph, unit) = (font.glyph_id(sign), font.units_per_em().unwrap_or(1000.0));
        let mut outlines =
            outlines(font.outline(glyph).map(|outline| outline.curves).unwrap_or_default(), unit);
        outlines.iter_mut().for_each(|outline| *outline = widened(outline, weight));
        let mut triangles = Vec::new();
        let (front, back) = (DEPTH / 2.0, -DEPTH / 2.0);
        for [a, b, c] in fill(&outlines) {
            triangles.push([a, b, c].map(|at| (at.extend(front), Vec3::Z)));
            triangles.push([a, c, b].map(|at| (at.extend(back), Vec3::NEG_Z)));
        }
        for outline in &outlines {
            let normals = normals(outline);
            for (at, (from, to)) in edges(outline).enumerate() {
                let own = normals[at];
                let [start, end] = [at + normals.len() - 1, at + 1].map(|next| {
                    let next = normals[next % normals.len()];
                    if own.dot(next) > SMOOTH { (own + next).normalize() } else { own }.extend(0.0)
                });
                triangles.push([
                    (from.extend(front), start),
                    (from.extend(back), start),
                    (to.extend(back), end),
                ]);
                triangles.push([
                    (from.extend(front), start),
                    (to.extend(back), end),
                    (to.extend(front), end),
                ]);
            }
        }
        Self { triangles, advance: font.h_advance_unscaled(glyph) / unit + weight }
    }
}

/// Closed runs of points, with the ink on their left.
fn outlines(curves: Vec<OutlineCurve>, unit: f32) -> Vec<Vec<Vec2>> {
    let mut outlines: Vec<Vec<Vec2>> = Vec::new();
    let mut pen = Vec2::NAN;
    for curve in curves {
        let controls = match curve {
            OutlineCurve::Line(a, b) => vec![a, b],
            OutlineCurve::Quad(a, b, c) => vec![a, b, c],
            OutlineCurve::Cubic(a, b, c, d) => vec![a, b, c, d],
        };
        let controls: Vec<_> = controls.iter().map(|at| Vec2::new(at.x, at.y) / unit).collect();
        if controls[0] != pen {
            outlines.push(Vec::new());
        }
        pen = controls[controls.len() - 1];
        let steps = if controls.len() == 2 { 1 } else { STEPS };
        let points = (0..steps).map(|step| along(&controls, f32::from(step) / f32::from(steps)));
        if let Some(outline) = outlines.last_mut().filter(|_| controls.iter().any(|&at| at != pen)) {
            outline.extend(points);
        }
    }
    outlines.retain(|outline| outline.len() > 2);
    if outlines.iter().flat_map(|outline| edges(outline)).map(|(a, b)| a.perp_dot(b)).sum::<f32>() < 0.0 {
        outlines.iter_mut().for_each(|outline| outline.reverse());
    }
    outlines
}

/// A point of a Bézier curve.
fn along(controls: &[Vec2], part: f32) -> Vec2 {
    match controls {
        [point] => *point,
        _ => along(&controls[..controls.len() - 1], part).lerp(along(&controls[1..], part), part),
    }
}

/// Out of the ink, for each edge.
fn normals(outline: &[Vec2]) -> Vec<Vec2> {
    edges(outline).map(|(from, to)| (from - to).perp().normalize_or(Vec2::X)).collect()
}

fn widened(outline: &[Vec2], by: f32) -> Vec<Vec2> {
    let normals = normals(outline);
    let corners = outline.iter().enumerate().map(|(at, &point)| {
        let (before, after) = (normals[(at + normals.len() - 1) % normals.len()], normals[at]);
        point + (before + after) * by / (1.0 + before.dot(after)).max(0.5)
    });
    corners.collect()
}
