//! Meshes and images in the graphics card's memory. Each goes up over as many frames as keeps them short,
//! and is freed when the scene lets go of it.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use glium::backend::Context;
use glium::index::PrimitiveType;
use glium::texture::{ClientFormat, MipmapsOption, RawImage2d, SrgbFormat, SrgbTexture2d};
use glium::{IndexBuffer, Rect, VertexBuffer};
use orbi_content::{Image, Mesh};

use super::{Result, coarser, mipmaps};
use crate::workshop::{Job, Workshop};

/// Bytes that go up in one frame: a few milliseconds of copying.
const ALLOWANCE: usize = 6 << 20;

/// Bytes of meshes, and again of images. Beyond them a mesh is not drawn, and an image is left off.
const ROOM: usize = 512 << 20;

/// What an entry counts for beside its data, so that tiny ones are bounded too.
const OVERHEAD: usize = 16 << 10;

#[derive(Clone, Copy)]
pub(super) struct Vertex {
    position: [f32; 3],
    normal: [f32; 3],
    uv: [f32; 2],
    tint: [f32; 4],
    joints: [u16; 4],
    weights: [f32; 4],
}

glium::implement_vertex!(Vertex, position, normal, uv, tint, joints, weights);

pub(super) struct Buffers {
    pub(super) vertices: VertexBuffer<Vertex>,
    indices: IndexBuffer<u32>,
    /// Ever coarser, each with its error.
    coarser: OnceCell<Vec<(IndexBuffer<u32>, f32)>>,
}

impl Buffers {
    /// The fewest triangles that stray by no more than this part of the mesh's size.
    pub(super) fn indices(&self, tolerance: f32) -> &IndexBuffer<u32> {
        let levels = self.coarser.get().into_iter().flatten();
        levels.take_while(|(_, error)| *error <= tolerance).last().map_or(&self.indices, |(level, _)| level)
    }
}

/// A mesh on its way up.
struct Model {
    buffers: Rc<Buffers>,
    points_sent: usize,
    triangles_sent: usize,
    coarser: Option<Job<Vec<coarser::Level>>>,
}

impl Model {
    fn new(context: &Rc<Context>, mesh: &Mesh) -> Result<Self> {
        let vertices = VertexBuffer::empty(context, mesh.points.len())?;
        let indices = IndexBuffer::empty(context, PrimitiveType::TrianglesList, 3 * mesh.triangles.len())?;
        let buffers = Rc::new(Buffers { vertices, indices, coarser: OnceCell::new() });
        Ok(Self { buffers, points_sent: 0, triangles_sent: 0, coarser: None })
    }

    /// True once its coarser levels are there, or are known not to come.
    fn coarsen(&mut self, context: &Rc<Context>, mesh: &Arc<Mesh>, workshop: &mut Workshop) -> bool {
        if mesh.triangles.len() <= coarser::FEW || self.buffers.coarser.get().is_some() {
            return true;
        }
        if self.coarser.is_none() {
            let mesh = mesh.clone();
            self.coarser = workshop.start(move || Ok(coarser::levels(&mesh)));
        }
        let Some(levels) = self.coarser.as_ref().and_then(Job::result) else { return false };
        let send = |level: &coarser::Level| {
            Some((IndexBuffer::new(context, PrimitiveType::TrianglesList, &level.indices).ok()?, level.error))
        };
        self.buffers.coarser.get_or_init(|| levels.iter().flatten().map_while(send).collect());
        self.coarser = None;
        true
    }

    /// True once all is there.
    fn send(&mut self, mesh: &Mesh, allowance: &mut usize) -> bool {
        let points = spend(allowance, &mut self.points_sent, mesh.points.len(), size_of::<Vertex>());
        if let Some(slice) = self.buffers.vertices.slice(points.clone()).filter(|_| !points.is_empty()) {
            let vertex = |at: usize| Vertex {
                position: mesh.points[at],
                normal: mesh.normals.get(at).copied().unwrap_or([0.0, 1.0, 0.0]),
                uv: mesh.uvs.get(at).copied().unwrap_or_default(),
                tint: mesh.colors.get(at).copied().unwrap_or([1.0; 4]),
                joints: mesh.joints.get(at).copied().unwrap_or_default(),
                weights: mesh.weights.get(at).copied().unwrap_or([1.0, 0.0, 0.0, 0.0]),
            };
            slice.write(&points.map(vertex).collect::<Vec<_>>());
        }
        let triangles =
            spend(allowance, &mut self.triangles_sent, mesh.triangles.len(), size_of::<[u32; 3]>());
        let slice = self.buffers.indices.slice(3 * triangles.start..3 * triangles.end);
        if let Some(slice) = slice.filter(|_| !triangles.is_empty()) {
            slice.write(mesh.triangles[triangles].as_flattened());
        }
        (self.points_sent, self.triangles_sent) == (mesh.points.len(), mesh.triangles.len())
    }
}

