//! Builds the programs of `glsl/`.

use std::rc::Rc;

use glium::Program;
use glium::backend::Context;

use super::{Quality, Result, lamps, shadows};

const COMMON: &str = include_str!("glsl/common.glsl");
const SOLID: &str = include_str!("glsl/solid.vert");
const BACKDROP: &str = include_str!("glsl/backdrop.vert");

/// The programs that light falls on.
pub(super) struct Surfaces {
    pub(super) solid: Program,
    pub(super) ground: Program,
}

pub(super) struct Shaders {
    /// Without point lights, and with them: a scene that has none does not pay for them.
    pub(super) sunlit: Surfaces,
    pub(super) lamplit: Surfaces,
    pub(super) sky: Program,
    pub(super) shadow: Program,
    pub(super) tag: Program,
    pub(super) smooth: Program,
}

impl Shaders {
    pub(super) fn new(context: &Rc<Context>, quality: Quality) -> Result<Self> {
        let constants = [
            ("MAX_LIGHTS", lamps::MOST.to_string()),
            ("SHADOW_TEXELS", format!("{}.0", quality.shadow_texels())),
            ("SHADOW_DEPTH", format!("{:?}", shadows::DEPTH)),
            ("FINE", u8::from(quality == Quality::Fine).to_string()),
        ];
        let constants = constants.map(|(name, value)| format!("#define {name} {value}\n")).concat();
        let link = |options: &str, vertex: &str, fragment: &str| -> Result<Program> {
            let head = format!("#version 330 core\n{constants}{options}\n");
            let (vertex, fragment) = ([&head, vertex].concat(), [&head, COMMON, fragment].concat());
            Ok(Program::from_source(context, &vertex, &fragment, None)?)
        };
        let surfaces = |options| -> Result<Surfaces> {
            let solid = link(options, SOLID, include_str!("glsl/solid.frag"))?;
            Ok(Surfaces { solid, ground: link(options, BACKDROP, include_str!("glsl/ground.frag"))? })
        };
        Ok(Self {
            sunlit: surfaces("")?,
            lamplit: surfaces("#define LAMPS")?,
            sky: link("", BACKDROP, include_str!("glsl/sky.frag"))?,
            shadow: link("", SOLID, "void main() {}")?,
            tag: link("", include_str!("glsl/tag.vert"), include_str!("glsl/tag.frag"))?,
            smooth: link("", include_str!("glsl/smooth.vert"), include_str!("glsl/smooth.frag"))?,
        })
    }
}
