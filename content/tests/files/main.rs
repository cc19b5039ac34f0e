//! Files as people's tools save them, and as accidents leave them.

mod bad;
mod gltf;
mod media;
mod names;
mod obj;
mod samples;

use std::fs;
use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;

use glam::Vec3;
use image::{DynamicImage, ImageFormat, Rgba, RgbaImage};
use orbi_content::{Content, Gathered, Mesh, Model, Piece, decode, gather};
use tempfile::TempDir;

const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n";

/// A kingdom's folder, with room about it.
struct Kingdom(TempDir);

impl Kingdom {
    fn new() -> Self {
        let kingdom = Self(TempDir::new().unwrap());
        fs::create_dir(kingdom.path("")).unwrap();
        kingdom
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("kingdom").join(name)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    #[track_caller]
    fn gather(&self, name: &str) -> Gathered {
        gather(&self.path(""), name).unwrap()
    }

    /// As a visitor gets it.
    #[track_caller]
    fn content(&self, name: &str) -> Content {
        let gathered = self.gather(name);
        assert_eq!(gathered.warnings, [""; 0]);
        decode(&gathered.bundle).unwrap()
    }

    #[track_caller]
    fn model(&self, name: &str) -> Arc<Model> {
        let Content::Model(model) = self.content(name) else { panic!("{name} is no model") };
        model
    }

    #[track_caller]
    fn piece(&self, name: &str) -> Piece {
        self.model(name).pose(None).remove(0)
    }

    #[track_caller]
    fn refuses(&self, name: &str, cause: &str) {
        let error = gather(&self.path(""), name).err().expect("it was accepted");
        assert!(error.contains(name) && error.contains(cause), "expected {cause:?} in: {error}");
    }

    #[track_caller]
    fn warns(&self, name: &str, words: &str) {
        let Gathered { bundle, warnings, .. } = self.gather(name);
        assert!(matches!(&warnings[..], [it] if it.contains(name) && it.contains(words)), "{warnings:?}");
        decode(&bundle).unwrap();
    }
}

fn encode(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn red_png() -> Vec<u8> {
    encode(RgbaImage::from_pixel(1, 1, Rgba([255, 0, 0, 255])), ImageFormat::Png)
}

/// Each triangle's normal, as long as its area.
fn areas(mesh: &Mesh) -> Vec<Vec3> {
    let corners = mesh.triangles.iter().map(|it| it.map(|at| Vec3::from(mesh.points[at as usize])));
    corners.map(|[a, b, c]| (b - a).cross(c - a) / 2.0).collect()
}
