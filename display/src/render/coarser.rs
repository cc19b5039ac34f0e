//! A dense mesh with fewer of its triangles, for when it is small in the picture. The points stay as they are.

use optimesh::simplifier::{self, Attributes, SimplifyTarget, VertexData};
use orbi_content::Mesh;

/// A mesh with no more triangles is not worth a coarser one.
pub(super) const FEW: usize = 1000;

/// How much a difference in a normal, a place in the texture and a colour counts, beside one of the mesh's size.
const WEIGHTS: [f32; 8] = [0.02, 0.02, 0.02, 1.0, 1.0, 0.2, 0.2, 0.2];

pub(super) struct Level {
    pub(super) indices: Vec<u32>,
    /// How far it strays from the whole mesh, as a part of that one's size.
    pub(super) error: f32,
}

/// Ever coarser. Each has about a third of the triangles of the one before.
pub(super) fn levels(mesh: &Mesh) -> Vec<Level> {
    let looks: Vec<_> = (0..mesh.points.len())
        .map(|at| {
            let ([x, y, z], [u, v]) = (mesh.normals[at], mesh.uvs.get(at).copied().unwrap_or_default());
            let [r, g, b, _] = mesh.colors.get(at).copied().unwrap_or_default();
            [x, y, z, u, v, r, g, b]
        })
        .collect();
    let points = VertexData { positions: mesh.points.as_flattened(), count: looks.len(), stride: 12 };
    let looks =
        Attributes { data: looks.as_flattened(), stride: 32, weights: &WEIGHTS, count: WEIGHTS.len() };
    let mut levels: Vec<Level> = Vec::new();
    loop {
        let (finer, before) =
            levels.last().map_or((mesh.triangles.as_flattened(), 0.0), |it| (&it.indices, it.error));
        if finer.len() <= 3 * FEW {
            return levels;
        }
        // Open edges stay, or the pieces of a model would part.
        let options = simplifier::SIMPLIFY_LOCK_BORDER;
        let target = SimplifyTarget { target_index_count: finer.len() / 9 * 3, target_error: 0.1, options };
        let mut indices = vec![0; finer.len()];
        let (count, error) =
            simplifier::simplify_with_attributes(&mut indices, finer, &points, &looks, None, &target);
        if count == 0 || count > finer.len() * 2 / 3 {
            return levels;
        }
        indices.truncate(count);
        levels.push(Level { indices, error: before + error });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sheet(height: impl Fn(f32) -> f32) -> Mesh {
        let point = |at: u32| [(at % 65) as f32, height(at as f32), (at / 65) as f32];
        let cells = (0..64 * 65).filter(|at| at % 65 < 64);
        let triangles = cells.flat_map(|at| [[at, at + 65, at + 1], [at + 1, at + 65, at + 66]]).collect();
        Mesh { points: (0..65 * 65).map(point).collect(), triangles, ..Mesh::default() }.finished()
    }

    #[test]
    fn a_flat_sheet_loses_triangles_for_nothing_and_a_rough_one_at_a_price() {
        let (flat, rough) = (levels(&sheet(|_| 0.0)), levels(&sheet(|at| (at * at).sin())));
        let [flat, rough] = [flat, rough].map(|mut levels| levels.pop().unwrap());
        assert!(flat.indices.len() <= 3 * FEW && flat.error < 1e-4, "{}", flat.error);
        assert!(rough.error > 0.5 / 64.0, "{}", rough.error);
    }
}
