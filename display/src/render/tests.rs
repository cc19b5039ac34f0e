//! What no slot can ask for. `tests/pictures/` has the rest.

use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec2, Vec3, Vec4};
use goal_low::FrameId;

use super::*;
use crate::camera::Camera;
use crate::layout::{Geometry, Layout, Solid, Spark};
use crate::shape::Shape;

const SIZE: (u32, u32) = (64, 36);
const RED: Vec4 = Vec4::new(1.0, 0.0, 0.0, 1.0);
const BLUE: Vec4 = Vec4::new(0.0, 0.0, 1.0, 1.0);

fn ahead(metres: f64) -> DVec3 {
    Camera::default().eye() + DVec3::NEG_Z * metres
}

fn cube(metres: f64, color: Vec4) -> Solid {
    Solid {
        frame: FrameId(1),
        handle: None,
        geometry: Geometry::Basic(Shape::Box),
        is_piece: false,
        place: DAffine3::from_translation(ahead(metres)),
        color,
        glow: 0.0,
        gloss: 0.0,
        material: None,
        tiling: Vec2::ONE,
        joints: None,
        bounds: [Vec3::splat(-0.5), Vec3::splat(0.5)],
    }
}

fn layout(solids: Vec<Solid>, sparks: Vec<Spark>) -> Layout {
    let mut layout = Layout::default();
    (layout.solids, layout.sparks) = (solids, sparks);
    layout
}

fn view(layout: &Layout) -> View<'_> {
    View { layout, camera: Camera::default(), highlight: None, selection: None, overlay: &[] }
}

fn renderer() -> Renderer {
    Renderer::new(&crate::egl::context().unwrap(), SIZE, Some(Quality::Plain)).unwrap()
}

fn middle(renderer: &mut Renderer, view: &View) -> [u8; 3] {
    renderer.draw_whole(view, SIZE).unwrap();
    renderer.picture().pixels[(SIZE.1 / 2 * SIZE.0 + SIZE.0 / 2) as usize]
}

#[test]
fn an_overlay_is_unlit_and_shows_through_what_is_nearer() {
    let layout = layout(vec![cube(2.0, RED)], vec![]);
    let view = View { overlay: &[cube(5.0, BLUE), cube(8.0, Vec4::ONE)], ..view(&layout) };
    assert_eq!(middle(&mut renderer(), &view), [0, 0, 255]);
}

#[test]
fn what_is_pointed_at_turns_warm_and_what_is_selected_cool() {
    let (mut renderer, layout) = (renderer(), layout(vec![cube(3.0, Vec4::W)], vec![]));
    let mut marked =
        |highlight, selection| middle(&mut renderer, &View { highlight, selection, ..view(&layout) });
    let (it, other) = (Some(FrameId(1)), Some(FrameId(2)));
    let [plain, warm, cool] = [marked(other, other), marked(it, None), marked(it, it)];
    assert!(plain[0] < 40 && warm[0] > warm[2] + 30 && cool[2] > cool[0] + 30, "{plain:?} {warm:?} {cool:?}");
}

#[test]
fn a_spark_is_before_or_behind_glass_as_it_lies_and_hidden_by_a_wall() {
    let mut renderer = renderer();
    let mut seen = |metres, opacity| {
        let spark = Spark { at: ahead(metres), radius: 1.0, color: RED, glows: false };
        let layout = layout(vec![cube(4.0, BLUE.with_w(opacity))], vec![spark]);
        middle(&mut renderer, &view(&layout))[0]
    };
    let reds = [seen(2.0, 0.7), seen(6.0, 0.7), seen(6.0, 1.0)];
    assert!(reds[0] > 200 && (50..110).contains(&reds[1]) && reds[2] < 30, "{reds:?}");
}

#[test]
fn a_skin_that_names_joints_it_lacks_is_still_drawn() {
    let points = vec![[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 1.0, 0.0]];
    let (joints, weights) = (vec![[900; 4]; 3], vec![[0.25; 4]; 3]);
    let mesh =
        orbi_content::Mesh { points, joints, weights, triangles: vec![[0, 1, 2]], ..Default::default() };
    let geometry = Geometry::Mesh(Arc::new(mesh.finished()));
    let skinned =
        Solid { geometry, joints: Some([glam::Mat4::IDENTITY].into()), glow: 1.0, ..cube(3.0, RED) };
    let [red, green, _] = middle(&mut renderer(), &view(&layout(vec![skinned], vec![])));
    assert!(red > 250 && green < 10, "{red} {green}");
}

#[test]
fn the_quality_may_change_between_any_two_frames() {
    let (mut renderer, layout) = (renderer(), layout(vec![cube(3.0, RED)], vec![]));
    for quality in [Quality::Fine, Quality::Fair, Quality::Coarse, Quality::Brisk] {
        renderer.quality = quality;
        let [red, green, _] = middle(&mut renderer, &view(&layout));
        assert!(red > 170 && green < 50, "{quality}: {red} {green}");
    }
}
