//! 6,000 boxes that all move in every frame: the display's whole path from its mailbox to the picture,
//! against the least that glium needs to draw them. That has no sky, ground, fog, shadows or smoothing.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use glium::backend::Context;
use glium::framebuffer::{DepthRenderBuffer, SimpleFrameBuffer};
use glium::index::PrimitiveType;
use glium::texture::{DepthFormat, MipmapsOption, RawImage2d, Texture2d, UncompressedFloatFormat};
use glium::{
    BackfaceCullingMode, Depth, DepthTest, DrawParameters, IndexBuffer, Program, Surface, VertexBuffer,
};
use goal_low::{Datum, FrameId};
use orbi_display::{Offscreen, Quality};
use orbi_proc::{Closure, Core, Display, Input, Mailboxes, Post, Switchboard};

use crate::frames::SIZE;
use crate::samples::Samples;
use crate::table::Table;

const BOXES: usize = 6000;
const SIDE: f32 = 0.5;

const WARM_UP_FRAMES: usize = 5;
const FRAMES: usize = 60;

pub(crate) fn measure(table: &Table) {
    for quality in Quality::ALL {
        let (ours, bare) = race(quality);
        // Plain is the quality that does no more for a box than the bare loop does.
        let limit = (quality == Quality::Plain).then_some(1.25);
        table.row(&format!("6,000 moving boxes, {quality}"), ours, "ms", None);
        table.row(&format!("over a bare instanced loop's {bare:.1} ms"), ours / bare, "x", limit);
    }
}

/// A swarm of 30 by 10 by 20, from 20 to 43 m before the display's first camera, which sees all of it.
fn instance(index: usize, frame: usize) -> Instance {
    let [x, y, z] = [index % 30, index / 30 % 10, index / 300].map(|step| step as f32);
    let phase = index as f32 + frame as f32 / 20.0;
    let place = [x - 14.5 + 0.2 * phase.cos(), y + 0.8 + 0.2 * phase.sin(), -11.0 - 1.2 * z, phase];
    Instance { place, color: [1.0, y / 20.0, z / 40.0] }
}

/// The median milliseconds of the display's frames, and of the bare loop's. They take turns.
fn race(quality: Quality) -> (f64, f64) {
    let (switchboard, Mailboxes { display, .. }) = Switchboard::new();
    let ((feed, posts), (posted, has_posted)) = (mpsc::channel(), mpsc::channel());
    display.on_post(move || posted.send(()).unwrap_or(()));
    let kernel =
        thread::spawn(move || switchboard.run(&mut Relay { posts, next: None, has_ended: false }, None));
    let mut display =
        Offscreen::with_quality(display, SIZE, quality).unwrap_or_else(|error| panic!("{error}"));
    let bare = Bare::new(display.context());

    let mut samples = [Samples::default(), Samples::default()];
    for frame in 0..WARM_UP_FRAMES + FRAMES {
        feed.send(post(frame)).unwrap();
        has_posted.recv().unwrap();
        let start = Instant::now();
        display.frame().unwrap();
        let ours = start.elapsed();
        bare.frame(frame);
        if frame >= WARM_UP_FRAMES {
            samples[0].push(ours);
            samples[1].push(start.elapsed() - ours);
        }
    }
    let is_box = |pixel: &[u8]| pixel[0] > pixel[1].max(pixel[2]).saturating_add(10);
    let ours = display.picture().pixels.iter().filter(|pixel| is_box(&pixel[..])).count();
    let theirs = bare.color.read::<RawImage2d<u8>>().data.chunks(4).filter(|pixel| is_box(pixel)).count();
    assert!(ours.abs_diff(theirs) < theirs / 5, "the boxes fill {ours} pixels, and the bare loop's {theirs}");
    drop((feed, bare, display));
    kernel.join().unwrap();
    (samples[0].median_ms(), samples[1].median_ms())
}

/// What the kernel would post.
fn post(frame: usize) -> Closure<dyn Display> {
    let [pos, rot]: [Arc<str>; 2] = ["pos", "rot"].map(Arc::from);
    let slots = (0..BOXES).map(|index| {
        let Instance { place: [x, y, z, yaw], color } = instance(index, frame);
        let vector = |parts: [f32; 3]| Datum::vector(parts.map(f64::from));
        let mut slots = vec![(pos.clone(), vector([x, y, z])), (rot.clone(), vector([0.0, yaw, 0.0]))];
        if frame == 0 {
            let looks =
                [("shape", Datum::Text("box".into())), ("size", vector([SIDE; 3])), ("color", vector(color))];
            slots.extend(looks.map(|(name, value)| (name.into(), value)));
        }
        slots
    });
    let slots: Vec<_> = slots.collect();
    Box::new(|display| (0..).zip(slots).for_each(|(id, slots)| display.show(FrameId(id), slots)))
}

