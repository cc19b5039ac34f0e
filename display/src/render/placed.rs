//! Solids as seen from the eye. Only here do their numbers become f32, so nothing jitters far out.

use std::rc::Rc;

use glam::{DVec3, Mat3, Vec3, Vec4};
use glium::texture::SrgbTexture2d;
use orbi_content::{Alpha, Material};

use super::skins::Skins;
use super::store::{Buffers, Store};
use super::tiles::Outline;
use crate::layout::{Geometry, Solid};
use crate::navigator::View;
use crate::shape::Shape;

/// What is less opaque is not drawn.
const FAINTEST: f32 = 0.01;

/// As `glsl/solid.glsl` takes it.
#[derive(Clone, Copy, Default)]
pub(super) struct Instance {
    x_axis: [f32; 3],
    y_axis: [f32; 3],
    z_axis: [f32; 3],
    origin: [f32; 3],
    paint: [f32; 4],
    emission: [f32; 3],
    finish: [f32; 4],
    tiling: [f32; 2],
    skin: [u32; 2],
}

glium::implement_vertex!(Instance, x_axis, y_axis, z_axis, origin, paint, emission, finish, tiling, skin);

impl Instance {
    fn axes(&self) -> [Vec3; 3] {
        [self.x_axis, self.y_axis, self.z_axis].map(Vec3::from)
    }

    /// The same box, with its greatest corner towards one who is far along `way`.
    pub(super) fn turned_to(&self, way: Vec3) -> Self {
        let [x, y, z] = self.axes();
        let [a, b, c] = [y.cross(z), z.cross(x), x.cross(y)].map(|face| face.dot(way).signum());
        // Swapping two axes undoes a mirroring.
        let (x, y) = if a * b * c < 0.0 { (y * b, x * a) } else { (x * a, y * b) };
        Self { x_axis: x.into(), y_axis: y.into(), z_axis: (z * c).into(), ..*self }
    }
}

pub(super) enum Form {
    /// With the radius of its widest curve.
    Basic(Shape, f32),
    Mesh(Rc<Buffers>),
}

/// What solids must share, beside their mesh and texture, to be drawn in one call.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Style {
    pub(super) is_blended: bool,
    /// It has holes.
    pub(super) is_cut: bool,
    pub(super) is_two_sided: bool,
    pub(super) is_mirrored: bool,
    pub(super) is_skinned: bool,
}

pub(super) struct Placed {
    pub(super) instance: Instance,
    pub(super) form: Form,
    pub(super) texture: Option<Rc<SrgbTexture2d>>,
    pub(super) style: Style,
    /// Of a box that holds all of it, with the lengths of its edges before they are placed.
    pub(super) centre: Vec3,
    extent: Vec3,
    /// Of a ball about that centre.
    pub(super) radius: f32,
    pub(super) distance: f32,
}

