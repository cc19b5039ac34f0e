//! glTF's primitives, as triangles.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{Affine2, Vec2, Vec3, Vec4};
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::validation::Checked::Valid;
use gltf::json::{self, Accessor, Index, Root};

use super::accessors::{Accessors, size};
use super::materials::{Look, Materials};
use super::{damaged, get};
use crate::Mesh;
use crate::limits::{MAX_POINTS, within};
use crate::model::{Placed, union};
use crate::reading::Reading;

/// The triangles that [`read`] will make of it.
pub(super) fn count(root: &Root, primitive: &Primitive) -> Result<usize, String> {
    let Some(points) = attribute(primitive, Semantic::Positions) else { return Ok(0) };
    let corners = size(get(&root.accessors, primitive.indices.unwrap_or(points), "accessor")?.count);
    Ok(match primitive.mode {
        Valid(Mode::Triangles) => corners / 3,
        Valid(Mode::TriangleStrip | Mode::TriangleFan) => corners.saturating_sub(2),
        _ => 0,
    })
}

/// The pieces are on no node as yet.
pub(super) fn read(
    root: &Root,
    mesh: Index<json::Mesh>,
    accessors: &mut Accessors,
    materials: &mut Materials,
    reading: &mut Reading<'_, '_>,
) -> Result<Vec<Placed>, String> {
    let mut pieces = Vec::new();
    for primitive in &get(&root.meshes, mesh, "mesh")?.primitives {
        let count = count(root, primitive)?;
        if count == 0 {
            reading.warn("its points and lines are not shown");
            continue;
        }
        if primitive.targets.is_some() {
            reading.warn("its morph targets (shape keys) are not shown");
        }
        let look = materials.get(root, primitive.material, accessors, reading)?;
        let mesh = build(primitive, count, &look, accessors)?;
        let reaches = reaches(&mesh);
        pieces.push(Placed { node: 0, skin: None, mesh: mesh.into(), material: look.material, reaches });
    }
    Ok(pieces)
}

fn attribute(primitive: &Primitive, semantic: Semantic) -> Option<Index<Accessor>> {
    primitive.attributes.get(&Valid(semantic)).copied()
}

fn build(
    primitive: &Primitive,
    count: usize,
    look: &Look,
    accessors: &mut Accessors,
) -> Result<Mesh, String> {
    let indices = primitive.indices.map(|indices| accessors.read(indices, 1)).transpose()?;
    let has_alpha = attribute(primitive, Semantic::Colors(0)).is_some_and(|it| accessors.width(it) == Ok(4));
    let mut read = |semantic, width| match attribute(primitive, semantic) {
        Some(accessor) => accessors.read(accessor, width),
        None => Ok(Arc::default()),
    };
    let (points, normals) = (read(Semantic::Positions, 3)?, read(Semantic::Normals, 3)?);
    within(points.len() / 3, MAX_POINTS, "points")?;
    let mut triangles = triangles(primitive, count, indices.as_deref());
    if let Some(corner) = triangles.as_flattened().iter().find(|&&it| it as usize >= points.len() / 3) {
        return Err(damaged(format!("a triangle names point {corner}, which its mesh lacks")));
    }
    // With no normals the standard asks for flat faces, which share no points.
    let kept = renumber(triangles.as_flattened_mut(), points.len() / 3, !normals.is_empty());

    let unit = |normal| Vec3::from(normal).normalize_or(Vec3::Y).into();
    let colors = if has_alpha {
        pick(&read(Semantic::Colors(0), 4)?, &kept, |color| color)?
    } else {
        pick(&read(Semantic::Colors(0), 3)?, &kept, |[r, g, b]| [r, g, b, 1.0])?
    };
    let mut mesh = Mesh {
        points: pick(&points, &kept, |point| point)?,
        normals: pick(&normals, &kept, unit)?,
        uvs: pick(&read(Semantic::TexCoords(look.uv_set), 2)?, &kept, |uv| mapped(uv, look.uv_map))?,
        colors: colors.into_iter().map(|color| color.map(|part| part.clamp(0.0, 1.0))).collect(),
        triangles,
        ..Mesh::default()
    };
    let (joints, weights) = (read(Semantic::Joints(0), 4)?, read(Semantic::Weights(0), 4)?);
    if !joints.is_empty() && !weights.is_empty() {
        mesh.weights = pick(&weights, &kept, shares)?;
        mesh.joints = pick(&joints, &kept, |joints| joints.map(|joint| joint as u16))?;
        // Exporters leave any number where there is no weight.
        let pulls = mesh.joints.as_flattened_mut().iter_mut().zip(mesh.weights.as_flattened());
        pulls.filter(|(_, weight)| **weight == 0.0).for_each(|(joint, _)| *joint = 0);
    }
    Ok(mesh.finished())
}

fn triangles(primitive: &Primitive, count: usize, indices: Option<&[f32]>) -> Vec<[u32; 3]> {
    let corners = |n: usize| match primitive.mode {
        Valid(Mode::TriangleStrip) => [n, n + 1 + n % 2, n + 2 - n % 2],
        Valid(Mode::TriangleFan) => [n + 1, n + 2, 0],
        _ => [3 * n, 3 * n + 1, 3 * n + 2],
    };
    (0..count).map(|n| corners(n).map(|at| indices.map_or(at as u32, |it| it[at] as u32))).collect()
}

/// Gives the points that `corners` use, and makes them count those: primitives may share one long list.
fn renumber(corners: &mut [u32], points: usize, may_share: bool) -> Vec<usize> {
    let (mut kept, mut ordinals) = (Vec::new(), vec![0; points]);
    for corner in corners {
        let ordinal = &mut ordinals[*corner as usize];
        if *ordinal == 0 || !may_share {
            kept.push(*corner as usize);
            *ordinal = kept.len() as u32;
        }
        *corner = *ordinal - 1;
    }
    kept
}

fn pick<const N: usize, T>(
    numbers: &[f32],
    kept: &[usize],
    convert: impl Fn([f32; N]) -> T,
) -> Result<Vec<T>, String> {
    if numbers.is_empty() {
        return Ok(Vec::new());
    }
    let picked = kept.iter().map(|&at| numbers.as_chunks().0.get(at).copied().map(&convert));
    picked.collect::<Option<_>>().ok_or_else(|| damaged("the attributes of a mesh differ in length"))
}

fn mapped(uv: [f32; 2], map: Affine2) -> [f32; 2] {
    Some(map.transform_point2(uv.into())).filter(|uv| uv.is_finite()).unwrap_or(Vec2::ZERO).into()
}

/// Weights that add up to one.
fn shares(weights: [f32; 4]) -> [f32; 4] {
    let weights = Vec4::from(weights).max(Vec4::ZERO);
    let sum = weights.element_sum();
    if sum.is_normal() { weights / sum } else { Vec4::X }.into()
}

/// In the order of the joints.
fn reaches(mesh: &Mesh) -> Arc<[(usize, [Vec3; 2])]> {
    let mut boxes = BTreeMap::new();
    for ((joints, weights), &point) in mesh.joints.iter().zip(&mesh.weights).zip(&mesh.points) {
        let point = [Vec3::from(point); 2];
        for (&joint, _) in joints.iter().zip(weights).filter(|(_, weight)| **weight > 0.0) {
            boxes.entry(usize::from(joint)).and_modify(|it| *it = union(*it, point)).or_insert(point);
        }
    }
    boxes.into_iter().collect()
}
