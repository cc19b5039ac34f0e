//! Files that are too large, or damaged at random.

use fastrand::Rng;
use orbi_content::{MAX_BYTES, Playing};
use serde_json::{Value, json};

use super::gltf::Gltf;
use super::media::{TONES, halves, wav};
use super::*;

#[test]
fn each_limit_is_stated() {
    let kingdom = Kingdom::new();
    fs::File::create(kingdom.path("a.glb")).unwrap().set_len(MAX_BYTES as u64 + 1).unwrap();
    kingdom.refuses("a.glb", "64 MiB");

    // Neither has the data that it claims, so a refusal for its size comes before any reading.
    let mut gltf = Gltf::new();
    gltf.json["accessors"][0]["count"] = 3000.into();
    (gltf.json["nodes"], gltf.json["scenes"]) = (vec![json!({"mesh": 0}); 1001].into(), json!([]));
    gltf.saved().refuses("a.glb", "1000000 triangles");
    let mut tga = halves(ImageFormat::Tga);
    tga[12..16].fill(255);
    kingdom.with("a.tga", tga).refuses("a.tga", "8192 x 8192");

    Kingdom::new().with("a.wav", wav(1000, 300_001)).refuses("a.wav", "300 seconds");
    Kingdom::new().with("a.obj", format!("v 0 0 0\nf{}", " 1".repeat(4097))).refuses("a.obj", "4096 corners");
}

#[test]
fn a_file_that_is_not_what_it_is_called_is_refused() {
    let glb = Gltf::new().glb();
    let png = halves(ImageFormat::Png);
    let cases: [(&str, &[u8], &str); 7] = [
        ("a.glb", &glb[..glb.len() - 9], "cut short"),
        ("a.glb", b"<!DOCTYPE html>", "not glTF"),
        ("a.glb", b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        ("a.gltf", b"{\n\"asset\": ", "line 2"),
        ("a.png", &png[..png.len() - 30], "cut short"),
        ("a.mp3", b"<!DOCTYPE html>", "not a sound"),
        ("a.blend", b"BLENDER", "save a model as .glb"),
    ];
    for (name, bytes, cause) in cases {
        Kingdom::new().with(name, bytes).refuses(name, cause);
    }
}

/// Whatever is accepted keeps the promises of its type, and no reader panics.
#[track_caller]
fn is_accepted(bundle: &[u8], seed: u64) -> bool {
    match decode(bundle) {
        Err(cause) => {
            assert!(
                !cause.contains("broke down") && !cause.contains(char::is_control),
                "seed {seed}: {cause}"
            );
            return false;
        }
        Ok(Content::Image(it)) => assert_eq!(it.rgba.len(), (4 * it.width * it.height) as usize),
        Ok(Content::Sound(it)) => assert!(it.samples.iter().all(|sample| sample.abs() <= 1.0), "seed {seed}"),
        Ok(Content::Model(model)) => {
            assert!(model.measure().triangles > 0);
            for Piece { mesh, place, joints, .. } in model.pose(Some(Playing { clip: 0, seconds: 2.0 })) {
                let count = mesh.points.len();
                let lengths = [mesh.uvs.len(), mesh.colors.len(), mesh.joints.len(), mesh.weights.len()];
                assert!(mesh.normals.len() == count && lengths.iter().all(|it| [0, count].contains(it)));
                assert!(mesh.triangles.as_flattened().iter().all(|&at| (at as usize) < count), "seed {seed}");
                let numbers =
                    [mesh.points.as_flattened(), mesh.normals.as_flattened(), mesh.uvs.as_flattened()];
                assert!(place.is_finite() && numbers.concat().iter().all(|it| it.is_finite()), "seed {seed}");
                let joints = joints.map_or(usize::MAX, |it| it.len());
                assert!(mesh.joints.as_flattened().iter().all(|&at| usize::from(at) < joints), "seed {seed}");
            }
        }
    }
    true
}

/// `ORBI_MUTATIONS` asks for a longer search.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("ORBI_MUTATIONS").map_or(200, |count| count.parse().unwrap())
}

#[test]
fn no_damage_to_the_bytes_breaks_a_reader() {
    let faces = "s 1\nv 2 2 0 1 0 0\nv 1 1 1\nvn 0 0 1\nf 1//1 2//1 -2//1 -1//1 3//1\nf 1 2 3 4\n";
    let obj = format!("mtllib a.mtl\nusemtl m\n{TRIANGLE}{faces}");
    let mut files =
        vec![("a.glb", Gltf::with_everything().glb()), ("a.obj", obj.into()), ("a.wav", wav(8000, 99))];
    files.extend(TONES.map(|(name, bytes)| (name, bytes.into())));
    let formats =
        [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP, ImageFormat::Bmp, ImageFormat::Tga];
    files.extend(formats.map(|format| ("a.png", halves(format))));
    for (name, bytes) in files {
        let kingdom = Kingdom::new().with("a.mtl", "newmtl m\nKd 1 0 0\nd 0.5\nmap_Kd -s 2 2 t.png");
        let whole = kingdom.with("t.png", red_png()).with(name, bytes).gather(name).bundle;
        let accepted = seeds().filter(|&seed| {
            let (mut rng, mut bundle) = (Rng::with_seed(seed), whole.clone());
            for _ in 0..rng.usize(1..4) {
                // Headers decide the most.
                let end = if rng.bool() { bundle.len().min(100) } else { bundle.len() };
                let bytes = [0, 255, b' ', b'-', rng.u8(b'0'..=b'9'), rng.u8(..)];
                bundle[rng.usize(..end)] = rng.choice(bytes).unwrap();
            }
            is_accepted(&bundle, seed)
        });
        assert!((1..seeds().count()).contains(&accepted.count()), "{name}");
    }
}

#[test]
fn no_wrong_value_in_gltf_breaks_its_reader() {
    fn pick<'j>(json: &'j mut Value, rng: &mut Rng) -> &'j mut Value {
        match json {
            _ if rng.u8(..20) == 0 => json,
            Value::Array(items) => pick(rng.choice(items).unwrap(), rng),
            Value::Object(fields) => pick(rng.choice(fields.values_mut()).unwrap(), rng),
            _ => json,
        }
    }
    let odd =
        json!([0, 1, 2, 3, 5, 9, -1, 5121, 5125, u32::MAX, u64::MAX, 3e38, 1e300, null, "VEC4", "MAT4", [0]]);
    let kingdom = Gltf::new().saved();
    let header = kingdom.gather("a.glb").bundle[..6].to_vec();
    let accepted = (0..seeds().end * 10).filter(|&seed| {
        let (mut rng, mut gltf) = (Rng::with_seed(seed), Gltf::with_everything());
        for _ in 0..rng.usize(1..3) {
            *pick(&mut gltf.json, &mut rng) = rng.choice(odd.as_array().unwrap()).unwrap().clone();
        }
        let glb = gltf.glb();
        is_accepted(&[&header, (glb.len() as u32).to_le_bytes().as_slice(), &glb].concat(), seed)
    });
    assert!(accepted.count() > 0);
}
