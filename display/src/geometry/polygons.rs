//! A mesh that a script has made: a map of points and of faces between them.

use glam::{Vec2, Vec3};
use goal_low::Datum;
use orbi_content::Mesh;

use super::{edges, fill};
use crate::slots::{color, quote};

/// As for collisions.
const MOST_TRIANGLES: usize = 1 << 18;
const FARTHEST: f64 = 1e6;

/// Filling an outline that crosses itself takes time by the square of this.
const MOST_CORNERS: usize = 256;

const KEYS: [&str; 6] = ["points", "faces", "colors", "face-colors", "uvs", "smooth"];

pub(super) fn build(value: &Datum) -> Result<Mesh, String> {
    let Datum::Map(entries) = value else {
        return Err(r#"it must be a map with "points" and "faces""#.into());
    };
    let is_known = |key: &Datum| matches!(key, Datum::Text(key) if KEYS.contains(&key.as_str()));
    if let Some((key, _)) = entries.iter().find(|(key, _)| !is_known(key)) {
        return Err(format!("{} is not a key of a mesh; use \"{}\"", quote(key), KEYS.join("\", \"")));
    }
    let entry = |name: &str| {
        let found = entries.iter().find(|(key, _)| matches!(key, Datum::Text(key) if key == name));
        found.map(|(_, value)| value).filter(|value| **value != Datum::Nil)
    };
    if let Some(key) = KEYS[..2].iter().find(|key| entry(key).is_none()) {
        return Err(format!("it has no \"{key}\""));
    }
    let points = list(&entry, "points", None, "[x, y, z], within a million metres", numbers::<3>)?;
    let wanted =
        format!("a list of 3 to {MOST_CORNERS} whole numbers below {}, the count of points", points.len());
    let faces = list(&entry, "faces", None, &wanted, |face| corners(face, points.len()))?;
    let paint = |value: &Datum| color(value).map(|color| color.extend(1.0).to_array());
    let colors = list(&entry, "colors", Some((points.len(), "points")), "a color", paint)?;
    let face_colors = list(&entry, "face-colors", Some((faces.len(), "faces")), "a color", paint)?;
    let uvs = list(&entry, "uvs", Some((points.len(), "points")), "[u, v]", numbers::<2>)?;

    let (mut triangles, mut owners) = (Vec::new(), Vec::new());
    for (at, face) in faces.iter().enumerate() {
        let normal = cut(face, &points, &mut triangles);
        owners.resize(triangles.len(), (at, normal));
        if triangles.len() > MOST_TRIANGLES {
            return Err(format!("it has more than {MOST_TRIANGLES} triangles"));
        }
    }
    let is_smooth = entry("smooth") == Some(&Datum::Bool(true));
    let joined = Mesh { points, uvs, colors, triangles, ..Mesh::default() }.finished();
    if is_smooth && face_colors.is_empty() {
        return Ok(joined);
    }
    // Faces that differ in normal or colour cannot share their points.
    let mut mesh = Mesh::default();
    for (triangle, &(face, normal)) in joined.triangles.iter().zip(&owners) {
        mesh.triangles.push([0, 1, 2].map(|corner| mesh.points.len() as u32 + corner));
        for at in triangle.map(|at| at as usize) {
            mesh.points.push(joined.points[at]);
            mesh.normals.push(if is_smooth { joined.normals[at] } else { normal.into() });
            mesh.uvs.extend(joined.uvs.get(at));
            mesh.colors.extend(face_colors.get(face).or(joined.colors.get(at)));
        }
    }
    Ok(mesh.finished())
}

/// The items under `key`, or none if it is left out. `each` is what there must be one for.
fn list<'a, T>(
    entry: &impl Fn(&str) -> Option<&'a Datum>,
    key: &str,
    each: Option<(usize, &str)>,
    wanted: &str,
    read: impl Fn(&Datum) -> Option<T>,
) -> Result<Vec<T>, String> {
    let Some(value) = entry(key) else { return Ok(Vec::new()) };
    let Datum::List(items) = value else { return Err(format!("\"{key}\" must be a list")) };
    if let Some((count, what)) = each.filter(|&(count, _)| count != items.len()) {
        return Err(format!("it has {} \"{key}\" for {count} {what}", items.len()));
    }
    let items = items.iter().enumerate();
    items
        .map(|(at, item)| read(item).ok_or_else(|| format!("item {at} of \"{key}\" must be {wanted}")))
        .collect()
}

fn numbers<const N: usize>(value: &Datum) -> Option<[f32; N]> {
    let Datum::List(items) = value else { return None };
    let mut numbers = [0.0; N];
    for (number, item) in numbers.iter_mut().zip(<&[Datum; N]>::try_from(&items[..]).ok()?) {
        *number = match item {
            Datum::Number(item) if item.abs() <= FARTHEST => *item as f32,
            _ => return None,
        };
    }
    Some(numbers)
}

fn corners(face: &Datum, points: usize) -> Option<Vec<u32>> {
    let Datum::List(corners) = face else { return None };
    let index = |corner: &Datum| match *corner {
        Datum::Number(at) if at.fract() == 0.0 && (0.0..points as f64).contains(&at) => Some(at as u32),
        _ => None,
    };
    (3..=MOST_CORNERS).contains(&corners.len()).then(|| corners.iter().map(index).collect())?
}

/// Adds a face's triangles, and gives its normal.
fn cut(face: &[u32], points: &[[f32; 3]], triangles: &mut Vec<[u32; 3]>) -> Vec3 {
    let point = |at: u32| Vec3::from(points[at as usize]) - Vec3::from(points[face[0] as usize]);
    let normal = edges(face).map(|(a, b)| point(a).cross(point(b))).sum::<Vec3>().normalize_or(Vec3::Y);
    let fan = face[1..].windows(2).map(|pair| [face[0], pair[0], pair[1]]);
    if fan.clone().all(|[_, b, c]| point(b).cross(point(c)).dot(normal) >= 0.0) {
        triangles.extend(fan);
    } else {
        let across = normal.any_orthonormal_vector();
        let flat = |at: u32| Vec2::new(point(at).dot(across), point(at).dot(normal.cross(across)));
        let outline: Vec<_> = face.iter().map(|&at| flat(at)).collect();
        let nearest = |spot: Vec2| {
            let gaps = face.iter().zip(&outline).map(|(&at, corner)| (corner.distance_squared(spot), at));
            gaps.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(face[0], |(_, at)| at)
        };
        triangles
            .extend(fill(std::slice::from_ref(&outline)).into_iter().map(|corners| corners.map(nearest)));
    }
    normal
}
