//! Reads glTF 2.
//!
//! The `gltf` crate parses it. Its validator and its readers panic on some bad files, and refuse some
//! that other viewers show, so each index is checked here as it is followed.

mod accessors;
mod clips;
mod document;
mod materials;
mod meshes;

use std::collections::btree_map::{BTreeMap, Entry};

use glam::{Mat4, Quat, Vec3};
use gltf::json::{self, Index, Root};

use self::accessors::Accessors;
use self::materials::Materials;
use crate::Model;
use crate::clip::{Local, turn};
use crate::limits::{MAX_JOINTS, MAX_NODES, MAX_PIECES, MAX_TRIANGLES, within};
use crate::model::{Node, Placed, Skin};
use crate::reading::Reading;

pub(crate) fn read(bytes: &[u8], reading: &mut Reading<'_, '_>) -> Result<Model, String> {
    let (root, chunk) = document::parse(bytes)?;
    let tree = Tree::of(&root)?;
    let shown = tree.shown(&root)?;
    count(&root, &shown)?;

    let mut accessors = Accessors::new(&root, chunk, reading)?;
    let mut materials = Materials::default();
    let mut model = Model::default();
    let (mut meshes, mut skins, mut joints) = (BTreeMap::new(), BTreeMap::new(), 0);
    for (index, node) in shown {
        let Some(mesh) = node.mesh else { continue };
        if let Entry::Vacant(unread) = meshes.entry(mesh.value()) {
            unread.insert(meshes::read(&root, mesh, &mut accessors, &mut materials, reading)?);
        }
        for placed in &meshes[&mesh.value()] {
            let mut placed = Placed { node: index, ..placed.clone() };
            if let (Some(skin), Some(&(last, _))) = (node.skin, placed.reaches.last()) {
                let place = *skins.entry(skin.value()).or_insert(model.skins.len());
                if place == model.skins.len() {
                    let skin = get(&root.skins, skin, "skin")?;
                    joints += skin.joints.len();
                    within(joints, MAX_JOINTS, "joints")?;
                    model.skins.push(read_skin(skin, &tree, &mut accessors)?);
                }
                if last >= model.skins[place].len() {
                    return Err(damaged(format!("mesh {mesh} names joint {last}, which its skin lacks")));
                }
                placed.skin = Some(place);
            }
            model.placed.push(placed);
        }
    }
    model.clips = clips::read(&root, &tree, &mut accessors)?;
    let node = |&(index, parent): &(usize, _)| Node { parent, local: local(&root.nodes[index]) };
    model.nodes = tree.order.iter().map(node).collect();
    model.checked()
}

/// The file's nodes, put in the model's order, where parents come first.
struct Tree {
    /// Each node's index in the file, and its parent's in the model.
    order: Vec<(usize, Option<usize>)>,
    /// From the file's indices to the model's.
    places: Vec<usize>,
}

impl Tree {
    fn of(root: &Root) -> Result<Self, String> {
        within(root.nodes.len(), MAX_NODES, "nodes")?;
        let children = |index: usize| root.nodes[index].children.iter().flatten();
        let mut is_child = vec![false; root.nodes.len()];
        for &child in (0..root.nodes.len()).flat_map(children) {
            get(&root.nodes, child, "node")?;
            if std::mem::replace(&mut is_child[child.value()], true) {
                return Err(damaged(format!("node {child} has two parents")));
            }
        }
        let mut order: Vec<_> =
            (0..is_child.len()).filter(|&it| !is_child[it]).map(|it| (it, None)).collect();
        let mut places = vec![0; is_child.len()];
        for place in 0..places.len() {
            let (index, _) = *order.get(place).ok_or_else(|| damaged("a node is its own ancestor"))?;
            places[index] = place;
            order.extend(children(index).map(|child| (child.value(), Some(place))));
        }
        Ok(Self { order, places })
    }

    fn place(&self, node: Index<json::Node>) -> Result<usize, String> {
        self.places.get(node.value()).copied().ok_or_else(|| lacks("node", node.value()))
    }

    /// The nodes of the default scene, or of the first, or all where there is none.
    fn shown<'r>(&self, root: &'r Root) -> Result<Vec<(usize, &'r json::Node)>, String> {
        let chosen = root.scene.map(|scene| get(&root.scenes, scene, "scene")).transpose()?;
        let scene = chosen.or(root.scenes.first());
        let mut is_shown = vec![scene.is_none(); self.order.len()];
        for &node in scene.iter().flat_map(|scene| &scene.nodes) {
            is_shown[self.place(node)?] = true;
        }
        let mut shown = Vec::new();
        for (place, &(index, parent)) in self.order.iter().enumerate() {
            is_shown[place] |= parent.is_some_and(|parent| is_shown[parent]);
            shown.extend(is_shown[place].then_some((place, &root.nodes[index])));
        }
        Ok(shown)
    }
}

/// Holds the scene to the limits before any of its meshes is read.
fn count(root: &Root, shown: &[(usize, &json::Node)]) -> Result<(), String> {
    let (mut pieces, mut triangles) = (0, 0_usize);
    for mesh in shown.iter().filter_map(|(_, node)| node.mesh) {
        for primitive in &get(&root.meshes, mesh, "mesh")?.primitives {
            pieces += 1;
            triangles = triangles.saturating_add(meshes::count(root, primitive)?);
            within(triangles, MAX_TRIANGLES, "triangles")?;
            within(pieces, MAX_PIECES, "meshes")?;
        }
    }
    Ok(())
}

fn local(node: &json::Node) -> Local {
    let matrix = node.matrix.map(|matrix| Mat4::from_cols_array(&matrix));
    // Some exporters write the identity beside the parts, or on a node that a clip moves.
    matrix.filter(|&matrix| matrix != Mat4::IDENTITY).map(Local::Fixed).unwrap_or(Local::Parts {
        translation: node.translation.map_or(Vec3::ZERO, Vec3::from),
        rotation: node.rotation.map_or(Quat::IDENTITY, |rotation| turn(rotation.0.into())),
        scale: node.scale.map_or(Vec3::ONE, Vec3::from),
    })
}

fn read_skin(skin: &json::Skin, tree: &Tree, accessors: &mut Accessors) -> Result<Skin, String> {
    let unbinds = skin.inverse_bind_matrices.map(|index| accessors.read(index, 16)).transpose()?;
    let unbind = |joint: usize| match &unbinds {
        None => Ok(Mat4::IDENTITY),
        Some(numbers) => {
            let matrix = numbers.as_chunks().0.get(joint).map(Mat4::from_cols_array);
            matrix.ok_or_else(|| damaged("a skin has fewer matrices than joints"))
        }
    };
    skin.joints.iter().enumerate().map(|(joint, &node)| Ok((tree.place(node)?, unbind(joint)?))).collect()
}

fn get<'r, T>(list: &'r [T], index: Index<T>, what: &str) -> Result<&'r T, String> {
    list.get(index.value()).ok_or_else(|| lacks(what, index.value()))
}

fn lacks(what: &str, index: usize) -> String {
    damaged(format!("it names {what} {index}, which it does not have"))
}

fn damaged(how: impl std::fmt::Display) -> String {
    format!("it is damaged: {how}")
}
