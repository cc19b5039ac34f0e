//! The longest frame while a large model arrives in the meadow: from its bytes in the display's mailbox,
//! through decoding and uploading, until it is drawn with its texture.

use std::f32::consts::{PI, TAU};
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use goal_low::{Datum, FrameId};
use orbi_display::{Picture, Quality};
use orbi_proc::Asset;

use crate::frames::Meadow;
use crate::samples::Samples;
use crate::table::Table;

/// Of a globe, which has twice their product in triangles.
const SIDES: u32 = 200;
const RINGS: u32 = 125;

/// Not a power of two, so that it must be resized too.
const TEXTURE_SIDE: u32 = 2520;

pub(crate) fn measure(table: &Table) {
    let folder = tempfile::tempdir().unwrap();
    write_globe(folder.path());
    let bundle = orbi_content::gather(folder.path(), "globe.gltf").unwrap().bundle;
    table.row("a textured model of 50,000 triangles", bundle.len() as f64 / 1e6, "MB", None);

    let mut meadow = Meadow::start(Quality::Brisk);
    let (start, mut arriving, mut after) = (Instant::now(), Samples::default(), Samples::default());
    let news = Asset::Ready { name: "globe.gltf".into(), bundle: bundle.into() };
    meadow.extras().push(Box::new(|display| {
        let slots = [("model", Datum::Text("globe".into())), ("pos", Datum::vector([0.0, 1.5, 0.0]))];
        display.show(FrameId(u64::MAX), slots.map(|(name, value)| (name.into(), value)).into());
        display.asset("globe", news);
    }));
    while !meadow.display.is_loading() {
        assert!(start.elapsed() < Duration::from_secs(60), "the model did not reach the display");
        meadow.draw(&mut arriving, 1);
    }
    while meadow.display.is_loading() {
        meadow.draw(&mut arriving, 1);
    }
    let took = start.elapsed();
    meadow.draw(&mut arriving, 1);
    meadow.draw(&mut after, 30);
    assert!(magenta(&meadow.display.picture()) > 10_000, "the model is not drawn with its texture");
    meadow.end();

    table.row("until it is drawn whole", took.as_secs_f64(), "s", None);
    table.row("brisk frames meanwhile, median", arriving.median_ms(), "ms", None);
    table.row("brisk frames meanwhile, longest", arriving.percentile_ms(100), "ms", Some(50.0));
    table.row("brisk frames afterwards, median", after.median_ms(), "ms", None);
}

fn magenta(picture: &Picture) -> usize {
    picture.pixels.iter().filter(|[r, g, b]| *g < r / 3 * 2 && *g < b / 3 * 2).count()
}

/// Three metres across, in a magenta noise that does not compress.
fn write_globe(folder: &Path) {
    let grid = || (0..=RINGS).flat_map(|ring| (0..=SIDES).map(move |side| (side, ring)));
    let points = grid().flat_map(|(side, ring)| {
        let (u, v) = (side as f32 / SIDES as f32, ring as f32 / RINGS as f32);
        let ((sin, cos), (across, y)) = ((TAU * u).sin_cos(), (PI * v).sin_cos());
        let (x, z) = (across * sin, across * cos);
        [1.5 * x, 1.5 * y, 1.5 * z, x, y, z, u, v].map(f32::to_le_bytes)
    });
    let indices = grid().filter(|&(side, ring)| side < SIDES && ring < RINGS).flat_map(|(side, ring)| {
        let (at, below) = (ring * (SIDES + 1) + side, (ring + 1) * (SIDES + 1) + side);
        [at, below, below + 1, at, below + 1, at + 1].map(u32::to_le_bytes)
    });
    fs::write(folder.join("globe.bin"), points.chain(indices).flatten().collect::<Vec<_>>()).unwrap();

    let mut random = fastrand::Rng::with_seed(1);
    let texels = (0..TEXTURE_SIDE.pow(2)).flat_map(|_| [random.u8(128..), random.u8(..64), random.u8(128..)]);
    let mut encoder =
        png::Encoder::new(File::create(folder.join("globe.png")).unwrap(), TEXTURE_SIDE, TEXTURE_SIDE);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.write_header().unwrap().write_image_data(&texels.collect::<Vec<_>>()).unwrap();

    let (points, indices) = (grid().count(), 6 * (SIDES * RINGS) as usize);
    let (point_bytes, index_bytes, bytes) = (32 * points, 4 * indices, 32 * points + 4 * indices);
    let floats = |offset, kind| {
        format!(
            r#""bufferView": 0, "byteOffset": {offset}, "componentType": 5126, "count": {points}, "type": "{kind}""#
        )
    };
    let (position, normal, uv) = (floats(0, "VEC3"), floats(12, "VEC3"), floats(24, "VEC2"));
    let document = format!(
        r#"{{"asset": {{"version": "2.0"}}, "scenes": [{{"nodes": [0]}}], "nodes": [{{"mesh": 0}}],
        "meshes": [{{"primitives": [
            {{"attributes": {{"POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2}}, "indices": 3, "material": 0}}]}}],
        "materials": [{{"pbrMetallicRoughness": {{"baseColorTexture": {{"index": 0}}}}}}],
        "textures": [{{"source": 0}}], "images": [{{"uri": "globe.png"}}],
        "buffers": [{{"uri": "globe.bin", "byteLength": {bytes}}}],
        "bufferViews": [{{"buffer": 0, "byteLength": {point_bytes}, "byteStride": 32}},
            {{"buffer": 0, "byteOffset": {point_bytes}, "byteLength": {index_bytes}}}],
        "accessors": [{{{position}, "min": [-1.5, -1.5, -1.5], "max": [1.5, 1.5, 1.5]}}, {{{normal}}}, {{{uv}}},
            {{"bufferView": 1, "componentType": 5125, "count": {indices}, "type": "SCALAR"}}]}}"#
    );
    fs::write(folder.join("globe.gltf"), document).unwrap();
}