/// A kernel that only passes on posts, so that its own work takes no core from either side.
struct Relay {
    posts: Receiver<Closure<dyn Display>>,
    next: Option<Closure<dyn Display>>,
    has_ended: bool,
}

impl Core for Relay {
    fn handle(&mut self, _: Duration, _: Input) {}

    fn step(&mut self, now: Duration) -> Option<Duration> {
        self.next = self.posts.recv().ok();
        self.has_ended = self.next.is_none();
        Some(now)
    }

    fn poll_post(&mut self) -> Option<Post> {
        self.next.take().map(Post::Display)
    }

    fn wants_net_input(&self) -> bool {
        false
    }

    fn has_ended(&self) -> bool {
        self.has_ended
    }
}

#[derive(Clone, Copy)]
struct Vertex {
    position: [f32; 3],
    normal: [f32; 3],
}

#[derive(Clone, Copy)]
struct Instance {
    /// With its yaw.
    place: [f32; 4],
    color: [f32; 3],
}

glium::implement_vertex!(Vertex, position, normal);
glium::implement_vertex!(Instance, place, color);

const VERTEX: &str = "#version 330 core
in vec3 position; in vec3 normal; in vec4 place; in vec3 color;
out vec3 lit;
void main() {
    mat3 turn = mat3(cos(place.w), 0.0, -sin(place.w), 0.0, 1.0, 0.0, sin(place.w), 0.0, cos(place.w));
    vec3 at = place.xyz + turn * position - vec3(0.0, 1.6, 9.0);
    lit = color * (0.4 + 0.6 * max(dot(turn * normal, vec3(-0.66, 0.62, 0.42)), 0.0));
    gl_Position = vec4(at.xy / vec2(0.829, 0.4663), -at.z - 0.2, -at.z);
}";

const FRAGMENT: &str = "#version 330 core
in vec3 lit; out vec4 pixel;
void main() { pixel = vec4(lit, 1.0); }";

struct Bare {
    context: Rc<Context>,
    vertices: VertexBuffer<Vertex>,
    indices: IndexBuffer<u16>,
    program: Program,
    color: Texture2d,
    depth: DepthRenderBuffer,
}

impl Bare {
    fn new(context: &Rc<Context>) -> Self {
        let corners = (0..24).map(|at| {
            let (axis, out) = (at / 8, if at / 4 % 2 == 0 { 1.0 } else { -1.0 });
            let [a, b] = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]][at % 4];
            let (mut position, mut normal) =
                ([out, a * out, b].map(|part| part * SIDE / 2.0), [out, 0.0, 0.0]);
            position.rotate_right(axis);
            normal.rotate_right(axis);
            Vertex { position, normal }
        });
        let indices: Vec<u16> = (0..6).flat_map(|face| [0, 1, 2, 0, 2, 3].map(|at| 4 * face + at)).collect();
        let (format, (width, height)) = (UncompressedFloatFormat::U8U8U8U8, SIZE);
        Self {
            context: context.clone(),
            vertices: VertexBuffer::new(context, &corners.collect::<Vec<_>>()).unwrap(),
            indices: IndexBuffer::new(context, PrimitiveType::TrianglesList, &indices).unwrap(),
            program: Program::from_source(context, VERTEX, FRAGMENT, None).unwrap(),
            color: Texture2d::empty_with_format(context, format, MipmapsOption::NoMipmap, width, height)
                .unwrap(),
            depth: DepthRenderBuffer::new(context, DepthFormat::I24, width, height).unwrap(),
        }
    }

    fn frame(&self, frame: usize) {
        let instances: Vec<_> = (0..BOXES).map(|index| instance(index, frame)).collect();
        let instances = VertexBuffer::new(&self.context, &instances).unwrap();
        let mut target =
            SimpleFrameBuffer::with_depth_buffer(&self.context, &self.color, &self.depth).unwrap();
        target.clear_color_and_depth((0.5, 0.7, 0.9, 1.0), 1.0);
        let parameters = DrawParameters {
            depth: Depth { test: DepthTest::IfLess, write: true, ..Depth::default() },
            backface_culling: BackfaceCullingMode::CullClockwise,
            ..DrawParameters::default()
        };
        let vertices = (&self.vertices, instances.per_instance().unwrap());
        target
            .draw(vertices, &self.indices, &self.program, &glium::uniforms::EmptyUniforms, &parameters)
            .unwrap();
        self.context.finish();
    }
}
