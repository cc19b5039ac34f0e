//! The assets that the kernel has handed over, decoded off the drawing thread.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use orbi_content::{Alpha, Content, Image, Material, Mesh, Piece};
use orbi_proc::Asset;

use crate::geometry::Tree;
use crate::workshop::{Job, Workshop};

/// An asset that is on its way: so many bytes of so many. With all of them here, it is being decoded.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Progress<'a> {
    pub(crate) name: &'a str,
    pub(crate) have: u64,
    pub(crate) of: u64,
}

/// An asset with all that drawing and picking it need.
pub(crate) struct Prepared {
    pub(crate) content: Content,
    /// A model's pieces while no clip plays.
    pub(crate) rest: Vec<Piece>,
    /// By the address of a mesh that `content` holds.
    trees: HashMap<usize, Arc<Tree>>,
    /// An image as a material of one side, and of two.
    pub(crate) materials: Option<[Arc<Material>; 2]>,
}

impl Prepared {
    fn new(content: Content) -> Self {
        let (mut rest, mut trees, mut materials) = (Vec::new(), HashMap::new(), None);
        match &content {
            Content::Model(model) => rest = model.pose(None),
            Content::Image(image) => {
                let plain =
                    Material { texture: Some(image.clone()), alpha: alpha_of(image), ..Material::default() };
                materials = Some(
                    [false, true].map(|is_two_sided| Arc::new(Material { is_two_sided, ..plain.clone() })),
                );
            }
            Content::Sound(_) => {}
        }
        for piece in rest.iter().filter(|piece| piece.joints.is_none()) {
            trees.entry(Arc::as_ptr(&piece.mesh).addr()).or_insert_with(|| Arc::new(Tree::new(&piece.mesh)));
        }
        Self { content, rest, trees, materials }
    }

    pub(crate) fn tree(&self, mesh: &Arc<Mesh>) -> Option<&Arc<Tree>> {
        self.trees.get(&Arc::as_ptr(mesh).addr())
    }
}

/// A cut-out, such as a leaf, is faint only at its edges. It needs no sorting, and casts a true shadow.
fn alpha_of(image: &Image) -> Alpha {
    let alphas = || image.rgba.iter().skip(3).step_by(4);
    if alphas().all(|&alpha| alpha == u8::MAX) {
        return Alpha::Opaque;
    }
    let faint = alphas().filter(|alpha| (8..248).contains(*alpha)).count();
    if faint * 10 < alphas().len() { Alpha::Mask(0.5) } else { Alpha::Blend }
}

enum State {
    Coming {
        have: u64,
        of: u64,
    },
    /// The bundle is kept, since the kernel hands it over only once.
    Here(Arc<[u8]>, Stage),
    Failed,
}

enum Stage {
    Packed,
    Decoding(Job<Arc<Prepared>>),
    Ready(Arc<Prepared>),
}

struct Entry {
    name: String,
    state: State,
    /// It has been asked for since the last sweep.
    is_wanted: Cell<bool>,
}

impl Entry {
    fn is_due(&self) -> bool {
        self.is_wanted.get() && matches!(self.state, State::Here(_, Stage::Packed | Stage::Decoding(_)))
    }
}

#[derive(Default)]
pub(crate) struct Library {
    entries: BTreeMap<String, Entry>,
    workshop: Workshop,
}

impl Library {
    pub(crate) fn hear(&mut self, key: &str, news: Asset) {
        let (name, state) = match news {
            Asset::Coming { name, have, of } => (name, State::Coming { have, of }),
            Asset::Ready { name, bundle } => (name, State::Here(bundle, Stage::Packed)),
            Asset::Failed => (String::new(), State::Failed),
            Asset::Unused => return drop(self.entries.remove(key)),
        };
        self.entries.insert(key.into(), Entry { name, state, is_wanted: true.into() });
    }

    /// Takes in finished decodes and starts others. True if an asset has changed.
    pub(crate) fn collect(&mut self, notices: &mut Vec<String>) -> bool {
        let mut has_changed = false;
        for entry in self.entries.values_mut().filter(|entry| entry.is_due()) {
            let State::Here(bundle, stage) = &mut entry.state else { continue };
            let Stage::Decoding(job) = stage else {
                let bundle = bundle.clone();
                let job =
                    self.workshop.start(move || Ok(Arc::new(Prepared::new(orbi_content::decode(&bundle)?))));
                *stage = job.map_or(Stage::Packed, Stage::Decoding);
                continue;
            };
            match job.result().cloned() {
                None => continue,
                Some(Ok(prepared)) => *stage = Stage::Ready(prepared),
                Some(Err(cause)) => {
                    notices.push(format!("{}: {cause}", entry.name));
                    entry.state = State::Failed;
                }
            }
            has_changed = true;
        }
        has_changed
    }

    /// Frees what has not been asked for since the last sweep. Asking for it later decodes it again.
    pub(crate) fn sweep(&mut self) {
        for entry in self.entries.values_mut() {
            if let State::Here(_, stage @ Stage::Ready(_)) = &mut entry.state
                && !entry.is_wanted.replace(false)
            {
                *stage = Stage::Packed;
            }
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.entries.values().any(Entry::is_due)
    }

    /// `None` until it is decoded, so ask again. Asking is what keeps it decoded.
    pub(crate) fn prepared(&self, key: &str) -> Option<&Prepared> {
        let entry = self.entries.get(key)?;
        entry.is_wanted.set(true);
        if let State::Here(_, Stage::Ready(prepared)) = &entry.state { Some(prepared) } else { None }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Content> {
        self.prepared(key).map(|prepared| &prepared.content)
    }

    pub(crate) fn has_failed(&self, key: &str) -> bool {
        self.entries.get(key).is_some_and(|entry| matches!(entry.state, State::Failed))
    }

    pub(crate) fn progress(&self) -> impl Iterator<Item = Progress<'_>> {
        self.entries.values().filter_map(|entry| {
            let (have, of) = match &entry.state {
                State::Coming { have, of } => (*have, *of),
                State::Here(bundle, _) if entry.is_due() => (bundle.len() as u64, bundle.len() as u64),
                _ => return None,
            };
            Some(Progress { name: &entry.name, have, of })
        })
    }
}
