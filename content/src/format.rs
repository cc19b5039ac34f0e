//! Which reader a file's name asks for.

/// The numbers are those in a bundle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Gltf = 0,
    Obj = 1,
    Image = 2,
    Sound = 3,
}

const MODELS: &str = "a model as .glb, .gltf or .obj";
const IMAGES: &str = "an image as .png, .jpg, .webp, .bmp or .tga";
const SOUNDS: &str = "a sound as .wav, .ogg, .flac or .mp3";

impl Format {
    pub(crate) const ALL: [Self; 4] = [Self::Gltf, Self::Obj, Self::Image, Self::Sound];

    pub(crate) fn of(path: &str) -> Result<Self, String> {
        let known = lookup(path).unwrap_or(Err(""));
        known.map_err(|advice| match advice {
            "" => format!("its format is not supported; save {MODELS}, {IMAGES}, {SOUNDS}"),
            advice => format!("its format is not supported; save {advice}"),
        })
    }
}

/// Whether a file is named as a model, image or sound is, in a format that we read or not.
pub fn is_content(path: &str) -> bool {
    lookup(path).is_some()
}

fn lookup(path: &str) -> Option<Result<Format, &'static str>> {
    Some(match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "gltf" | "glb" => Ok(Format::Gltf),
        "obj" => Ok(Format::Obj),
        "png" | "jpg" | "jpeg" | "webp" | "bmp" | "tga" => Ok(Format::Image),
        "wav" | "ogg" | "oga" | "flac" | "mp3" => Ok(Format::Sound),
        "3ds" | "3mf" | "b3d" | "bin" | "blend" | "bvh" | "dae" | "fbx" | "max" | "mtl" | "ply" | "skp"
        | "stl" | "usd" | "usda" | "usdc" | "usdz" | "vox" | "wrl" | "x" | "x3d" => Err(MODELS),
        "avif" | "dds" | "exr" | "gif" | "hdr" | "heic" | "ktx2" | "psd" | "svg" | "tif" | "tiff" | "xcf" => {
            Err(IMAGES)
        }
        "aac" | "aif" | "aiff" | "m4a" | "mid" | "opus" | "wma" => Err(SOUNDS),
        _ => return None,
    })
}
