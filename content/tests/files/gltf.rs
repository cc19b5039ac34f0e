//! glTF.

use std::f32::consts::FRAC_1_SQRT_2;

use base64::prelude::{BASE64_STANDARD, Engine};
use glam::Vec4;
use orbi_content::{Alpha, Playing};
use serde_json::{Value, json};

use super::*;

/// Starts as one node with one triangle.
pub(crate) struct Gltf {
    pub(crate) json: Value,
    bytes: Vec<u8>,
}

impl Gltf {
    pub(crate) fn new() -> Self {
        let json = json!({
            "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {}}]}], "accessors": [], "bufferViews": [],
        });
        let mut gltf = Self { json, bytes: Vec::new() };
        gltf.attribute("POSITION", "VEC3", &[0., 0., 0., 1., 0., 0., 0., 2., 0.]);
        gltf
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.bytes.len(), "byteLength": bytes.len()});
        self.bytes.extend(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.json["buffers"] = json!([{"byteLength": self.bytes.len()}]);
        self.push("bufferViews", view)
    }

    fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    fn accessor(&mut self, kind: &str, numbers: &[f32]) -> usize {
        let width = if kind == "MAT4" { 16 } else { kind[3..].parse().unwrap_or(1) };
        let view = self.view(&numbers.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>());
        let count = numbers.len() / width;
        self.push(
            "accessors",
            json!({"bufferView": view, "componentType": 5126, "type": kind, "count": count}),
        )
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    fn attribute(&mut self, name: &str, kind: &str, numbers: &[f32]) {
        self.primitive()["attributes"][name] = self.accessor(kind, numbers).into();
    }

    /// With keys at 1 s and 3 s.
    fn clip(&mut self, node: usize, path: &str, interpolation: &str, values: &[f32]) {
        let input = self.accessor("SCALAR", &[1., 3.]);
        let output = self.accessor(if path == "rotation" { "VEC4" } else { "VEC3" }, values);
        self.json["animations"] = json!([{
            "channels": [{"sampler": 0, "target": {"node": node, "path": path}}],
            "samplers": [{"input": input, "output": output, "interpolation": interpolation}],
        }]);
    }

    /// The top corner follows a joint at its height, which a clip lifts by 4.
    fn skinned(mut self) -> Self {
        self.attribute("JOINTS_0", "VEC4", &[0., 9., 9., 9., 0., 0., 0., 0., 1., 0., 0., 0.]);
        self.attribute("WEIGHTS_0", "VEC4", &[1., 0., 0., 0., 1., 0., 0., 0., 0.5, 0., 0., 0.]);
        let unbinds = [Vec3::ZERO, Vec3::Y * -2.0].map(|it| glam::Mat4::from_translation(it).to_cols_array());
        let unbinds = self.accessor("MAT4", unbinds.as_flattened());
        self.json["skins"] = json!([{"joints": [2, 1], "inverseBindMatrices": unbinds}]);
        self.json["nodes"] = json!([{"mesh": 0, "skin": 0, "translation": [50, 0, 0]}, {"translation": [0, 2, 0]}, {"children": [1]}]);
        self.clip(1, "translation", "LINEAR", &[0., 2., 0., 0., 6., 0.]);
        self
    }

    fn textured(mut self) -> Self {
        self.attribute("TEXCOORD_1", "VEC2", &[0., 0., 1., 0., 0., 1.]);
        self.primitive()["material"] = 0.into();
        let transform = json!({"offset": [5, 5], "scale": [2, 2], "rotation": std::f32::consts::FRAC_PI_2});
        let texture = json!({"index": 0, "texCoord": 1, "extensions": {"KHR_texture_transform": transform}});
        self.json["materials"] = json!([{
            "pbrMetallicRoughness":
                {"baseColorFactor": [1, 0.5, 0, 0.5], "baseColorTexture": texture, "roughnessFactor": 0.25},
            "alphaMode": "MASK", "doubleSided": true, "emissiveFactor": [0, 1, 0],
            "extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": 3}},
        }]);
        self.json["textures"] = json!([{"source": 0}]);
        self.json["images"] = json!([{"bufferView": self.view(&red_png())}]);
        self
    }

    /// The second point moves to x = 7.
    fn sparse(mut self) -> Self {
        let indices = json!({"bufferView": self.view(&[1]), "componentType": 5121});
        let values = json!({"bufferView": self.view(&[7_f32, 0., 0.].map(f32::to_le_bytes).concat())});
        self.json["accessors"][0]["sparse"] = json!({"count": 1, "indices": indices, "values": values});
        self
    }

    pub(crate) fn with_everything() -> Self {
        let mut gltf = Self::new().skinned().textured().sparse();
        gltf.primitive()["indices"] = gltf.accessor("SCALAR", &[0., 1., 2.]).into();
        gltf
    }

    pub(crate) fn glb(&self) -> Vec<u8> {
        let mut json = self.json.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');
        let [whole, text, data] = [28 + json.len() + self.bytes.len(), json.len(), self.bytes.len()]
            .map(|it| (it as u32).to_le_bytes());
        [b"glTF\x02\0\0\0".as_slice(), &whole, &text, b"JSON", &json, &data, b"BIN\0", &self.bytes].concat()
    }

    pub(crate) fn saved(&self) -> Kingdom {
        Kingdom::new().with("a.glb", self.glb())
    }

    #[track_caller]
    fn bounds(&self) -> [[f64; 3]; 2] {
        self.saved().model("a.glb").measure().bounds
    }
}

