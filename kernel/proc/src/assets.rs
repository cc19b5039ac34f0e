//! What the assets module does for the kernel, which knows a file only by its name, its hash and its bytes.

use std::path::Path;
use std::sync::Arc;

/// Of a bundle: a file with those that it names, as one run of bytes.
pub type Hash = [u8; 32];

/// Each call but `keep` has one answer, and the answers keep their order.
pub trait Assets {
    /// Reads a file from the folder of one of this peer's kingdoms into the cache. Answers `Read`.
    fn gather(&mut self, kingdom: &str, name: &str);

    /// Likewise a file that the user has chosen, wherever it lies.
    fn import(&mut self, path: &Path);

    /// Reads the source of each kingdom that has files. Answers `Sources`.
    fn reread(&mut self);

    /// Writes a new file, and never over an old one. Answers `Written`.
    fn export(&mut self, path: &Path, text: &str);

    /// Reads a file from the folder of one of this peer's kingdoms, or with none from anywhere. Answers `Text`.
    fn read_text(&mut self, kingdom: Option<&str>, path: &str);

    /// Answers `Found`, without reading it.
    fn find(&mut self, hash: Hash);

    /// Answers `Bundle`, with none if it is lacking or damaged.
    fn load(&mut self, hash: Hash);

    /// Caches what has come from peers. Answers `Bundle`, with none if that is not its hash.
    fn store(&mut self, hash: Hash, bundle: Vec<u8>);

    /// Answers `Levels`: an image's brightness from 0 to 1, as `side` rows of `side`.
    fn sample(&mut self, bundle: &[u8], side: usize);

    /// These, and no others, are what this world's save needs.
    fn keep(&mut self, hashes: Vec<Hash>);

    /// The next thing to tell the kernel.
    fn poll_event(&mut self) -> Option<AssetEvent>;
}

#[derive(Debug)]
pub enum AssetEvent {
    /// An error names the file and the cause.
    Read(Result<Box<Reading>, String>),
    Found(bool),
    Bundle(Option<Arc<[u8]>>),
    Levels(Result<Vec<f32>, String>),
    Sources(Vec<Offer>),
    Text(Result<String, String>),
    Written(Result<(), String>),

    /// The rest answer nothing.
    Notice(String),
    /// A kingdom's source has been saved.
    Saved(Offer),
    /// So has this asset of this kingdom's, or a file that it names.
    Touched {
        kingdom: String,
        name: String,
    },
}

/// A kingdom's source as it now lies on the disk.
#[derive(Debug)]
pub struct Offer {
    pub kingdom: String,
    /// Paths and texts, the main file first; or errors that are ready to print.
    pub files: Result<Vec<(String, String)>, Vec<String>>,
}

#[derive(Debug)]
pub struct Reading {
    pub hash: Hash,
    pub bundle: Arc<[u8]>,
    pub measure: Measure,
    /// What was missing but could be done without.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    /// The least and the greatest corner.
    Model([[f64; 3]; 2]),
    /// Pixels across and down.
    Image([f64; 2]),
    Sound,
}
