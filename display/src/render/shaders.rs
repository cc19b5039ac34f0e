//! Builds the programs of `glsl/`, each when it is first needed. A file holds both stages of a program.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use glium::Program;
use glium::backend::Context;

use super::{Quality, Result, air, shadows, skins};

/// How a solid's pixels get their colour.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Lighting {
    Pixels,
    Points,
    Facets,
    Unlit,
    /// They get none.
    Shadow,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shader {
    Solid { lighting: Lighting, is_textured: bool, is_skinned: bool, is_cut: bool },
    Ground,
    Sky { has_hills: bool, has_stars: bool },
    Spark,
    Smooth,
    Tag,
}

impl Shader {
    /// Its text, and the names that choose among that.
    fn source(self) -> (&'static str, Vec<&'static str>) {
        let chosen = |names: &[(&'static str, bool)]| names.iter().filter(|it| it.1).map(|it| it.0).collect();
        match self {
            Self::Solid { lighting, is_textured, is_skinned, is_cut } => {
                let lighting = ["PIXELS", "POINTS", "FACETS", "UNLIT", "SHADOW"][lighting as usize];
                let names =
                    [(lighting, true), ("TEXTURED", is_textured), ("SKINNED", is_skinned), ("CUT", is_cut)];
                (include_str!("glsl/solid.glsl"), chosen(&names))
            }
            Self::Ground => (include_str!("glsl/backdrop.glsl"), vec![]),
            Self::Sky { has_hills, has_stars } => (
                include_str!("glsl/backdrop.glsl"),
                chosen(&[("SKY", true), ("HILLS", has_hills), ("STARS", has_stars)]),
            ),
            Self::Spark => (include_str!("glsl/spark.glsl"), vec![]),
            Self::Smooth => (include_str!("glsl/smooth.glsl"), vec![]),
            Self::Tag => (include_str!("glsl/tag.glsl"), vec![]),
        }
    }

    /// True if its pixels read the air.
    fn is_aired(self) -> bool {
        matches!(self, Self::Solid { lighting: Lighting::Pixels, .. } | Self::Ground | Self::Sky { .. })
    }

    fn is_lamplit(self) -> bool {
        use Lighting::{Facets, Pixels, Points};
        matches!(self, Self::Solid { lighting: Pixels | Points | Facets, .. } | Self::Ground | Self::Spark)
    }
}

pub(super) struct Shaders {
    context: Rc<Context>,
    is_software: bool,
    /// By quality and count of lamps too. There are a few hundred at most, and a world uses a dozen.
    programs: RefCell<HashMap<(Shader, Quality, usize), Rc<Program>>>,
}

impl Shaders {
    pub(super) fn new(context: &Rc<Context>, is_software: bool) -> Self {
        Self { context: context.clone(), is_software, programs: RefCell::default() }
    }

    pub(super) fn get(&self, shader: Shader, quality: Quality, lamps: usize) -> Result<Rc<Program>> {
        let key = (shader, quality, if shader.is_lamplit() { lamps } else { 0 });
        if let Some(program) = self.programs.borrow().get(&key) {
            return Ok(program.clone());
        }
        let [vertex, fragment] = sources(key, self.is_software);
        let program = Rc::new(Program::from_source(&self.context, &vertex, &fragment, None)?);
        self.programs.borrow_mut().insert(key, program.clone());
        Ok(program)
    }
}

fn sources((shader, quality, lamps): (Shader, Quality, usize), is_software: bool) -> [String; 2] {
    let (settings, (body, names)) = (quality.settings(), shader.source());
    // Fine is left as a graphics card gets it, so that every screenshot tries that form.
    let relays = is_software && quality != Quality::Fine && shader.is_aired();
    let constants = [
        ("AIR", (air::ROWS + 2 * lamps).to_string()),
        ("LAMPS", lamps.to_string()),
        ("RELAY", u8::from(relays).to_string()),
        ("DETAIL", settings.detail.to_string()),
        ("SHADOW_TAPS", settings.shadow_taps.to_string()),
        ("SHADOW_BLUR", format!("{:?}", settings.shadow_blur)),
        ("SHADOW_TEXELS", format!("{}.0", settings.shadow_texels)),
        ("SHADOW_DEPTH", format!("{:?}", shadows::DEPTH)),
        ("SKIN_TEXELS", skins::WIDTH.to_string()),
    ];
    let constants = constants.into_iter().chain(names.into_iter().map(|name| (name, "1".into())));
    let constants: String = constants.map(|(name, value)| format!("#define {name} {value}\n")).collect();
    let common = include_str!("glsl/common.glsl");
    ["#define VERTEX\n#define VARYING out", "#define VARYING in"]
        .map(|stage| format!("#version 330 core\n{stage}\n{constants}{common}{body}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Programs are built on demand, so a fault in a rare one would otherwise wait for a user.
    #[test]
    fn every_kind_of_program_builds_with_the_most_lamps() {
        let context = crate::egl::context().unwrap();
        let solid =
            |lighting, all| Shader::Solid { lighting, is_textured: all, is_skinned: all, is_cut: all };
        let solids =
            [Lighting::Pixels, Lighting::Unlit, Lighting::Shadow].map(|lighting| solid(lighting, true));
        let others = [
            solid(Lighting::Facets, false),
            Shader::Solid { lighting: Lighting::Points, is_textured: true, is_skinned: true, is_cut: false },
            Shader::Ground,
            Shader::Sky { has_hills: true, has_stars: true },
            Shader::Spark,
        ];
        let shaders = Shaders::new(&context, true);
        for quality in [Quality::Plain, Quality::Brisk, Quality::Fine] {
            for shader in solids.into_iter().chain(others) {
                shaders.get(shader, quality, 8).unwrap_or_else(|cause| panic!("{quality}: {cause}"));
            }
        }
    }
}