#[test]
fn buffers_and_images_may_be_inside_or_beside() {
    let mut gltf = Gltf::new().textured();
    let inside = |bytes| format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(bytes));
    let beside = ["ch%C3%AAne%20clair.bin".into(), "maps\\100% rouge.png".into()];
    for [buffer, image] in [[gltf.bytes.clone(), red_png()].map(inside), beside] {
        gltf.json["buffers"][0]["uri"] = buffer.into();
        gltf.json["images"] = json!([{"uri": image}]);
        let kingdom = Kingdom::new().with("a.GLTF", format!("\u{feff}{}", gltf.json));
        let kingdom =
            kingdom.with("che\u{302}ne clair.bin", &gltf.bytes).with("maps/100% rouge.png", red_png());
        let piece = kingdom.piece("a.GLTF");
        assert!(areas(&piece.mesh) == [Vec3::Z] && piece.material.texture.is_some());
    }
    let kingdom = Kingdom::new().with("a.gltf", gltf.json.to_string());
    kingdom.refuses("a.gltf", "buffer ch\u{ea}ne clair.bin: there is no such file");
    kingdom.with("ch\u{ea}ne clair.bin", [0; 8]).refuses("a.gltf", "cut short");
}

#[test]
fn strips_and_fans_face_one_way() {
    let strip = [0., 0., 0., 1., 0., 0., 0., 1., 0., 1., 1., 0.];
    let fan = [0., 0., 0., 1., 0., 0., 1., 1., 0., 0., 1., 0.];
    for (mode, points) in [(5, strip), (6, fan)] {
        let mut gltf = Gltf::new();
        gltf.attribute("POSITION", "VEC3", &points);
        gltf.primitive()["mode"] = mode.into();
        assert_eq!(areas(&gltf.saved().piece("a.glb").mesh), [Vec3::Z / 2.0; 2]);
    }
}

#[test]
fn accessors_may_be_sparse_interleaved_or_quantized() {
    assert_eq!(Gltf::new().sparse().bounds()[1], [7.0, 2.0, 0.0]);
    let mut gltf = Gltf::new();
    let view = gltf.view(&[9, 0, 0, 0, 9, 127, 0, 0, 9, 0, 128, 0]);
    gltf.json["bufferViews"][view]["byteStride"] = 4.into();
    gltf.json["accessors"][0] = json!(
        {"bufferView": view, "byteOffset": 1, "componentType": 5120, "normalized": true, "type": "VEC3", "count": 3}
    );
    gltf.json["extensionsRequired"] = json!(["KHR_mesh_quantization"]);
    assert_eq!(gltf.bounds(), [[0.0, -1.0, 0.0], [1.0, 0.0, 0.0]]);
}

#[test]
fn nodes_nest_mirror_and_turn_without_noise() {
    let mut gltf = Gltf::new();
    gltf.json["nodes"] = json!([
        {"mesh": 0, "scale": [-3, 1, 1]},
        {"children": [0], "rotation": [0, 0, FRAC_1_SQRT_2, FRAC_1_SQRT_2]},
        {"children": [1], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0.1, 1]},
    ]);
    gltf.json["scenes"][0]["nodes"] = json!([2]);
    assert_eq!(gltf.bounds(), [[-2.0, -3.0, 0.1], [0.0, 0.0, 0.1]]);
    assert!(gltf.saved().piece("a.glb").place.determinant() < 0.0);
}

#[test]
fn only_the_default_scene_is_shown_and_each_instance_counts() {
    let mut gltf = Gltf::new();
    gltf.json["nodes"] = json!([{"mesh": 0}, {"mesh": 0}, {"mesh": 0}]);
    gltf.json["scenes"] = json!([{"nodes": [0]}, {"nodes": [1, 2]}, {}]);
    let triangles = |gltf: &Gltf| gltf.saved().model("a.glb").measure().triangles;
    assert_eq!(triangles(&gltf), 1);
    gltf.json["scene"] = 1.into();
    assert_eq!(triangles(&gltf), 2);
    (gltf.json["scene"], gltf.json["scenes"]) = (Value::Null, json!([]));
    assert_eq!(triangles(&gltf), 3);
}

