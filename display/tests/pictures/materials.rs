//! Colours, textures, transparency and meshes.

use std::fs::{self, File};
use std::path::Path;

use goal_low::Datum;
use orbi_display::Picture;
use orbi_proc::Asset;

use crate::{Post, Slot, ahead, at, count, differences, draw, is_red, number, pos, scratch, show, text};

const QUARTERS: [[u8; 4]; 4] = [[200, 30, 30, 255], [30, 128, 30, 255], [30, 30, 200, 255], [90, 90, 90, 0]];

/// An image of `QUARTERS`, in the order of reading.
fn write_image(path: &Path) {
    let mut encoder = png::Encoder::new(File::create(path).unwrap(), 2, 2);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(QUARTERS.as_flattened()).unwrap();
}

/// A square metre that faces +Z, with that image on it. `material` and `node` are more JSON for those.
/// Its top follows the second joint of a skin, which has moved a metre along X.
fn write_model(folder: &Path, material: &str, node: &str) {
    let corners = [[-0.5_f32, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];
    let bytes = [0, 1, 2, 0, 2, 3].map(|corner| {
        let [x, y] = corners[corner];
        let floats = [x, y, 0.0, 0.5 + x, 0.5 - y, 1.0, 0.0, 0.0, 0.0].map(f32::to_le_bytes);
        [floats.as_flattened(), &[u8::from(y > 0.0), 0, 0, 0]].concat()
    });
    fs::write(folder.join("square.bin"), bytes.concat()).unwrap();
    let part = |offset, kind, code| {
        format!(
            r#""bufferView": 0, "byteOffset": {offset}, "type": "{kind}", "componentType": {code}, "count": 6"#
        )
    };
    let [points, uvs, weights, joints] =
        [part(0, "VEC3", 5126), part(12, "VEC2", 5126), part(20, "VEC4", 5126), part(36, "VEC4", 5121)];
    let document = format!(
        r#"{{"asset": {{"version": "2.0"}}, "scenes": [{{"nodes": [0, 1, 2]}}], "skins": [{{"joints": [1, 2]}}],
        "nodes": [{{"mesh": 0 {node}}}, {{}}, {{"translation": [1, 0, 0]}}],
        "meshes": [{{"primitives": [
            {{"attributes": {{"POSITION": 0, "TEXCOORD_0": 1, "WEIGHTS_0": 2, "JOINTS_0": 3}}, "material": 0}}]}}],
        "materials": [{{"pbrMetallicRoughness": {{"baseColorTexture": {{"index": 0}}}} {material}}}],
        "textures": [{{"source": 0}}], "images": [{{"uri": "image.png"}}],
        "buffers": [{{"uri": "square.bin", "byteLength": 240}}],
        "bufferViews": [{{"buffer": 0, "byteLength": 240, "byteStride": 40}}],
        "accessors": [{{{points}, "min": [-0.5, -0.5, 0], "max": [0.5, 0.5, 0]}}, {{{uvs}}}, {{{weights}}}, {{{joints}}}]}}"#
    );
    fs::write(folder.join("square.gltf"), document).unwrap();
}

/// Hands `file`, the image or the model, to the display under its own name.
fn asset(file: &'static str, material: &str, node: &str) -> Post {
    let folder = scratch(&format!("{:?}", std::thread::current().id()));
    fs::create_dir_all(&folder).unwrap();
    write_image(&folder.join("image.png"));
    write_model(&folder, material, node);
    let bundle = orbi_content::gather(&folder, file).unwrap().bundle.into();
    fs::remove_dir_all(folder).unwrap();
    Box::new(move |display| display.asset(file, Asset::Ready { name: file.into(), bundle }))
}

/// The model in the middle of the view, in its own colours.
fn square(material: &str, node: &str, more: &[Slot]) -> Picture {
    let slots = [text("model", "square.gltf"), pos(0.0, 1.6, 5.0), number("glow", 1.0)];
    draw(vec![asset("square.gltf", material, node), show(1, slots.into_iter().chain(more.to_vec()))])
}

