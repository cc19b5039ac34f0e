//! What a model is once it is read. Every index in it is in range, and every number finite.

use std::sync::Arc;

use glam::{Mat4, Vec3, Vec4};

use crate::clip::{Clip, Local};

/// Triangles, anticlockwise from outside. `normals` has an entry for each point; the other lists may be empty.
#[derive(Clone, Debug, Default)]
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

impl Material {
    /// With every number in its range, whatever a file said.
    pub(crate) fn bounded(self) -> Self {
        const BRIGHTEST: f32 = 100.0;
        let bound = |number: f32, most| if number.is_nan() { 0.0 } else { number.clamp(0.0, most) };
        Self {
            color: self.color.map(|part| bound(part, 1.0)),
            glow: self.glow.map(|part| bound(part, BRIGHTEST)),
            gloss: bound(self.gloss, 1.0),
            ..self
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

#[derive(Debug)]
pub(crate) struct Node {
    /// It comes earlier.
    pub(crate) parent: Option<usize>,
    pub(crate) local: Local,
}

/// For each joint, its node, and the matrix from the mesh to that node.
pub(crate) type Skin = Vec<(usize, Mat4)>;

/// A mesh on a node.
#[derive(Clone, Debug)]
pub(crate) struct Placed {
    pub(crate) node: usize,
    pub(crate) skin: Option<usize>,
    pub(crate) mesh: Arc<Mesh>,
    pub(crate) material: Arc<Material>,
    /// Each joint that moves points of the mesh, with a box about those points.
    pub(crate) reaches: Arc<[(usize, [Vec3; 2])]>,
}

#[derive(Debug, Default)]
pub struct Model {
    pub(crate) nodes: Vec<Node>,
    pub(crate) skins: Vec<Skin>,
    pub(crate) placed: Vec<Placed>,
    pub(crate) clips: Vec<Clip>,
}

impl Model {
    /// Each clip's name and length in seconds.
    pub fn clips(&self) -> impl Iterator<Item = (&str, f32)> {
        self.clips.iter().map(|clip| (clip.name.as_str(), clip.seconds))
    }

    /// At rest, or at a moment of a clip, which holds its last pose past its end.
    pub fn pose(&self, playing: Option<Playing>) -> Vec<Piece> {
        let places = self.places(playing);
        let skins: Vec<_> = self.skins.iter().map(|skin| bend(skin, &places)).collect();
        let piece = |placed: &Placed| {
            let (place, joints, bounds) = match placed.skin {
                None => (places[placed.node], None, placed.mesh.bounds),
                Some(skin) => {
                    let (place, joints) = skins[skin].as_ref()?;
                    let boxes = placed.reaches.iter().map(|&(joint, bounds)| moved(bounds, joints[joint]));
                    (*place, Some(joints.clone()), boxes.reduce(union).unwrap_or_default())
                }
            };
            let is_finite = moved(bounds, place).iter().all(|corner| corner.is_finite());
            let (mesh, material) = (placed.mesh.clone(), placed.material.clone());
            is_finite.then_some(Piece { mesh, material, place, joints, bounds })
        };
        self.placed.iter().filter_map(piece).collect()
    }

    /// From each node to the model.
    fn places(&self, playing: Option<Playing>) -> Vec<Mat4> {
        let mut locals: Vec<_> = self.nodes.iter().map(|node| node.local).collect();
        if let Some(Playing { clip, seconds }) = playing {
            for track in self.clips.get(clip).iter().flat_map(|clip| &clip.tracks) {
                track.apply(seconds, &mut locals[track.node]);
            }
        }
        let mut places = Vec::<Mat4>::with_capacity(locals.len());
        for (node, local) in self.nodes.iter().zip(locals) {
            places.push(node.parent.map_or(local.matrix(), |parent| places[parent] * local.matrix()));
        }
        places
    }

    /// # Errors
    /// If there is nothing to draw.
    pub(crate) fn checked(self) -> Result<Self, String> {
        if self.placed.is_empty() {
            return Err("it has no triangles".into());
        }
        if self.pose(None).len() < self.placed.len() {
            return Err("it places a mesh infinitely far away".into());
        }
        Ok(self)
    }
}

/// A piece's `place` and `joints`. A skeleton's mirroring goes in the place, where it turns faces over.
fn bend(skin: &Skin, places: &[Mat4]) -> Option<(Mat4, Arc<[Mat4]>)> {
    let joints = skin.iter().map(|&(node, unbind)| places[node] * unbind);
    let mirrors = joints.clone().all(|joint| joint.determinant() < 0.0);
    let place = Mat4::from_scale(Vec3::new(if mirrors { -1.0 } else { 1.0 }, 1.0, 1.0));
    Some((place, joints.map(|joint| joint.is_finite().then(|| place * joint)).collect::<Option<_>>()?))
}

fn moved([least, greatest]: [Vec3; 2], by: Mat4) -> [Vec3; 2] {
    let middle = by.transform_point3(least.midpoint(greatest));
    let reach = by.abs().transform_vector3((greatest - least) / 2.0);
    [middle - reach, middle + reach]
}

pub(crate) fn union(a: [Vec3; 2], b: [Vec3; 2]) -> [Vec3; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}
