//! Draws a view with OpenGL 3.3. It is the same code for a window, a screenshot and a benchmark.

mod canvas;
mod mesh;
mod shadows;
mod solids;
mod tags;

use std::rc::Rc;

use canvas::Canvas;
use glam::{DVec2, DVec3, Mat3, Mat4, Vec3, Vec4};
use glium::backend::Context;
use glium::index::{NoIndices, PrimitiveType};
use glium::uniforms::{
    DepthTextureComparison, MagnifySamplerFilter, MinifySamplerFilter, SamplerWrapFunction, UniformValue,
    Uniforms,
};
use glium::vertex::EmptyVertexAttributes;
use glium::{BackfaceCullingMode, Depth, DepthTest, DrawParameters, Program, Surface, uniform};
use shadows::{Coverage, Shadows};
use solids::{Pass, Solids};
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

const MAX_LIGHTS: usize = 8;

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

    fn samples(self) -> u32 {
        if self == Self::Fine { 4 } else { 1 }
    }

    /// Links two shaders, each behind the constants that it shares with this code.
    fn program(self, context: &Rc<Context>, vertex: &str, fragment: &str) -> Result<Program> {
        let head = format!(
            "#version 330 core\n#define MAX_LIGHTS {MAX_LIGHTS}\n#define SHADOW_TEXELS {}.0\n\
             #define SHADOW_DEPTH {:?}\n#define SOFT_SHADOWS {}\n",
            shadows::TEXELS,
            shadows::DEPTH,
            u8::from(self == Self::Fine),
        );
        let common = include_str!("glsl/common.glsl");
        Ok(Program::from_source(
            context,
            &format!("{head}{vertex}"),
            &format!("{head}{common}{fragment}"),
            None,
        )?)
    }
}

pub(crate) struct Renderer {
    context: Rc<Context>,
    quality: Quality,
    canvas: Canvas,
    solids: Solids,
    shadows: Shadows,
    tags: Tags,
    solid: Program,
    ground: Program,
    sky: Program,
}

