//! Checks an OBJ file line by line, and writes it again in the one dialect that `tobj` reads rightly.
//!
//! `tobj` names no line in its errors, has no limits, drops smoothing groups, and misplaces the
//! attributes of faces that differ in which they have.

use std::collections::HashMap;
use std::fmt::Write;

use crate::limits::{MAX_CORNERS, MAX_FILES, MAX_PIECES, MAX_POINTS, MAX_TRIANGLES, within};
use crate::reading::brief;

/// The smoothing group of faces that are in none.
pub(super) const FLAT: u32 = 0;

/// Faces in a row that are alike, of which `tobj` makes one model.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Run {
    /// Into [`Tidy::materials`].
    pub(super) material: usize,
    pub(super) smoothing: u32,
    /// Whether corners have a place on the texture, and a normal.
    has: [bool; 2],
}

#[derive(Default)]
pub(super) struct Tidy<'t> {
    pub(super) text: String,
    pub(super) runs: Vec<Run>,
    pub(super) libraries: Vec<&'t str>,
    /// The first is that of faces that name none.
    pub(super) materials: Vec<&'t str>,
    pub(super) has_colors: bool,
    /// 1, or 255 where colours go beyond that.
    pub(super) white: f32,
    pub(super) has_lines: bool,
    places: HashMap<&'t str, usize>,
    /// Points, places on the texture, and normals so far.
    counts: [usize; 3],
    triangles: usize,
    run: Run,
}

/// Statements, each with its line's number and its keyword apart. A backslash at the end goes on to the next.
pub(super) fn statements(text: &str) -> impl Iterator<Item = (usize, &str, &str)> {
    let end = if text.contains('\n') { '\n' } else { '\r' };
    let mut lines = text.split_inclusive(end).zip(1..);
    let mut start = 0;
    std::iter::from_fn(move || {
        let (mut line, number) = lines.next()?;
        let (is_comment, mut length) = (line.trim_start().starts_with('#'), line.len());
        while !is_comment && line.trim_end().ends_with('\\') {
            let Some((next, _)) = lines.next() else { break };
            (line, length) = (next, length + next.len());
        }
        let statement = text[start..start + length].trim();
        start += length;
        let (keyword, rest) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
        Some((number, keyword, rest.trim_start()))
    })
}

/// The words of a statement that holds no names, up to its comment.
pub(super) fn words(rest: &str) -> impl Iterator<Item = &str> + Clone {
    let code = rest.split('#').next().unwrap_or(rest);
    code.split(|letter: char| letter.is_whitespace() || letter == '\\').filter(|word| !word.is_empty())
}

/// Some exporters write the decimal comma of their user's language.
pub(super) fn number(word: &str) -> Option<f32> {
    word.parse().or_else(|_| word.replace(',', ".").parse()).ok().filter(|number: &f32| number.is_finite())
}

impl<'t> Tidy<'t> {
    pub(super) fn of(text: &'t str) -> Result<Self, String> {
        if text.trim_end_matches('\0').contains('\0') {
            return Err("it is not a Wavefront OBJ file, which is text".into());
        }
        let has_colors = statements(text).any(|(_, key, rest)| key == "v" && words(rest).nth(5).is_some());
        let mut tidy = Self { materials: vec![""], has_colors, white: 1.0, ..Self::default() };
        for (line, keyword, rest) in statements(text) {
            tidy.add(keyword, rest).map_err(|cause| format!("line {line}: {cause}"))?;
            within(tidy.triangles, MAX_TRIANGLES, "triangles")?;
            within(tidy.counts.into_iter().max().unwrap_or(0), MAX_POINTS, "points")?;
            within(tidy.materials.len(), MAX_PIECES, "materials")?;
            within(tidy.libraries.len(), MAX_FILES, "files of materials")?;
        }
        Ok(tidy)
    }

