//! glTF's animations.

use std::collections::BTreeSet;

use gltf::json::Root;
use gltf::json::animation::{Interpolation, Property};
use gltf::json::validation::Checked::Valid;

use super::accessors::Accessors;
use super::{Tree, damaged, get};
use crate::clip::{Clip, Curve, Part, Track};
use crate::reading::brief;

/// One that has no name goes by its number, from 0.
pub(super) fn read(root: &Root, tree: &Tree, accessors: &mut Accessors) -> Result<Vec<Clip>, String> {
    let mut clips = Vec::new();
    // Many tracks share their times, which are gone through only once.
    let mut in_order = BTreeSet::new();
    for (index, animation) in root.animations.iter().enumerate() {
        let name = animation.name.clone().filter(|name| !name.is_empty()).unwrap_or(index.to_string());
        let bad = |how| damaged(format!("the clip {} {how}", brief(&name)));
        let mut tracks = Vec::new();
        for channel in &animation.channels {
            let part = match channel.target.path {
                Valid(Property::Translation) => Part::Translation,
                Valid(Property::Rotation) => Part::Rotation,
                Valid(Property::Scale) => Part::Scale,
                _ => continue,
            };
            let sampler = get(&animation.samplers, channel.sampler, "sampler")?;
            let (curve, values_a_key) = match sampler.interpolation {
                Valid(Interpolation::Step) => (Curve::Step, 1),
                Valid(Interpolation::CubicSpline) => (Curve::Cubic, 3),
                _ => (Curve::Linear, 1),
            };
            let times = accessors.read(sampler.input, 1)?;
            let values = accessors.read(sampler.output, part.width())?;
            if times.is_empty() || values.len() != times.len() * values_a_key * part.width() {
                return Err(bad("does not have a value for each of its times"));
            }
            if in_order.insert(sampler.input.value()) && !times.is_sorted() {
                return Err(bad("has times that run backwards"));
            }
            tracks.push(Track { node: tree.place(channel.target.node)?, part, curve, times, values });
        }
        let seconds = tracks.iter().filter_map(|track| track.times.last().copied()).fold(0.0, f32::max);
        clips.push(Clip { name, seconds, tracks });
    }
    Ok(clips)
}
