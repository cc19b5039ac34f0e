//! Wavefront OBJ, with its materials and their images in files beside it.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use glam::Vec3;

use super::{Images, Shapes};

/// A name there is one word.
fn word(name: &str) -> String {
    name.chars()
        .map(|it| if it.is_alphanumeric() || it == '-' { it } else { '_' })
        .collect::<String>()
        .trim_matches('_')
        .into()
}

fn gamma(color: Vec3) -> String {
    color.to_array().map(|it| it.powf(1.0 / 2.2).to_string()).join(" ")
}

impl Shapes {
    /// Each file, with its bytes.
    pub fn to_obj(&self, path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
        let stem = format!("{}-look", word(&path.file_stem().unwrap_or_default().to_string_lossy()));
        let (mut obj, mut mtl, mut images) =
            (format!("mtllib {stem}.mtl\n"), String::new(), Images::default());
        // The points, texture coordinates and normals that have been written.
        let mut counts = [0; 3];
        for (at, it) in self.0.iter().enumerate() {
            let (mesh, [color, glow]) = (&it.mesh, [it.color.truncate(), it.glow].map(gamma));
            let _ = writeln!(mtl, "newmtl m{at}\nKd {color}\nKe {glow}\nd {}", it.color.w);
            it.texture
                .iter()
                .for_each(|image| _ = writeln!(mtl, "map_Kd {stem}-{}.png", images.place_of(image)));
            let _ = writeln!(obj, "o {}-{at}\nusemtl m{at}", word(&it.name));
            for (index, &point) in mesh.points.iter().enumerate() {
                let point = it.at + Vec3::from(point).as_dvec3();
                let tint = mesh.colors.get(index).map(|it| format!(" {}", gamma(Vec3::from_slice(it))));
                let _ = writeln!(
                    obj,
                    "v {:.5} {:.5} {:.5}{}",
                    point.x,
                    point.y,
                    point.z,
                    tint.unwrap_or_default()
                );
            }
            mesh.uvs.iter().for_each(|[u, v]| _ = writeln!(obj, "vt {u} {}", 1.0 - v));
            mesh.normals.iter().for_each(|[x, y, z]| _ = writeln!(obj, "vn {x:.5} {y:.5} {z:.5}"));
            let lengths = [mesh.points.len(), mesh.uvs.len(), mesh.normals.len()];
            let corner = |index: u32| {
                let part = |at: usize| {
                    if lengths[at] == 0 {
                        String::new()
                    } else {
                        (counts[at] + index as usize + 1).to_string()
                    }
                };
                [0, 1, 2].map(part).join("/").trim_end_matches('/').to_owned()
            };
            mesh.triangles.iter().for_each(|it| _ = writeln!(obj, "f {}", it.map(corner).join(" ")));
            counts = [0, 1, 2].map(|at| counts[at] + lengths[at]);
        }
        let images = images
            .0
            .into_iter()
            .enumerate()
            .map(|(at, it)| (path.with_file_name(format!("{stem}-{at}.png")), it.1));
        [(path.into(), obj.into()), (path.with_file_name(format!("{stem}.mtl")), mtl.into())]
            .into_iter()
            .chain(images)
            .collect()
    }
}
