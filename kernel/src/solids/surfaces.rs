//! The triangles of Solids whose `shape` is "terrain" or "mesh". They are worked out when next needed, so that a
//! script which sets one height after another does not pay for all of them each time.

use goal_lang::{Value, Vm};
use orbi_space::{MAX_TRIANGLES, Stamp, Surface};

use crate::world::World;

/// Fuel for taking in one height, and one triangle.
const HEIGHT_COST: usize = 4;
const TRIANGLE_COST: usize = 200;

impl World {
    /// A slot that a surface may be made from has changed.
    pub(super) fn doubt_surface(&mut self, vm: &Vm, tag: u32) {
        let shape = self.slot_of(vm, tag, self.solids.names.form[0]).and_then(Value::as_text);
        if matches!(shape, Some("terrain" | "mesh")) || self.solids.surfaces.contains_key(&tag) {
            self.solids.stale_surfaces.insert(tag);
        }
    }

    /// Gives the fuel that it took.
    pub(super) fn make_surfaces(&mut self, vm: &Vm) -> usize {
        let mut fuel = 0;
        while let Some(tag) = self.solids.stale_surfaces.pop() {
            let [shape, heights, mesh] = self.solids.names.surface.map(|name| self.slot_of(vm, tag, name));
            let surface = match shape.and_then(Value::as_text) {
                Some("terrain") => heights.and_then(|heights| terrain(heights, &mut fuel)),
                Some("mesh") => mesh.and_then(|mesh| triangles(mesh, &mut fuel)),
                _ => None,
            };
            match surface {
                Some(surface) => self.solids.surfaces.insert(tag, surface),
                None => self.solids.surfaces.remove(&tag),
            };
            // It counts from the thing's last change, which is when its slots said so.
            self.guess(vm, tag, Stamp { thing: self.frames[tag].id.0, ..Stamp::default() });
            self.disturb(tag);
        }
        fuel
    }
}

fn terrain(heights: &Value, fuel: &mut usize) -> Option<Surface> {
    let rows = heights.as_list()?;
    let columns = rows.first()?.as_list()?.len();
    let height = |row: usize, column| rows[row].as_list()?.get(column).and_then(Value::as_number);
    let surface = Surface::terrain(rows.len(), columns, |row, column| height(row, column).unwrap_or(0.0))?;
    *fuel += rows.len() * columns * HEIGHT_COST;
    Some(surface)
}

/// A face with more than three corners is a fan about its first.
fn triangles(mesh: &Value, fuel: &mut usize) -> Option<Surface> {
    let [points, faces] = ["points", "faces"].map(|key| mesh.as_map()?.get(&key.into())?.as_list());
    let points = points?.iter().take(MAX_TRIANGLES + 1).map(|point| point.as_vector().unwrap_or_default());
    let corner = |at: &Value| at.as_index().and_then(|at| u32::try_from(at).ok()).unwrap_or(u32::MAX);
    let fans = faces?
        .iter()
        .filter_map(|face| face.as_list()?.split_first())
        .flat_map(|(first, rest)| rest.windows(2).map(move |side| [first, &side[0], &side[1]].map(corner)));
    let triangles: Vec<_> = fans.take(MAX_TRIANGLES + 1).collect();
    *fuel += triangles.len() * TRIANGLE_COST;
    Surface::mesh(&points.collect::<Vec<_>>(), triangles)
}
