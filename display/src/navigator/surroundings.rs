//! The Solids about the user, for walking and for the camera. Only these few are looked at in each frame.

use std::sync::Arc;
use std::time::Duration;

use glam::{DAffine3, DVec3};
use goal_low::{Datum, FrameId};
use orbi_content::Mesh;
use orbi_space::{Hull, MeshIndex, Obstacle};

use super::stage::Stage;
use crate::scene::Node;
use crate::shape::Shape;
use crate::slots::Form;

/// Metres about the user that are surveyed, and that the user may go before they are again. What is left covers the
/// camera's longest boom.
const RANGE: f64 = 20.0;
const STRAY: f64 = 6.0;

/// How long a survey of a changing scene holds. What flies in faster than it allows for may pass through the user.
const FRESH: Duration = Duration::from_millis(250);

enum Body {
    Basic(Shape),
    Mesh { mesh: Arc<Mesh>, index: Arc<MeshIndex>, is_land: bool },
}

#[derive(Default)]
pub(super) struct Surroundings {
    near: Vec<(FrameId, Body)>,
    /// Where and when the last survey was made, unless it is void; and whether the scene has changed since.
    survey: Option<(DVec3, Duration)>,
    is_outdated: bool,
}

fn collides(node: &Node) -> bool {
    *node.slots.other("collides") == Datum::Bool(true)
}

fn place_of(node: &Node, stage: &Stage) -> Option<DAffine3> {
    Some(stage.place(node.frame)? * DAffine3::from_scale(node.slots.size))
}

impl Surroundings {
    pub(super) fn note_change(&mut self, is_urgent: bool) {
        self.is_outdated = true;
        self.survey.take_if(|_| is_urgent);
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    /// Gives whether it has looked again.
    pub(super) fn survey(&mut self, stage: &Stage) -> bool {
        let feet = stage.camera.feet;
        let holds = |(at, time): (DVec3, Duration)| {
            at.distance(feet) < STRAY && (!self.is_outdated || stage.now < time + FRESH)
        };
        if self.survey.is_some_and(holds) {
            return false;
        }
        (self.survey, self.is_outdated) = (Some((feet, stage.now)), false);
        let solids = stage.scene.nodes().iter().filter(|node| collides(node));
        self.near = solids.filter_map(|node| Some((node.frame, self.body_if_near(node, stage)?))).collect();
        true
    }

    fn body_if_near(&self, node: &Node, stage: &Stage) -> Option<Body> {
        let place = place_of(node, stage)?;
        let is_near = |[least, most]: [DVec3; 2]| {
            let centre = place.transform_point3(least.midpoint(most));
            let half = place.matrix3.abs() * (most - least) / 2.0;
            // Land is heeded at any height, since one may be buried in it.
            ((stage.camera.feet - centre).abs() - half).with_y(0.0).max_element() < RANGE
        };
        if let Some(Form::Basic(shape)) = node.slots.form {
            return is_near([DVec3::splat(-0.5), DVec3::splat(0.5)]).then_some(Body::Basic(shape));
        }
        let is_land = node.slots.form == Some(Form::Terrain);
        let site = node.site.as_ref().filter(|_| is_land || node.slots.form == Some(Form::Mesh))?;
        let mesh = &site.built.as_ref()?.mesh;
        is_near(mesh.bounds.map(|corner| corner.as_dvec3())).then(|| {
            let known = self.near.iter().find_map(|(_, body)| match body {
                Body::Mesh { mesh: other, index, .. } if Arc::ptr_eq(mesh, other) => Some(index.clone()),
                _ => None,
            });
            let index = known.unwrap_or_else(|| Arc::new(MeshIndex::new(&mesh.points, &mesh.triangles)));
            Body::Mesh { mesh: mesh.clone(), index, is_land }
        })
    }

    /// Where they are now, but for the frames `ignored` and their parts.
    pub(super) fn obstacles(
        &self,
        stage: &Stage,
        ignored: [Option<FrameId>; 2],
    ) -> (Vec<FrameId>, Vec<Obstacle<'_>>) {
        let obstacles = self.near.iter().filter_map(|(frame, body)| {
            let node = stage.node(*frame).filter(|node| collides(node))?;
            if stage.lineage(*frame).any(|node| ignored.contains(&Some(node.frame))) {
                return None;
            }
            let hull = match body {
                Body::Basic(Shape::Box) => Hull::Basic(orbi_space::Shape::Box),
                Body::Basic(Shape::Sphere) => Hull::Basic(orbi_space::Shape::Sphere),
                Body::Basic(Shape::Cylinder) => Hull::Basic(orbi_space::Shape::Cylinder),
                Body::Basic(Shape::Cone) => Hull::Basic(orbi_space::Shape::Cone),
                Body::Mesh { mesh, index, is_land } => {
                    Hull::Mesh { points: &mesh.points, triangles: &mesh.triangles, index, is_land: *is_land }
                }
            };
            Some((*frame, Obstacle { hull, place: place_of(node, stage)?.to_cols_array() }))
        });
        obstacles.unzip()
    }
}
