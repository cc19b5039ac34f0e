//! Hills over the square from -0.5 to 0.5.

use glam::Vec3;
use goal_low::Datum;
use orbi_content::Mesh;

/// Half a million triangles, which is about all that a frame has time for.
const MOST_HEIGHTS: usize = 513 * 513;

/// As for collisions.
const HIGHEST: f64 = 1e6;

/// In linear RGB.
const GRASS: Vec3 = Vec3::new(0.13, 0.26, 0.05);
const HEATH: Vec3 = Vec3::new(0.24, 0.29, 0.08);
const ROCK: Vec3 = Vec3::new(0.24, 0.21, 0.18);
const SOIL: Vec3 = Vec3::new(0.2, 0.14, 0.09);
const SNOW: Vec3 = Vec3::new(0.85, 0.87, 0.9);

/// It gets colours of its own if its `size` is given.
pub(super) fn build(heights: &Datum, size: Option<Vec3>) -> Result<Mesh, String> {
    let wrong =
        || "it must be a list of at least 2 rows, each a list of the same 2 or more numbers".to_string();
    let rows = match heights {
        Datum::List(rows) if rows.is_empty() => return Ok(Mesh::default()),
        Datum::List(rows) if rows.len() > 1 => rows,
        _ => return Err(wrong()),
    };
    let columns = if let Datum::List(row) = &rows[0] { row.len() } else { 0 };
    if rows.len().saturating_mul(columns) > MOST_HEIGHTS {
        return Err(format!(
            "it has {} by {columns} heights, and at most {MOST_HEIGHTS} are drawn",
            rows.len()
        ));
    }
    let mut mesh = Mesh::default();
    for (z, row) in rows.iter().enumerate() {
        let row = match row {
            Datum::List(row) if row.len() == columns && columns > 1 => row,
            _ => return Err(wrong()),
        };
        for (x, height) in row.iter().enumerate() {
            let &Datum::Number(height) = height else { return Err(wrong()) };
            let y = if height.is_finite() { height.clamp(-HIGHEST, HIGHEST) } else { 0.0 };
            let [u, v] = [x as f32 / (columns - 1) as f32, z as f32 / (rows.len() - 1) as f32];
            mesh.points.push([u - 0.5, y as f32, v - 0.5]);
            mesh.uvs.push([u, v]);
            if x > 0 && z > 0 {
                // The diagonal is the one that collisions and `height-at` use.
                let (here, above) = ((z * columns + x) as u32, ((z - 1) * columns + x) as u32);
                mesh.triangles.extend([[above - 1, here - 1, above], [here - 1, here, above]]);
            }
        }
    }
    let mut mesh = mesh.finished();
    if let Some(size) = size {
        let spots = mesh.points.iter().zip(&mesh.normals);
        let colors = spots.map(|(&point, &normal)| {
            cover(Vec3::from(point) * size, (Vec3::from(normal) / size).normalize_or(Vec3::Y))
        });
        mesh.colors = colors.map(|color| color.extend(1.0).into()).collect();
    }
    hang_skirt(&mut mesh, columns);
    Ok(mesh)
}

/// Walls from each raised part of the rim down to the lowest height or 0, so that nobody sees under the hills.
fn hang_skirt(mesh: &mut Mesh, columns: usize) {
    let floor = mesh.bounds[0].y.min(0.0);
    let last = mesh.points.len() - 1;
    let sides: [(Vec3, Vec<usize>); 4] = [
        (Vec3::NEG_Z, (0..columns).rev().collect()),
        (Vec3::NEG_X, (0..=last).step_by(columns).collect()),
        (Vec3::Z, (last + 1 - columns..=last).collect()),
        (Vec3::X, (0..=last).rev().step_by(columns).collect()),
    ];
    for (outward, rim) in sides {
        for pair in rim.windows(2) {
            if pair.iter().all(|&at| mesh.points[at][1] == floor) {
                continue;
            }
            let first = mesh.points.len() as u32;
            for &at in pair {
                let [x, y, z] = mesh.points[at];
                mesh.points.extend([[x, y, z], [x, floor, z]]);
                mesh.normals.extend([outward.to_array(); 2]);
                mesh.uvs.extend([mesh.uvs[at]; 2]);
                if !mesh.colors.is_empty() {
                    mesh.colors.extend([SOIL.extend(1.0).to_array(); 2]);
                }
            }
            mesh.triangles.extend([[0, 1, 2], [2, 1, 3]].map(|corners| corners.map(|it| first + it)));
            mesh.bounds[0].y = floor;
        }
    }
}

/// What grows or lies at a point, in metres from the terrain's middle.
fn cover(at: Vec3, normal: Vec3) -> Vec3 {
    let rise = |from: f32, to: f32, value: f32| ((value - from) / (to - from)).clamp(0.0, 1.0);
    // Patches, so that the bands are not contour lines.
    let patch =
        (at.x * 0.43 + 2.0 * (at.z * 0.29).sin()).sin() * (at.z * 0.37 + 2.0 * (at.x * 0.23).sin()).sin();
    let height = at.y * (1.0 + 0.12 * patch);
    let green = GRASS.lerp(HEATH, rise(0.5, 12.0, height));
    let bare = green.lerp(ROCK, rise(0.78, 0.62, normal.y).max(rise(14.0, 22.0, height)));
    bare.lerp(SNOW, rise(22.0, 25.0, height) * rise(0.4, 0.6, normal.y)) * (1.0 + 0.1 * patch)
}