/// The next of `count` items of `size` bytes that the allowance pays for.
fn spend(allowance: &mut usize, sent: &mut usize, count: usize, size: usize) -> std::ops::Range<usize> {
    let first = *sent;
    *sent += (count - first).min(allowance.div_ceil(size));
    *allowance = allowance.saturating_sub((*sent - first) * size);
    first..*sent
}

/// Sends all of a small mesh at once.
pub(super) fn upload(context: &Rc<Context>, mesh: &Mesh) -> Result<Rc<Buffers>> {
    let (mut model, mut allowance) = (Model::new(context, mesh)?, ROOM);
    model.send(mesh, &mut allowance);
    Ok(model.buffers)
}

/// An image on its way up.
#[derive(Default)]
struct Texture {
    /// Until they are sent.
    levels: Option<Job<Vec<Image>>>,
    texture: Option<Rc<SrgbTexture2d>>,
    levels_sent: usize,
    rows_sent: usize,
}

impl Texture {
    /// True once all is there.
    fn send(&mut self, context: &Rc<Context>, allowance: &mut usize) -> Result<bool> {
        let Some(job) = &self.levels else { return Ok(self.texture.is_some()) };
        let Some(levels) = job.result().filter(|_| *allowance > 0) else { return Ok(false) };
        let levels = levels.as_ref().map_err(String::clone)?;
        let Some(texture) = &self.texture else {
            let (format, Image { width, height, .. }) = (SrgbFormat::U8U8U8U8, &levels[0]);
            let empty = MipmapsOption::EmptyMipmaps;
            self.texture =
                Some(Rc::new(SrgbTexture2d::empty_with_format(context, format, empty, *width, *height)?));
            // A driver may clear the memory.
            *allowance = allowance.saturating_sub(levels[0].rgba.len());
            return self.send(context, allowance);
        };
        while let Some(level) = levels.get(self.levels_sent) {
            let pitch = 4 * level.width as usize;
            let rows = spend(allowance, &mut self.rows_sent, level.height as usize, pitch);
            if rows.is_empty() {
                return Ok(false);
            }
            let (width, height) = (level.width, rows.len() as u32);
            let data = level.rgba[rows.start * pitch..rows.end * pitch].into();
            let band = RawImage2d { data, width, height, format: ClientFormat::U8U8U8U8 };
            let mipmap = texture.mipmap(self.levels_sent as u32).ok_or("a texture lacks a level")?;
            mipmap.write(Rect { left: 0, bottom: rows.start as u32, width, height }, band);
            if self.rows_sent == level.height as usize {
                (self.levels_sent, self.rows_sent) = (self.levels_sent + 1, 0);
            }
        }
        self.levels = None;
        Ok(true)
    }
}

struct Entry<Source, Held> {
    /// It keeps the address from being used again.
    source: Weak<Source>,
    /// `None` if the driver had no room for it.
    held: Option<Held>,
    bytes: usize,
    /// The last frame that asked for it.
    used: u64,
}

struct Shelf<Source, Held> {
    entries: HashMap<*const Source, Entry<Source, Held>>,
    bytes: usize,
    frame: u64,
    is_crowded: bool,
}

impl<Source, Held> Shelf<Source, Held> {
    fn new() -> Self {
        Self { entries: HashMap::new(), bytes: 0, frame: 0, is_crowded: false }
    }

    /// Frees what is gone, and if room is short also what the last frame did without.
    fn next_frame(&mut self) {
        let is_crowded = std::mem::take(&mut self.is_crowded);
        self.entries.retain(|_, it| it.source.strong_count() > 0 && (!is_crowded || it.used == self.frame));
        self.bytes = self.entries.values().map(|entry| entry.bytes).sum();
        self.frame += 1;
    }

    fn has(&self, source: &Arc<Source>) -> bool {
        self.entries.contains_key(&Arc::as_ptr(source))
    }