#[test]
fn clips_step_glide_and_curve() {
    let path = |path, interpolation, values: &[f32]| {
        let mut gltf = Gltf::new();
        gltf.clip(0, path, interpolation, values);
        let model = gltf.saved().model("a.glb");
        assert_eq!(model.clips().collect::<Vec<_>>(), [("0", 3.0)]);
        let place = |seconds| model.pose(Some(Playing { clip: 0, seconds }))[0].place;
        [0.0, 1.5, 9.0].map(|seconds| (place(seconds).transform_point3(Vec3::X).x * 1e3).round() / 1e3)
    };
    assert_eq!(path("scale", "STEP", &[2., 1., 1., 6., 1., 1.]), [2.0, 2.0, 6.0]);
    assert_eq!(path("translation", "LINEAR", &[0., 0., 0., 4., 0., 0.]), [1.0, 2.0, 5.0]);
    // A quarter of the way, by the shorter arc, through a quarter turn.
    let turn = [0., 0., 0., 1., 0., 0., -FRAC_1_SQRT_2, -FRAC_1_SQRT_2];
    assert_eq!(path("rotation", "LINEAR", &turn), [1.0, 0.924, 0.0]);
    let keys = [99., 0., 8., 16., 32., 99.].map(|x| [x, 0., 0.]);
    assert_eq!(path("translation", "CUBICSPLINE", keys.as_flattened()), [1.0, 6.75, 33.0]);
}

#[test]
fn a_skin_follows_its_joints_and_not_its_node() {
    let mut gltf = Gltf::new().skinned();
    assert_eq!(gltf.bounds(), [[0.0; 3], [1.0, 2.0, 0.0]]);
    let piece = gltf.saved().model("a.glb").pose(Some(Playing { clip: 0, seconds: 2.0 })).remove(0);
    assert_eq!(piece.joints.unwrap()[1].transform_point3(Vec3::Y * 2.0), Vec3::Y * 4.0);
    assert_eq!(piece.bounds, [Vec3::ZERO, Vec3::new(1.0, 4.0, 0.0)]);
    gltf.json["nodes"][2]["scale"] = json!([1, -1, 1]);
    assert_eq!(gltf.bounds(), [[0.0, -2.0, 0.0], [1.0, 0.0, 0.0]]);
    assert!(gltf.saved().piece("a.glb").place.determinant() < 0.0);
}

#[test]
fn a_material_and_its_texture_transform_apply() {
    let Piece { material, mesh, .. } = Gltf::new().textured().saved().piece("a.glb");
    assert_eq!((material.color, material.alpha), (Vec4::new(1.0, 0.5, 0.0, 0.5), Alpha::Mask(0.5)));
    assert_eq!((material.glow, material.gloss, material.is_two_sided), (Vec3::Y * 3.0, 0.75, true));
    assert_eq!(material.texture.as_ref().unwrap().rgba, [255, 0, 0, 255]);
    assert_eq!(mesh.uvs, [[5.0, 5.0], [5.0, 3.0], [7.0, 5.0]]);
}

#[test]
fn a_refusal_names_the_cause() {
    for (place, value, cause) in [
        ("/asset/version", json!("1.0"), "only glTF 2"),
        ("/extensionsRequired", json!(["KHR_draco_mesh_compression"]), "KHR_draco_mesh_compression"),
        ("/nodes/0", json!({"mesh": 0, "children": [0]}), "its own ancestor"),
        ("/nodes/0/mesh", json!(4), "mesh 4"),
        ("/meshes/0/primitives/0/attributes/POSITION", json!(99), "accessor 99"),
        ("/meshes/0/primitives/0/mode", json!(1), "no triangles"),
        ("/accessors/0/count", json!(6), "past the end"),
        ("/accessors/0/type", json!("VEC2"), "wrong type"),
        ("/skins/0/joints", json!([1]), "joint 1"),
        ("/skins/0/joints", vec![1; 4097].into(), "4096 joints"),
        ("/nodes/2", json!({"children": [1], "scale": [1e39, 1, 1]}), "infinitely far"),
    ] {
        let mut gltf = Gltf::with_everything();
        (gltf.json["extensionsRequired"], gltf.primitive()["mode"]) = (json!([]), json!(4));
        *gltf.json.pointer_mut(place).unwrap() = value;
        gltf.saved().refuses("a.glb", cause);
    }
}