impl Placed {
    /// `None` if there is nothing to draw, or not yet.
    fn new(solid: &Solid, view: &View, eye: DVec3, store: &mut Store, skins: &mut Skins) -> Option<Self> {
        let plain = Material::default();
        let material = solid.material.as_deref().unwrap_or(&plain);
        let (axes, origin) = (solid.place.matrix3.as_mat3(), (solid.place.translation - eye).as_vec3());
        let [low, high] = solid.bounds;
        let (centre, extent) = (origin + axes * low.midpoint(high), high - low);
        let (radius, distance) = ((axes.abs() * extent).length() / 2.0, centre.length());
        if !(radius + distance).is_finite() || solid.color.w < FAINTEST {
            return None;
        }
        let form = match &solid.geometry {
            Geometry::Basic(shape) => Form::Basic(*shape, curve(*shape, &axes)),
            Geometry::Mesh(mesh) => Form::Mesh(store.mesh(mesh, solid.is_piece)?),
        };
        let texture = material.texture.as_ref().and_then(|image| store.image(image));
        let skin = solid.joints.as_ref().and_then(|joints| skins.add(joints));
        let paint: Vec4 = solid.color * material.color;
        let (opacity, cutoff) = match material.alpha {
            Alpha::Opaque => (solid.color.w, None),
            Alpha::Mask(cutoff) => (paint.w, Some(cutoff * solid.color.w)),
            Alpha::Blend => (paint.w, texture.is_some().then_some(4.0 * FAINTEST * paint.w)),
        };
        let style = Style {
            is_blended: material.alpha == Alpha::Blend || solid.color.w < 1.0,
            is_cut: cutoff.is_some(),
            is_two_sided: material.is_two_sided,
            is_mirrored: matches!(form, Form::Mesh(_)) && solid.place.matrix3.determinant() < 0.0,
            is_skinned: skin.is_some(),
        };
        let is = |frame: Option<_>| frame == Some(solid.frame) || frame.is_some() && frame == solid.handle;
        let mark = if is(view.selection) { -1.0 } else { f32::from(is(view.highlight)) };
        let glow = if material.is_unlit { solid.glow.max(1.0) } else { solid.glow };
        let [x_axis, y_axis, z_axis] = axes.to_cols_array_2d();
        let instance = Instance {
            x_axis,
            y_axis,
            z_axis,
            origin: origin.into(),
            paint: paint.with_w(opacity).into(),
            emission: material.glow.into(),
            finish: [solid.gloss.max(material.gloss), glow, mark, cutoff.unwrap_or(0.0)],
            tiling: solid.tiling.into(),
            skin: skin.unwrap_or_default(),
        };
        Some(Self { instance, form, texture, style, centre, extent, radius, distance })
    }

    /// One that passes for being in sight there, and covers no pixel.
    pub(super) fn point(centre: Vec3, radius: f32, texture: Option<Rc<SrgbTexture2d>>) -> Self {
        let (instance, form, style) =
            (Instance::default(), Form::Basic(Shape::Sphere, 0.0), Style::default());
        Self { instance, form, texture, style, centre, extent: Vec3::ZERO, radius, distance: 1.0 }
    }

    pub(super) fn outline(&self) -> Outline {
        let [x, y, z] = self.instance.axes();
        let edges = [x * self.extent.x, y * self.extent.y, z * self.extent.z];
        Outline { centre: self.centre, edges, is_round: matches!(self.form, Form::Basic(Shape::Sphere, _)) }
    }

    /// For shading at its points, which takes the place of a cutoff for how far it reaches from its origin.
    pub(super) fn with_reach(&self, mut instance: Instance) -> Instance {
        instance.finish[3] = self.radius + self.centre.distance(instance.origin.into());
        instance
    }

    pub(super) fn gloss(&self) -> f32 {
        self.instance.finish[0]
    }

    /// A shadow is all or nothing, so glass and ghosts cast none.
    pub(super) fn casts_shadow(&self) -> bool {
        self.instance.paint[3] > 0.5
    }

    pub(super) fn is_plain_box(&self) -> bool {
        matches!(self.form, Form::Basic(Shape::Box, _))
            && self.texture.is_none()
            && self.style == Style::default()
    }
}

fn curve(shape: Shape, axes: &Mat3) -> f32 {
    let widest = || axes.x_axis.length().max(axes.z_axis.length());
    match shape {
        Shape::Box => 0.0,
        Shape::Sphere => widest().max(axes.y_axis.length()) / 2.0,
        Shape::Cylinder | Shape::Cone => widest() / 2.0,
    }
}

pub(super) fn place(solids: &[Solid], view: &View, store: &mut Store, skins: &mut Skins) -> Vec<Placed> {
    let eye = view.camera.eye();
    let mut placed = Vec::with_capacity(solids.len());
    placed.extend(solids.iter().filter_map(|solid| Placed::new(solid, view, eye, store, skins)));
    placed
}

pub(super) fn nearest_first<'a>(solids: impl Iterator<Item = &'a Placed>) -> Vec<&'a Placed> {
    // The bits of a positive number sort as it does. Equals go by address, which is the layout's order.
    let mut keyed: Vec<_> = solids.map(|solid| (solid.distance.to_bits(), solid)).collect();
    keyed.sort_unstable_by_key(|&(distance, solid)| (distance, std::ptr::from_ref(solid)));
    keyed.into_iter().map(|(_, solid)| solid).collect()
}
