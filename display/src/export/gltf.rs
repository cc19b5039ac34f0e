//! glTF 2.0 in one file: a node, a mesh and a material for each shape.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use glam::Vec3;
use serde_json::{Value, json};

use super::{Images, Shape, Shapes};

const FLOAT: u32 = 5126;
const UNSIGNED_INT: u32 = 5125;

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Buffer {
    fn view(&mut self, bytes: impl IntoIterator<Item = u8>) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(bytes);
        self.views.push(json!({ "buffer": 0, "byteOffset": start, "byteLength": self.bytes.len() - start }));
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.views.len() - 1
    }

    fn accessor(&mut self, view: usize, component: u32, kind: &str, count: usize) -> usize {
        self.accessors
            .push(json!({ "bufferView": view, "componentType": component, "type": kind, "count": count }));
        self.accessors.len() - 1
    }

    fn vectors<const N: usize>(&mut self, all: &[[f32; N]]) -> Option<usize> {
        let view = (!all.is_empty())
            .then(|| self.view(all.as_flattened().iter().flat_map(|it| it.to_le_bytes())))?;
        Some(self.accessor(view, FLOAT, &format!("VEC{N}"), all.len()))
    }

    fn primitive(&mut self, Shape { mesh, .. }: &Shape, material: usize) -> Value {
        let points = self.vectors(&mesh.points);
        if let Some(accessor) = points.map(|it| &mut self.accessors[it]) {
            let end = |pick: fn(Vec3, Vec3) -> Vec3| {
                json!(mesh.points.iter().map(|&it| it.into()).reduce(pick).map(|it| it.to_array()))
            };
            (accessor["min"], accessor["max"]) = (end(Vec3::min), end(Vec3::max));
        }
        let all = [points, self.vectors(&mesh.normals), self.vectors(&mesh.uvs), self.vectors(&mesh.colors)];
        let attributes = ["POSITION", "NORMAL", "TEXCOORD_0", "COLOR_0"].into_iter().zip(all);
        let attributes: Value = attributes.filter_map(|(name, it)| Some((name, it?))).collect();
        let view = self.view(mesh.triangles.as_flattened().iter().flat_map(|it| it.to_le_bytes()));
        let indices = self.accessor(view, UNSIGNED_INT, "SCALAR", 3 * mesh.triangles.len());
        json!({ "attributes": attributes, "indices": indices, "material": material })
    }
}

fn material(it: &Shape, images: &mut Images) -> Value {
    let mut surface = json!({ "baseColorFactor": it.color.to_array(), "metallicFactor": 0, "roughnessFactor": 1.0 - it.gloss });
    if let Some(image) = &it.texture {
        surface["baseColorTexture"] = json!({ "index": images.place_of(image) });
    }
    json!({
        "pbrMetallicRoughness": surface,
        "emissiveFactor": it.glow.to_array(),
        "alphaMode": if it.color.w < 1.0 { "BLEND" } else if it.texture.is_some() { "MASK" } else { "OPAQUE" },
        "doubleSided": it.is_two_sided,
    })
}

impl Shapes {
    pub fn to_gltf(&self, is_binary: bool) -> Result<Vec<u8>, &'static str> {
        let (mut buffer, mut images, shapes) =
            (Buffer::default(), Images::default(), self.0.iter().enumerate());
        let mut root = json!({
            "asset": { "version": "2.0", "generator": "orbi" },
            "scene": 0,
            "scenes": [{ "nodes": (0..self.0.len()).collect::<Value>() }],
            "nodes": shapes.clone().map(|(at, it)| json!({ "name": it.name, "mesh": at, "translation": it.at.to_array() })).collect::<Value>(),
            "meshes": shapes.map(|(at, it)| json!({ "primitives": [buffer.primitive(it, at)] })).collect::<Value>(),
            "materials": self.0.iter().map(|it| material(it, &mut images)).collect::<Value>(),
        });
        if !images.0.is_empty() {
            root["textures"] = (0..images.0.len()).map(|at| json!({ "source": at })).collect();
            root["images"] = images
                .0
                .into_iter()
                .map(|it| json!({ "bufferView": buffer.view(it.1), "mimeType": "image/png" }))
                .collect();
        }
        let Buffer { bytes, views, accessors } = buffer;
        (root["bufferViews"], root["accessors"]) = (views.into(), accessors.into());
        root["buffers"] = json!([{ "byteLength": bytes.len() }]);
        if !is_binary {
            root["buffers"][0]["uri"] =
                format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(bytes)).into();
            return Ok(root.to_string().into());
        }
        let mut text = root.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let whole = u32::try_from(28 + text.len() + bytes.len()).or(Err("a .glb holds 4 GiB at most"))?;
        let [two, whole, first, second] =
            [2, whole, text.len() as u32, bytes.len() as u32].map(u32::to_le_bytes);
        Ok([&b"glTF"[..], &two, &whole, &first, b"JSON", &text, &second, b"BIN\0", &bytes].concat())
    }
}
