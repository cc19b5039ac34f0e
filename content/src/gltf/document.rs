//! From a `.gltf` or `.glb` file's bytes to its JSON, if we can show what that asks for.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use gltf::Glb;
use gltf::json::{Root, Value, deserialize};

use super::damaged;
use crate::limits::{MAX_OBJECTS, MAX_VALUES, within};
use crate::reading::{brief, text};

/// Besides those that only refine a material or light the scene, without which a model is still itself.
const EXTENSIONS: [&str; 3] = ["KHR_texture_transform", "KHR_mesh_quantization", "EXT_texture_webp"];

type Chunk<'a> = Cow<'a, [u8]>;

/// Also gives a `.glb`'s own buffer.
pub(super) fn parse(bytes: &[u8]) -> Result<(Root, Option<Chunk<'_>>), String> {
    let (json, chunk) = if bytes.starts_with(b"glTF") { split(bytes)? } else { (bytes.into(), None) };
    let json = text(&json);
    if !json.trim_start().starts_with('{') {
        return Err("it is not glTF".into());
    }
    within(json.matches('{').count(), MAX_OBJECTS, "objects")?;
    within(json.matches(',').count() + json.matches('[').count(), MAX_VALUES, "values")?;
    let unparsed = |error: gltf::json::Error| damaged(brief(&error.to_string()));
    let mut json: Value = deserialize::from_str(json.trim_end_matches('\0')).map_err(unparsed)?;
    admit(&json)?;
    mend(&mut json);
    Ok((deserialize::from_value(json).map_err(unparsed)?, chunk))
}

fn split(bytes: &[u8]) -> Result<(Chunk<'_>, Option<Chunk<'_>>), String> {
    const HEADER_BYTES: usize = 12;
    let &[_, version, length, ..] = bytes.as_chunks().0 else { return Err("it is cut short".into()) };
    let (version, length) = (u32::from_le_bytes(version), u32::from_le_bytes(length) as usize);
    if version != 2 {
        return Err(format!("it is glTF {version}, and only glTF 2 is supported"));
    }
    let whole =
        bytes.get(..length).ok_or(format!("it is cut short, at {} of {length} bytes", bytes.len()))?;
    if length < HEADER_BYTES {
        return Err(damaged("it states a length too short for its header"));
    }
    Glb::from_slice(whole).map(|glb| (glb.json, glb.bin)).map_err(|error| damaged(brief(&error.to_string())))
}

fn admit(json: &Value) -> Result<(), String> {
    let version = json["asset"]["version"].as_str().ok_or("it is not glTF 2: it states no version")?;
    if version.split('.').next() != Some("2") {
        return Err(format!("it is glTF {}, and only glTF 2 is supported", brief(version)));
    }
    let is_known = |name: &&str| {
        EXTENSIONS.contains(name) || name.starts_with("KHR_materials_") || name.starts_with("KHR_lights_")
    };
    let mut required = json["extensionsRequired"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let Some(name) = required.find(|name| !is_known(name)) else { return Ok(()) };
    let feature = if name.ends_with("compression") { "compression" } else { "that" };
    Err(format!(
        "it needs the extension {}, which is not supported; export it without {feature}",
        brief(name)
    ))
}

/// The crate insists on some things that the standard leaves out, and on some that we never read.
fn mend(json: &mut Value) {
    fn each<'j>(json: &'j mut Value, list: &str) -> impl Iterator<Item = &'j mut Value> {
        json.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
    }
    for scene in each(json, "scenes").filter_map(Value::as_object_mut) {
        scene.entry("nodes").or_insert(Value::Array(Vec::new()));
    }
    for channels in each(json, "animations").filter_map(|clip| clip.get_mut("channels")?.as_array_mut()) {
        channels.retain(|channel| !channel["target"]["node"].is_null());
    }
    for texture in each(json, "textures") {
        if let Some(source) = texture.pointer("/extensions/EXT_texture_webp/source").cloned() {
            texture["source"] = source;
        }
    }
    if let Some(root) = json.as_object_mut() {
        root.retain(|key, _| !["cameras", "extensions"].contains(&key.as_str()));
    }
}

pub(super) enum Uri {
    Data(Result<Vec<u8>, String>),
    File(String),
}

impl Uri {
    pub(super) fn of(uri: &str) -> Self {
        let unescaped = |uri| Cow::from(percent_encoding::percent_decode_str(uri));
        let Some(data) = uri.strip_prefix("data:") else { return Self::File(text(&unescaped(uri)).into()) };
        let lenient = GeneralPurposeConfig::new()
            .with_decode_padding_mode(DecodePaddingMode::Indifferent)
            .with_decode_allow_trailing_bits(true);
        Self::Data(match data.split_once(',') {
            Some((kind, data)) if kind.ends_with(";base64") => {
                let bytes = GeneralPurpose::new(&base64::alphabet::STANDARD, lenient).decode(data);
                bytes.map_err(|_| "its base64 is damaged".into())
            }
            Some((_, data)) => Ok(unescaped(data).into()),
            None => Err("its data URI is damaged".into()),
        })
    }
}