/// Which of `QUARTERS` is seen in each quarter of a square metre in the middle of the view.
fn quarters(picture: &Picture) -> [Option<usize>; 4] {
    [(0.46, 0.43), (0.54, 0.43), (0.46, 0.57), (0.54, 0.57)].map(|(x, y)| {
        QUARTERS.iter().position(|color| (0..3).all(|i| color[i].abs_diff(at(picture, x, y)[i]) <= 3))
    })
}

#[test]
fn what_glows_is_drawn_in_the_very_colour_that_it_was_given() {
    for (name, color) in [("#804020", [0x80, 0x40, 0x20]), ("#05c0f8", [0x05, 0xc0, 0xf8])] {
        let seen =
            at(&draw(vec![show(1, ahead("box", name).into_iter().chain([number("glow", 1.0)]))]), 0.5, 0.5);
        assert!((0..3).all(|i| seen[i].abs_diff(color[i]) <= 2), "{name} is {seen:?}");
    }
}

#[test]
fn a_texture_is_upright_and_true_to_its_colours_on_a_shape_and_on_a_model() {
    for shape in ["box", "cylinder", "sphere"] {
        let slots =
            ahead(shape, "white").into_iter().chain([text("texture", "image.png"), number("glow", 1.0)]);
        let picture = draw(vec![asset("image.png", "", ""), show(1, slots)]);
        assert_eq!(quarters(&picture)[..3], [0, 1, 2].map(Some), "{shape}");
    }
    assert_eq!(quarters(&square("", "", &[])), [0, 1, 2, 3].map(Some));
}

#[test]
fn a_mask_cuts_holes() {
    let picture = square(r#", "alphaMode": "MASK""#, "", &[]);
    assert_eq!(quarters(&picture), [Some(0), Some(1), Some(2), None]);
}

#[test]
fn only_a_two_sided_mesh_is_seen_from_behind() {
    let turned = [("rot", Datum::vector([0.0, std::f64::consts::PI, 0.0]))];
    assert_eq!(quarters(&square("", "", &turned)), [None; 4]);
    assert_eq!(quarters(&square(r#", "doubleSided": true"#, "", &turned)), [1, 0, 3, 2].map(Some));
}

#[test]
fn a_mirrored_mesh_keeps_its_front_and_its_light() {
    let mirror = r#", "scale": [-1, 1, 1]"#;
    assert_eq!(quarters(&square("", mirror, &[])), [1, 0, 3, 2].map(Some));
    let [plain, mirrored] = ["", mirror].map(|node| square("", node, &[number("glow", 0.0)]));
    let (plain, mirrored) = (at(&plain, 0.46, 0.43), at(&mirrored, 0.54, 0.43));
    assert!((0..3).all(|i| plain[i].abs_diff(mirrored[i]) <= 4), "{plain:?} and {mirrored:?}");
}

#[test]
fn a_skin_moves_each_point_with_its_own_joint() {
    let picture = square("", r#", "skin": 0"#, &[]);
    assert_eq!(quarters(&picture)[0], None, "its top has left");
    assert!(is_red(at(&picture, 0.59, 0.39)), "its top left corner is a metre to the right");
}

#[test]
fn the_nearer_of_two_panes_counts_for_more_whichever_came_first() {
    let pane = |id, color, z| {
        show(id, ahead("box", color).into_iter().chain([pos(0.0, 1.6, z), number("opacity", 0.5)]))
    };
    let first = draw(vec![pane(1, "red", 5.0), pane(2, "blue", 3.0)]);
    assert_eq!(differences(&first, &draw(vec![pane(1, "blue", 3.0), pane(2, "red", 5.0)])), 0);
    let [red, green, blue] = at(&first, 0.5, 0.53);
    assert!(red > blue + 25 && blue > green + 15, "{red} {green} {blue}");
}

#[test]
fn what_is_glossy_has_a_glint() {
    let ball =
        |gloss| draw(vec![show(1, ahead("sphere", "black").into_iter().chain([number("gloss", gloss)]))]);
    let bright = [0.0, 0.9].map(|gloss| {
        let mut picture = ball(gloss);
        picture.pixels = (76..90).flat_map(|y| picture.pixels[y * 320 + 146..][..14].to_vec()).collect();
        count(&picture, |[red, _, _]| red > 170)
    });
    assert!(bright[0] == 0 && bright[1] > 0, "{bright:?}");
}
