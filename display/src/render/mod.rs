//! Draws a view with OpenGL 3.3. It is the same code for a window, a screenshot and a benchmark.

mod canvas;
mod lamps;
mod mesh;
mod shaders;
mod shadows;
mod solids;
mod tags;
mod tiles;

use std::rc::Rc;

use canvas::Canvas;
use glam::{DVec2, DVec3, Mat3, Mat4, Vec4};
use glium::backend::Context;
use glium::index::{NoIndices, PrimitiveType};
use glium::uniforms::Uniforms;
use glium::vertex::EmptyVertexAttributes;
use glium::{BackfaceCullingMode, Depth, DepthTest, DrawParameters, Program, Surface, uniform};
use lamps::{Lamps, WithLamps};
use shaders::Shaders;
use shadows::Shadows;
use solids::{Pass, Placed, Solids};
use tags::Tags;

use crate::camera::Camera;
use crate::navigator::View;
use crate::{Error, Picture};

/// glium has an error type for each operation, and all that a user can do with one is read it.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Mid-afternoon, over the left shoulder of someone who looks along -Z.
const TO_SUN: DVec3 = DVec3::new(-0.66, 0.62, 0.42);

/// The near plane, in metres. There is no far one.
const NEAR: f32 = 0.1;

/// The ground's pattern repeats after this many metres: 4096 cells of its coarsest noise.
const GROUND_PERIOD: f64 = 32768.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quality {
    /// What a software renderer can draw at an interactive rate.
    Brisk,
    Fine,
}

impl Quality {
    /// The best that `context` can keep up from frame to frame.
    pub(crate) fn sustained_by(context: &Context) -> Self {
        let renderer = context.get_opengl_renderer_string();
        let is_software = ["llvmpipe", "softpipe", "Software"].iter().any(|name| renderer.contains(name));
        if is_software { Self::Brisk } else { Self::Fine }
    }

    /// Scales the detail of round shapes. A software renderer shades every sliver of a triangle as a
    /// block of sixteen pixels.
    fn roundness(self) -> f32 {
        match self {
            Self::Brisk => 0.55,
            Self::Fine => 1.3,
        }
    }

    /// The side of each shadow map.
    fn shadow_texels(self) -> u32 {
        match self {
            Self::Brisk => 1024,
            Self::Fine => 2048,
        }
    }
}

pub(crate) struct Renderer {
    context: Rc<Context>,
    quality: Quality,
    canvas: Canvas,
    solids: Solids,
    shadows: Shadows,
    tags: Tags,
    shaders: Shaders,
}

impl Renderer {
    pub(crate) fn new(
        context: &Rc<Context>,
        size: (u32, u32),
        quality: Quality,
    ) -> std::result::Result<Self, Error> {
        let build = || -> Result<Self> {
            Ok(Self {
                context: context.clone(),
                quality,
                canvas: Canvas::new(context, size, quality)?,
                solids: Solids::new(context)?,
                shadows: Shadows::new(context, quality.shadow_texels())?,
                tags: Tags::new(context)?,
                shaders: Shaders::new(context, quality)?,
            })
        };
        build().map_err(|cause| Error::NoGl(cause.to_string()))
    }

    /// Draws `view` on the canvas, which takes the size `size`.
    pub(crate) fn draw(&mut self, view: &View, size: (u32, u32)) -> std::result::Result<(), Error> {
        self.paint(view, size).map_err(|cause| Error::Draw(cause.to_string()))
    }

    pub(crate) fn copy_to(&self, surface: &impl Surface) {
        self.canvas.copy_to(surface);
    }

    pub(crate) fn picture(&self) -> Picture {
        self.canvas.picture()
    }

    fn paint(&mut self, view: &View, size: (u32, u32)) -> Result<()> {
        if size != self.canvas.size() {
            self.canvas = Canvas::new(&self.context, size, self.quality)?;
        }
        let eye = view.camera.eye();
        let placed = solids::place(view, eye);
        let coverage = self.shadows.cast(&self.solids, &placed, &view.camera, &self.shaders.shadow)?;

        let half = Camera::half_extent(DVec2::new(size.0.into(), size.1.into())).as_vec2();
        let rotation = view.camera.rotation().as_quat();
        let lens =
            Mat4::from_cols(Vec4::X / half.x, Vec4::Y / half.y, -Vec4::Z - Vec4::W, Vec4::Z * -2.0 * NEAR);
        let to_clip = lens * Mat4::from_quat(rotation.inverse());
        let sharpness = size.1 as f32 / (2.0 * half.y);
        let lamps = Lamps::nearest(view);
        let surfaces = if lamps.is_empty() { &self.shaders.sunlit } else { &self.shaders.lamplit };
        let to_ray = Mat3::from_quat(rotation) * Mat3::from_diagonal(half.extend(1.0));
        let wrap = |far: f64| (far - (far / GROUND_PERIOD).round() * GROUND_PERIOD) as f32;
        let uniforms = |horizon: [f32; 2]| {
            let others = uniform! {
                to_clip: to_clip.to_cols_array_2d(),
                to_ray: to_ray.to_cols_array_2d(),
                horizon: horizon,
                pixel_size: 1.0 / sharpness,
                eye_height: eye.y as f32,
                eye_on_ground: [wrap(eye.x), wrap(eye.z)],
                to_sun: TO_SUN.normalize().as_vec3().to_array(),
                shadow_map: self.shadows.sampler(),
                sun_space: coverage.sun_space.to_cols_array_2d(),
                near_shadow: coverage.maps[0].to_array(),
                far_shadow: coverage.maps[1].to_array(),
            };
            WithLamps(&lamps, others)
        };

        // Solids first, so that the ground and sky behind them are never shaded.
        let mut draft = self.canvas.draft()?;
        draft.clear_depth(1.0);
        let pass = Pass {
            to_clip,
            sharpness: sharpness * self.quality.roundness(),
            program: &surfaces.solid,
            parameters: opaque(),
        };
        self.solids.draw(&mut draft, &placed, &pass, &uniforms([0.0; 2]))?;
        cover(&mut draft, &surfaces.ground, &uniforms([2.0 * NEAR / eye.y as f32, 0.0]))?;
        // The sky reaches a little below the horizon, so that rounding leaves no seam.
        cover(&mut draft, &self.shaders.sky, &uniforms([-1e-4, -1e-6]))?;
        let edges = || tiles::covering(placed.iter().map(Placed::bounding_box), to_clip);
        self.canvas.finish(&self.shaders.smooth, edges, |image| {
            self.tags.draw(image, &self.shaders.tag, view, to_clip)
        })
    }
}

/// Draws the one triangle that `program` makes up by itself.
fn cover(target: &mut impl Surface, program: &Program, uniforms: &impl Uniforms) -> Result<()> {
    let (corners, triangle) = (EmptyVertexAttributes { len: 3 }, NoIndices(PrimitiveType::TrianglesList));
    Ok(target.draw(corners, triangle, program, uniforms, &opaque())?)
}

fn opaque() -> DrawParameters<'static> {
    DrawParameters {
        depth: Depth { test: DepthTest::IfLessOrEqual, write: true, ..Depth::default() },
        backface_culling: BackfaceCullingMode::CullClockwise,
        ..DrawParameters::default()
    }
}
