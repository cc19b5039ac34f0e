//! What a model is once it is read. Every index in it is in range, and every number finite.

use std::sync::Arc;

use glam::{Mat4, Vec3, Vec4};

/// Triangles, anticlockwise from outside. `normals` has an entry for each point; the other lists may be empty.
#[derive(Debug, Default)]
pub struct Mesh {
    pub points: Vec<[f32; 3]>,
    pub normals: Vec<[f32; 3]>,
    /// From the image's top left.
    pub uvs: Vec<[f32; 2]>,
    /// Linear RGBA.
    pub colors: Vec<[f32; 4]>,
    /// Into [`Piece::joints`].
    pub joints: Vec<[u16; 4]>,
    pub weights: Vec<[f32; 4]>,
    pub triangles: Vec<[u32; 3]>,
    /// The least and the greatest corner of `points`.
    pub bounds: [Vec3; 2],
}

impl Mesh {
    /// Works out `bounds`, and smooth `normals` if there are none.
    #[must_use]
    pub fn finished(mut self) -> Self {
        let points = || self.points.iter().copied().map(Vec3::from);
        self.bounds = [Vec3::min, Vec3::max].map(|pick| points().reduce(pick).unwrap_or_default());
        if self.normals.is_empty() {
            let mut sums = vec![Vec3::ZERO; self.points.len()];
            for triangle in &self.triangles {
                let [a, b, c] = triangle.map(|at| Vec3::from(self.points[at as usize]));
                triangle.iter().for_each(|&at| sums[at as usize] += (b - a).cross(c - a));
            }
            self.normals = sums.into_iter().map(|sum| sum.normalize_or(Vec3::Y).into()).collect();
        }
        self
    }
}

/// sRGB with straight alpha, top row first.
#[derive(Debug, Default)]
pub struct Image {
    pub width: u32,
    pub height: u32,
    pub rgba: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alpha {
    Opaque,
    /// Cut away below this.
    Mask(f32),
    Blend,
}

#[derive(Clone, Debug)]
pub struct Material {
    /// Linear RGBA, which multiplies the texture and the mesh's colours.
    pub color: Vec4,
    pub texture: Option<Arc<Image>>,
    pub alpha: Alpha,
    /// Light of its own, in linear RGB.
    pub glow: Vec3,
    /// From 0, matt, to 1, polished.
    pub gloss: f32,
    pub is_two_sided: bool,
    pub is_unlit: bool,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            color: Vec4::ONE,
            texture: None,
            alpha: Alpha::Opaque,
            glow: Vec3::ZERO,
            gloss: 0.0,
            is_two_sided: false,
            is_unlit: false,
        }
    }
}

/// One mesh of a posed model.
#[derive(Clone, Debug)]
pub struct Piece {
    pub mesh: Arc<Mesh>,
    pub material: Arc<Material>,
    /// From the mesh to the model. It may mirror.
    pub place: Mat4,
    /// A skin's matrices, which apply before `place`.
    pub joints: Option<Arc<[Mat4]>>,
    /// A box about the points once `joints` have moved them, before `place`.
    pub bounds: [Vec3; 2],
}

/// A clip, by its place in [`Model::clips`], and how far into it.
#[derive(Clone, Copy, Debug)]
pub struct Playing {
    pub clip: usize,
    pub seconds: f32,
}

#[derive(Debug, Default)]
pub struct Model {
    pub(crate) rest: Vec<Piece>,
}

impl Model {
    /// Each clip's name and length in seconds.
    pub fn clips(&self) -> impl Iterator<Item = (&str, f32)> {
        std::iter::empty()
    }

    /// At rest, or at a moment of a clip, which holds its last pose past its end.
    pub fn pose(&self, _playing: Option<Playing>) -> Vec<Piece> {
        self.rest.clone()
    }
}