impl Renderer {
    pub(crate) fn new(
        context: &Rc<Context>,
        size: (u32, u32),
        quality: Quality,
    ) -> std::result::Result<Self, Error> {
        let build = || -> Result<Self> {
            let program = |vertex, fragment| quality.program(context, vertex, fragment);
            let (solid, backdrop) = (include_str!("glsl/solid.vert"), include_str!("glsl/backdrop.vert"));
            Ok(Self {
                context: context.clone(),
                quality,
                canvas: Canvas::new(context, size, quality.samples())?,
                solids: Solids::new(context)?,
                shadows: Shadows::new(context, program(solid, "void main() {}")?)?,
                tags: Tags::new(
                    context,
                    program(include_str!("glsl/tag.vert"), include_str!("glsl/tag.frag"))?,
                )?,
                solid: program(solid, include_str!("glsl/solid.frag"))?,
                ground: program(backdrop, include_str!("glsl/ground.frag"))?,
                sky: program(backdrop, include_str!("glsl/sky.frag"))?,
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
            self.canvas = Canvas::new(&self.context, size, self.quality.samples())?;
        }
        let eye = view.camera.eye();
        let placed = solids::place(view, eye);
        let coverage = Coverage::new(&view.camera);
        self.shadows.cast(&self.solids, &placed, &coverage)?;

        let half = Camera::half_extent(DVec2::new(size.0.into(), size.1.into())).as_vec2();
        let rotation = view.camera.rotation().as_quat();
        let lens =
            Mat4::from_cols(Vec4::X / half.x, Vec4::Y / half.y, -Vec4::Z - Vec4::W, Vec4::Z * -2.0 * NEAR);
        let to_clip = lens * Mat4::from_quat(rotation.inverse());
        let sharpness = size.1 as f32 / (2.0 * half.y);
        let shadow_map = (self.shadows.texture.sampled())
            .minify_filter(MinifySamplerFilter::Linear)
            .magnify_filter(MagnifySamplerFilter::Linear)
            .wrap_function(SamplerWrapFunction::Clamp)
            .depth_texture_comparison(Some(DepthTextureComparison::LessOrEqual));
        let lamps = Lamps::nearest(view);
        let uniforms = |horizon: [f32; 2]| {
            let others = uniform! {
                to_clip: to_clip.to_cols_array_2d(),
                to_ray: (Mat3::from_quat(rotation) * Mat3::from_diagonal(half.extend(1.0))).to_cols_array_2d(),
                horizon: horizon,
                pixel_size: 1.0 / sharpness,
                eye_height: eye.y as f32,
                eye_on_ground: [eye.x, eye.z].map(|far| (far - (far / GROUND_PERIOD).round() * GROUND_PERIOD) as f32),
                to_sun: TO_SUN.normalize().as_vec3().to_array(),
                shadow_map: shadow_map,
                sun_space: coverage.sun_space.to_cols_array_2d(),
                near_shadow: coverage.maps[0].to_array(),
                far_shadow: coverage.maps[1].to_array(),
            };
            WithLamps(&lamps, others)
        };

        // Near things first, so that what they hide is never shaded.
        let mut target = self.canvas.target()?;
        target.clear_depth(1.0);
        let pass = Pass { to_clip, sharpness, program: &self.solid, parameters: opaque() };
        self.solids.draw(&mut target, &placed, &pass, &uniforms([0.0; 2]))?;
        // The sky reaches a little below the horizon, so that rounding leaves no seam.
        let ground = [2.0 * NEAR / eye.y as f32, 0.0];
        for (program, horizon) in [(&self.ground, ground), (&self.sky, [-1e-4, -1e-6])] {
            let (corners, triangle) =
                (EmptyVertexAttributes { len: 3 }, NoIndices(PrimitiveType::TrianglesList));
            target.draw(corners, triangle, program, &uniforms(horizon), &opaque())?;
        }
        self.tags.draw(&mut target, view, to_clip)?;
        self.canvas.resolve()
    }
}

fn opaque() -> DrawParameters<'static> {
    DrawParameters {
        depth: Depth { test: DepthTest::IfLessOrEqual, write: true, ..Depth::default() },
        backface_culling: BackfaceCullingMode::CullClockwise,
        ..DrawParameters::default()
    }
}

/// The point lights that count: for each, its place and one over its range, and its colour.
struct Lamps(Vec<(Vec4, Vec3)>);

impl Lamps {
    fn nearest(view: &View) -> Self {
        let eye = view.camera.eye();
        let lamps =
            view.layout.lights.iter().map(|light| ((light.at - eye).extend(1.0 / light.range), light.color));
        let mut lamps: Vec<_> = lamps.map(|(place, color)| (place.as_vec4(), color)).collect();
        lamps.retain(|(place, _)| place.length_squared().is_finite());
        lamps.sort_by(|a, b| a.0.truncate().length_squared().total_cmp(&b.0.truncate().length_squared()));
        lamps.truncate(MAX_LIGHTS);
        Self(lamps)
    }
}

/// `uniform!` cannot name the elements of an array.
struct WithLamps<'a, U>(&'a Lamps, U);

impl<U: Uniforms> Uniforms for WithLamps<'_, U> {
    fn visit_values<'a, F: FnMut(&str, UniformValue<'a>)>(&'a self, mut visit: F) {
        let Self(Lamps(lamps), others) = self;
        visit("light_count", UniformValue::SignedInt(lamps.len() as i32));
        for (index, (place, color)) in lamps.iter().enumerate() {
            visit(&format!("light_place[{index}]"), UniformValue::Vec4(place.to_array()));
            visit(&format!("light_color[{index}]"), UniformValue::Vec3(color.to_array()));
        }
        others.visit_values(visit);
    }
}