    fn add(&mut self, keyword: &'t str, rest: &'t str) -> Result<(), String> {
        match keyword {
            "v" => self.point(rest)?,
            "vt" => self.attribute::<2>(keyword, 1, rest),
            "vn" => self.attribute::<3>(keyword, 2, rest),
            "f" => self.face(rest)?,
            "s" => {
                let group = words(rest).next().unwrap_or("off");
                self.run.smoothing = group.parse().unwrap_or(u32::from(group == "on"));
            }
            "usemtl" => {
                self.run.material = *self.places.entry(rest).or_insert(self.materials.len());
                self.materials.extend((self.run.material == self.materials.len()).then_some(rest));
            }
            "mtllib" if !rest.is_empty() && !self.libraries.contains(&rest) => self.libraries.push(rest),
            "l" | "p" | "curv" | "surf" => self.has_lines = true,
            _ => {}
        }
        Ok(())
    }

    fn point(&mut self, rest: &str) -> Result<(), String> {
        let number = |word| number(word).ok_or_else(|| format!("`{}` is not a number", brief(word)));
        let numbers = words(rest).take(6).map(number).collect::<Result<Vec<_>, _>>()?;
        let [x, y, z, ref color @ ..] = numbers[..] else { return Err("a point needs three numbers".into()) };
        let _ = write!(self.text, "v {x:e} {y:e} {z:e}");
        if self.has_colors {
            let [r, g, b] = color.try_into().unwrap_or([255.0_f32; 3]);
            if color.len() == 3 && r.max(g).max(b) >= 2.0 {
                self.white = 255.0;
            }
            let _ = write!(self.text, " {r:e} {g:e} {b:e}");
        }
        self.text.push('\n');
        self.counts[0] += 1;
        Ok(())
    }

    /// Exporters write `nan` for those of a face with no area, which does no harm.
    fn attribute<const N: usize>(&mut self, keyword: &str, kind: usize, rest: &str) {
        let mut words = words(rest);
        self.text.push_str(keyword);
        for _ in 0..N {
            let _ = write!(self.text, " {:e}", words.next().and_then(number).unwrap_or(0.0));
        }
        self.text.push('\n');
        self.counts[kind] += 1;
    }

    fn face(&mut self, rest: &str) -> Result<(), String> {
        let corners = words(rest).take(MAX_CORNERS + 1).map(|word| self.corner(word));
        let corners = corners.collect::<Result<Vec<_>, _>>()?;
        within(corners.len(), MAX_CORNERS, "corners in a face")?;
        if corners.len() < 3 {
            return Err("a face needs three corners".into());
        }
        self.triangles += corners.len() - 2;
        self.run.has = [1, 2].map(|kind| corners.iter().all(|corner| corner[kind] != 0));
        if self.runs.last() != Some(&self.run) {
            self.runs.push(self.run);
            self.text.push_str("g\n");
        }
        self.text.push('f');
        for [point, uv, normal] in corners {
            let _ = match self.run.has {
                [false, false] => write!(self.text, " {point}"),
                [true, false] => write!(self.text, " {point}/{uv}"),
                [false, true] => write!(self.text, " {point}//{normal}"),
                [true, true] => write!(self.text, " {point}/{uv}/{normal}"),
            };
        }
        self.text.push('\n');
        Ok(())
    }

    /// Indices from 1, with 0 for one that it lacks.
    fn corner(&self, word: &str) -> Result<[usize; 3], String> {
        let mut corner = [0; 3];
        for (kind, part) in word.splitn(3, '/').enumerate() {
            let count = self.counts[kind];
            // Some exporters name attributes that they have left out.
            if kind > 0 && (count == 0 || part.is_empty() || part == "0") {
                continue;
            }
            let index: isize = part.parse().map_err(|_| format!("`{}` is not a corner", brief(word)))?;
            let place = if index < 0 { (count + 1).saturating_add_signed(index) } else { index as usize };
            if !(1..=count).contains(&place) {
                let what = ["point", "texture coordinate", "normal"][kind];
                return Err(format!("a face names {what} {index}, but the file has {count} so far"));
            }
            corner[kind] = place;
        }
        Ok(corner)
    }
}