    fn get(
        &mut self,
        source: &Arc<Source>,
        bytes: usize,
        make: impl FnOnce() -> Option<Held>,
    ) -> Option<&mut Option<Held>> {
        let bytes = bytes + OVERHEAD;
        if !self.has(source) && self.bytes + bytes > ROOM {
            self.is_crowded = true;
            return None;
        }
        let entry = self.entries.entry(Arc::as_ptr(source)).or_insert_with(|| {
            self.bytes += bytes;
            Entry { source: Arc::downgrade(source), held: make(), bytes, used: 0 }
        });
        entry.used = self.frame;
        Some(&mut entry.held)
    }
}

pub(super) struct Store {
    context: Rc<Context>,
    models: Shelf<Mesh, Model>,
    textures: Shelf<Image, Texture>,
    workshop: Workshop,
    longest_side: u32,
    allowance: usize,
    is_busy: bool,
}

impl Store {
    pub(super) fn new(context: &Rc<Context>, longest_side: u32) -> Self {
        let (models, textures, workshop) = (Shelf::new(), Shelf::new(), Workshop::default());
        Self {
            context: context.clone(),
            models,
            textures,
            workshop,
            longest_side,
            allowance: 0,
            is_busy: false,
        }
    }

    pub(super) fn next_frame(&mut self) {
        self.models.next_frame();
        self.textures.next_frame();
        (self.allowance, self.is_busy) = (ALLOWANCE, false);
    }

    /// True if this frame asked for something that a later one will get.
    pub(super) fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// What a script builds may change at any moment, so only a model's piece is worth coarser levels.
    pub(super) fn mesh(&mut self, mesh: &Arc<Mesh>, is_piece: bool) -> Option<Rc<Buffers>> {
        if mesh.triangles.is_empty() {
            return None;
        }
        if !self.models.has(mesh) {
            self.is_busy |= self.allowance == 0;
            self.allowance = self.allowance.checked_sub(1)?.saturating_sub(OVERHEAD);
        }
        let bytes = mesh.points.len() * size_of::<Vertex>() + size_of_val(&mesh.triangles[..]) * 3 / 2;
        let model = self.models.get(mesh, bytes, || Model::new(&self.context, mesh).ok())?.as_mut()?;
        let is_coarsened = !is_piece || model.coarsen(&self.context, mesh, &mut self.workshop);
        let is_whole = model.send(mesh, &mut self.allowance) && is_coarsened;
        self.is_busy |= !is_whole;
        is_whole.then(|| model.buffers.clone())
    }

    pub(super) fn image(&mut self, image: &Arc<Image>) -> Option<Rc<SrgbTexture2d>> {
        let size = mipmaps::size(image, self.longest_side);
        let bytes = size.0 as usize * size.1 as usize * 16 / 3;
        let held = self.textures.get(image, bytes, || Some(Texture::default()))?;
        let texture = held.as_mut()?;
        if texture.levels.is_none() && texture.texture.is_none() {
            let image = image.clone();
            texture.levels = self.workshop.start(move || Ok(mipmaps::levels(&image, size)));
        }
        match texture.send(&self.context, &mut self.allowance) {
            Ok(true) => return texture.texture.clone(),
            Ok(false) => self.is_busy = true,
            Err(_) => *held = None,
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_mesh_goes_up_over_several_frames_and_is_freed_with_its_source() {
        let mut store = Store::new(&crate::egl::context().unwrap(), 2048);
        let points = vec![[0.0; 3]; 5 * ALLOWANCE / 2 / size_of::<Vertex>()];
        let mesh = Arc::new(Mesh { points, triangles: vec![[0, 1, 2]], ..Mesh::default() });
        let frames = [(); 3].map(|()| {
            store.next_frame();
            (store.mesh(&mesh, false).is_some(), store.is_busy())
        });
        assert_eq!(frames, [(false, true), (false, true), (true, false)]);
        let buffers = Rc::downgrade(&store.mesh(&mesh, false).unwrap());
        drop(mesh);
        store.next_frame();
        assert_eq!((buffers.strong_count(), store.models.bytes), (0, 0));
    }

    #[test]
    fn a_full_shelf_gives_up_only_what_is_not_in_use() {
        let (mut shelf, [a, b, c]) = (Shelf::new(), [1, 2, 3].map(Arc::new));
        let mut frame = |sources: &[&Arc<i32>]| {
            shelf.next_frame();
            let held = sources.iter().map(|source| shelf.get(source, ROOM * 2 / 5, || Some(())).is_some());
            held.collect::<Vec<_>>()
        };
        assert_eq!(frame(&[&a, &b, &c]), [true, true, false]);
        assert_eq!(frame(&[&c, &a]), [false, true]);
        assert_eq!(frame(&[&c, &a]), [true, true]);
    }
}
