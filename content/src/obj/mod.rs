//! Reads Wavefront OBJ.

mod materials;
mod tidy;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use earcut::Earcut;
use glam::{DVec3, Mat4, Vec3};

use self::materials::Materials;
use self::tidy::{FLAT, Tidy};
use crate::clip::Local;
use crate::model::{Node, Placed};
use crate::reading::{Reading, text};
use crate::{Mesh, Model};

pub(crate) fn read(bytes: &[u8], reading: &mut Reading<'_, '_>) -> Result<Model, String> {
    let text = text(bytes);
    let tidy = Tidy::of(&text)?;
    let options = tobj::LoadOptions { single_index: true, ..Default::default() };
    let parsed = tobj::load_obj_buf(&mut tidy.text.as_bytes(), &options, |_| Ok(Default::default()));
    let (runs, _) = parsed.map_err(|error| format!("it is damaged: {error}"))?;

    let mut builders = BTreeMap::<usize, Builder>::new();
    for (run, parsed) in tidy.runs.iter().zip(runs) {
        builders.entry(run.material).or_default().add(&parsed.mesh, run.smoothing);
    }
    if tidy.has_lines {
        reading.warn("its points, lines and curves are not shown");
    }
    let materials = Materials::read(&tidy.libraries, reading);
    let place = |(material, builder): (usize, Builder)| {
        let mut mesh = builder.finish(tidy.has_colors.then_some(tidy.white));
        let material = materials.dress(tidy.materials[material], &mut mesh, reading).into();
        Placed { node: 0, skin: None, mesh: mesh.finished().into(), material, reaches: Arc::default() }
    };
    let placed = builders.into_iter().map(place).collect();
    let nodes = vec![Node { parent: None, local: Local::Fixed(Mat4::IDENTITY) }];
    Model { nodes, placed, ..Model::default() }.checked()
}

/// The faces of one material.
#[derive(Default)]
struct Builder {
    mesh: Mesh,
    has_uvs: bool,
    /// The points whose normals the faces about them decide, each with its smoothing group.
    smoothed: Vec<(usize, u32)>,
    earcut: Earcut<f64>,
}

impl Builder {
    fn add(&mut self, from: &tobj::Mesh, smoothing: u32) {
        self.has_uvs |= !from.texcoords.is_empty();
        let points = from.positions.as_chunks::<3>().0;
        let is_flat = from.normals.is_empty() && smoothing == FLAT;
        let first = self.mesh.points.len();
        if !is_flat {
            (0..points.len()).for_each(|point| self.add_point(from, point));
        }
        let mut rest = &from.indices[..];
        let mut sizes = from.face_arities.iter().map(|&size| size as usize);
        while let Some(face) = rest.split_off(..sizes.next().unwrap_or(3)) {
            let corners: Vec<_> = face.iter().map(|&at| Vec3::from(points[at as usize]).as_dvec3()).collect();
            let fan = corners[1..].windows(2).map(|edge| (edge[0] - corners[0]).cross(edge[1] - corners[0]));
            let normal = fan.sum::<DVec3>().normalize_or_zero();
            let mut face: Vec<_> = face.iter().map(|&at| at as usize).collect();
            for point in &mut face {
                if is_flat {
                    self.add_point(from, *point);
                }
                *point = if is_flat { self.mesh.points.len() - 1 } else { first + *point };
                if from.normals.is_empty() {
                    let sum = &mut self.mesh.normals[*point];
                    *sum = (Vec3::from(*sum) + normal.as_vec3()).into();
                }
            }
            let triangles = cut(&corners, normal, &mut self.earcut);
            self.mesh.triangles.extend(triangles.iter().map(|triangle| triangle.map(|at| face[at] as u32)));
        }
        if from.normals.is_empty() && !is_flat {
            self.smoothed.extend((first..self.mesh.points.len()).map(|point| (point, smoothing)));
        }
    }

    fn add_point(&mut self, from: &tobj::Mesh, at: usize) {
        let mesh = &mut self.mesh;
        mesh.points.push(from.positions.as_chunks().0[at]);
        mesh.normals.push(from.normals.as_chunks().0.get(at).copied().unwrap_or_default());
        mesh.uvs.push(from.texcoords.as_chunks().0.get(at).copied().unwrap_or_default());
        mesh.colors.extend(from.vertex_color.as_chunks().0.get(at).map(|&[r, g, b]| [r, g, b, 1.0]));
    }

    /// `white` is the greatest number in a colour, if points have colours.
    fn finish(self, white: Option<f32>) -> Mesh {
        let mut mesh = self.mesh;
        // A seam in the texture parts points that are one for the light.
        let mut sums = HashMap::<_, Vec3>::new();
        let key = |&(point, group): &(usize, u32)| (mesh.points[point].map(|it| (it + 0.0).to_bits()), group);
        for point in &self.smoothed {
            *sums.entry(key(point)).or_default() += Vec3::from(mesh.normals[point.0]);
        }
        for point in &self.smoothed {
            mesh.normals[point.0] = sums[&key(point)].into();
        }
        mesh.normals.iter_mut().for_each(|it| *it = Vec3::from(*it).normalize_or(Vec3::Y).into());
        if !self.has_uvs {
            mesh.uvs = Vec::new();
        }
        for color in &mut mesh.colors {
            color[..3].iter_mut().for_each(|part| *part = linear(*part / white.unwrap_or(1.0)));
        }
        mesh
    }
}

/// A face's triangles, which turn as it does.
fn cut(corners: &[DVec3], normal: DVec3, earcut: &mut Earcut<f64>) -> Vec<[usize; 3]> {
    let turn = |[a, b, c]: [usize; 3]| (corners[b] - corners[a]).cross(corners[c] - corners[a]).dot(normal);
    let fan: Vec<_> = (2..corners.len()).map(|last| [0, last - 1, last]).collect();
    let bends = (0..corners.len()).map(|at| [0, 1, 2].map(|step| (at + step) % corners.len()));
    if corners.len() == 3 || bends.map(turn).all(|turn| turn >= 0.0) {
        return fan;
    }
    // Dropping an axis keeps equal the points that join a ring to its hole.
    let axis = normal.abs().max_position();
    let mut indices = Vec::<usize>::new();
    earcut.earcut(corners.iter().map(|it| [it[(axis + 1) % 3], it[(axis + 2) % 3]]), &[], &mut indices);
    let facing = |&[a, b, c]: &[usize; 3]| if turn([a, b, c]) < 0.0 { [a, c, b] } else { [a, b, c] };
    if indices.is_empty() { fan } else { indices.as_chunks().0.iter().map(facing).collect() }
}

/// Scanners and modellers write a point's colour in sRGB.
fn linear(part: f32) -> f32 {
    let part = part.clamp(0.0, 1.0);
    if part <= 0.04045 { part / 12.92 } else { ((part + 0.055) / 1.055).powf(2.4) }
}
