//! The assets that the kernel has handed over, decoded off the drawing thread. It says when one is no
//! longer used.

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
    /// It has no job while the workshop has no room.
    Decoding(Arc<[u8]>, Option<Job<Arc<Prepared>>>),
    Ready(Arc<Prepared>),
    Failed,
}

#[derive(Default)]
pub(crate) struct Library {
    /// Each with its name for people.
    entries: BTreeMap<String, (String, State)>,
    workshop: Workshop,
}

impl Library {
    pub(crate) fn hear(&mut self, key: &str, news: Asset) {
        let entry = match news {
            Asset::Coming { name, have, of } => (name, State::Coming { have, of }),
            Asset::Ready { name, bundle } => (name, State::Decoding(bundle, None)),
            Asset::Failed => (String::new(), State::Failed),
            Asset::Unused => return drop(self.entries.remove(key)),
        };
        self.entries.insert(key.into(), entry);
    }

    /// Takes in finished decodes and starts others. True if an asset has changed.
    pub(crate) fn collect(&mut self, notices: &mut Vec<String>) -> bool {
        let mut has_changed = false;
        for (name, state) in self.entries.values_mut() {
            let State::Decoding(bundle, job) = state else { continue };
            if job.is_none() {
                let bundle = bundle.clone();
                *job =
                    self.workshop.start(move || Ok(Arc::new(Prepared::new(orbi_content::decode(&bundle)?))));
            }
            *state = match job.as_ref().and_then(Job::result) {
                None => continue,
                Some(Ok(prepared)) => State::Ready(prepared.clone()),
                Some(Err(cause)) => {
                    notices.push(format!("{name}: {cause}"));
                    State::Failed
                }
            };
            has_changed = true;
        }
        has_changed
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.entries.values().any(|(_, state)| matches!(state, State::Decoding(..)))
    }

    /// `None` until it is decoded.
    pub(crate) fn prepared(&self, key: &str) -> Option<&Prepared> {
        if let (_, State::Ready(prepared)) = self.entries.get(key)? { Some(prepared) } else { None }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Content> {
        self.prepared(key).map(|prepared| &prepared.content)
    }

    pub(crate) fn has_failed(&self, key: &str) -> bool {
        matches!(self.entries.get(key), Some((_, State::Failed)))
    }

    pub(crate) fn progress(&self) -> impl Iterator<Item = Progress<'_>> {
        self.entries.values().filter_map(|(name, state)| {
            let (have, of) = match state {
                State::Coming { have, of } => (*have, *of),
                State::Decoding(bundle, _) => (bundle.len() as u64, bundle.len() as u64),
                _ => return None,
            };
            Some(Progress { name, have, of })
        })
    }
}
