//! Reads the MTL files that an OBJ file names.

use std::collections::HashMap;
use std::fmt::Write;

use glam::{Vec2, Vec3};

use super::tidy::{number, statements, words};
use crate::limits::{MAX_PIECES, within};
use crate::reading::{Reading, brief, text};
use crate::{Alpha, Material, Mesh};

#[derive(Default)]
pub(super) struct Materials {
    /// Each with the folder of its file, where its textures' paths start.
    known: HashMap<String, (tobj::Material, String)>,
    /// A file could not be read, which explains any material that is missing.
    has_failed: bool,
}

impl Materials {
    pub(super) fn read(libraries: &[&str], reading: &mut Reading<'_, '_>) -> Self {
        let mut materials = Self::default();
        for &library in libraries {
            let Err(cause) = materials.add(library.trim_matches('"'), reading) else { continue };
            // Spaces lie within one name more often than between several.
            let mut names = library.split_whitespace();
            let is_list = names.clone().count() > 1
                && names.clone().all(|name| name.to_ascii_lowercase().ends_with(".mtl"));
            if !is_list || !names.all(|name| materials.add(name, reading).is_ok()) {
                reading.warn(format!("cannot load the materials {}: {cause}", brief(library)));
                materials.has_failed = true;
            }
        }
        materials
    }

    fn add(&mut self, name: &str, reading: &mut Reading<'_, '_>) -> Result<(), String> {
        let bytes = reading.files.read(name)?;
        let parsed = parse(&text(&bytes), self.known.len()).inspect_err(|_| reading.files.forget(name))?;
        let folder = name.rfind(['/', '\\']).map_or("", |end| &name[..=end]);
        self.known.extend(parsed.into_iter().map(|it| (it.name.clone(), (it, folder.into()))));
        Ok(())
    }

    /// Also turns the mesh's texture coordinates, which count from the bottom, into ours.
    pub(super) fn dress(&self, name: &str, mesh: &mut Mesh, reading: &mut Reading<'_, '_>) -> Material {
        let known = self.known.get(name);
        let map = known.and_then(|(it, _)| it.diffuse_texture.as_deref()).map(Map::parse).unwrap_or_default();
        for uv in &mut mesh.uvs {
            let at = (Vec2::from(*uv) * map.scale + map.offset).clamp(Vec2::MIN, Vec2::MAX);
            *uv = [at.x, 1.0 - at.y];
        }
        // The format does not say which side of a face is seen, and modellers show both.
        let plain = Material { is_two_sided: true, ..Material::default() };
        let Some((from, folder)) = known else {
            if !self.has_failed && !self.known.is_empty() && !["", "(null)", "None"].contains(&name) {
                reading.warn(format!("it has no material called {}", brief(name)));
            }
            return plain;
        };
        let texture =
            (!map.path.is_empty()).then(|| reading.texture(&format!("{folder}{}", map.path))).flatten();
        let clearness = from.unknown_param.get("Tr").and_then(|word| number(word)).filter(|&it| it < 1.0);
        let opacity = from.dissolve.or(clearness.map(|it| 1.0 - it)).unwrap_or(1.0);
        let has_holes =
            texture.iter().any(|it| it.rgba.as_chunks::<4>().0.iter().any(|pixel| pixel[3] < 128));
        // A texture takes the place of the colour, which exporters leave at grey or black beside one.
        let color = from.diffuse.filter(|_| texture.is_none()).map_or(Vec3::ONE, Vec3::from);
        let shines = from.specular.is_some_and(|specular| specular != [0.0; 3]);
        Material {
            color: color.extend(opacity),
            texture,
            alpha: match (opacity < 1.0, has_holes) {
                (true, _) => Alpha::Blend,
                (false, true) => Alpha::Mask(0.5),
                (false, false) => Alpha::Opaque,
            },
            glow: from.emissive.map_or(Vec3::ZERO, Vec3::from),
            // As Blender writes it.
            gloss: from.shininess.filter(|_| shines).map_or(0.0, |it| (it / 1000.0).sqrt()),
            ..plain
        }
        .bounded()
    }
}

/// `tobj` is given only the statements that we use, since it fails or panics on forms that it does not know.
fn parse(text: &str, known: usize) -> Result<Vec<tobj::Material>, String> {
    let (mut tidy, mut count) = (String::new(), known);
    for (_, keyword, rest) in statements(text) {
        let mut keywords = ["newmtl", "map_Kd", "Kd", "Ks", "Ke", "Ns", "d", "Tr"].into_iter();
        let Some(keyword) = keywords.find(|it| it.eq_ignore_ascii_case(keyword)) else { continue };
        count += usize::from(keyword == "newmtl");
        within(count, MAX_PIECES, "materials")?;
        let numbers: Vec<_> = words(rest).take(3).map_while(number).collect();
        let _ = match (keyword, &numbers[..]) {
            ("newmtl" | "map_Kd", _) if !rest.is_empty() => writeln!(tidy, "{keyword} {rest}"),
            ("Kd" | "Ks" | "Ke", [r, g, b]) => writeln!(tidy, "{keyword} {r} {g} {b}"),
            ("Kd" | "Ks" | "Ke", [grey]) => writeln!(tidy, "{keyword} {grey} {grey} {grey}"),
            ("Ns" | "d" | "Tr", [number, ..]) => writeln!(tidy, "{keyword} {number}"),
            _ => Ok(()),
        };
    }
    let (materials, _) =
        tobj::load_mtl_buf(&mut tidy.as_bytes()).map_err(|it| format!("it is damaged: {it}"))?;
    if materials.is_empty() { Err("it holds no materials".into()) } else { Ok(materials) }
}

/// What follows `map_Kd`: options, then a path, which may have spaces.
struct Map<'t> {
    path: &'t str,
    scale: Vec2,
    offset: Vec2,
}

impl Default for Map<'_> {
    fn default() -> Self {
        Self { path: "", scale: Vec2::ONE, offset: Vec2::ZERO }
    }
}

impl<'t> Map<'t> {
    fn parse(mut rest: &'t str) -> Self {
        let split = |text: &'t str| text.trim_start().split_once(char::is_whitespace);
        let mut map = Self::default();
        while let Some((option, after)) = split(rest).filter(|(word, _)| word.starts_with('-')) {
            rest = after;
            let mut numbers = Vec::new();
            while let Some((number, after)) =
                split(rest).and_then(|(word, after)| Some((number(word)?, after)))
            {
                numbers.push(number);
                rest = after;
            }
            match (option, &numbers[..]) {
                ("-s", &[u, ref v @ ..]) => map.scale = Vec2::new(u, v.first().copied().unwrap_or(1.0)),
                ("-o", &[u, ref v @ ..]) => map.offset = Vec2::new(u, v.first().copied().unwrap_or(0.0)),
                (_, []) => rest = split(rest).map_or(rest, |(_, after)| after),
                _ => {}
            }
        }
        Self { path: rest.trim().trim_matches('"'), ..map }
    }
}
