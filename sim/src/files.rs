//! A peer's folder and its cache, in memory. A bundle is its file's bytes, and its kind goes by its name.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::sync::Arc;

use orbi_proc::{AssetEvent, Assets, Hash, Measure, Offer, Reading};

#[derive(Default)]
pub struct Files {
    /// By path. A file that is dropped is one of these too.
    pub folder: BTreeMap<String, Vec<u8>>,
    /// Unlike the real one, it gives what it has unchecked, so a test that changes it makes a liar.
    pub cache: BTreeMap<Hash, Arc<[u8]>>,
    /// Every path that the kernel has asked for, and the hashes that it last said to keep.
    pub asked: Vec<String>,
    pub kept: Vec<Hash>,
    /// The kingdom's name and its one file, as last saved.
    pub(crate) source: Option<(String, String)>,
    events: VecDeque<AssetEvent>,
}

fn hash_of(bytes: &[u8]) -> Hash {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    std::array::from_fn(|at| hasher.finish().to_le_bytes()[at % 8])
}

pub(crate) fn offer(kingdom: &str, text: &str) -> Offer {
    Offer { kingdom: kingdom.into(), files: Ok(vec![("main.goal".into(), text.into())]) }
}

impl Assets for Files {
    fn gather(&mut self, _: &str, name: &str) {
        self.asked.push(name.into());
        let read = self.folder.get(name).ok_or(format!("cannot read {name}: there is no such file"));
        let read = read.map(|bytes| {
            let measure = match name.rsplit('.').next() {
                Some("png") => Measure::Image([200.0, 100.0]),
                Some("ogg") => Measure::Sound,
                // As many metres high as its first byte says, and off its origin.
                _ => Measure::Model([[0.0, -1.0, 0.0], [1.0, f64::from(bytes[0]) - 1.0, 1.0]]),
            };
            let (hash, bundle) = (hash_of(bytes), Arc::<[u8]>::from(&bytes[..]));
            self.cache.insert(hash, bundle.clone());
            Box::new(Reading { hash, bundle, measure, warnings: Vec::new() })
        });
        self.events.push_back(AssetEvent::Read(read));
    }

    fn import(&mut self, path: &Path) {
        self.gather("", &path.to_string_lossy());
    }

    fn reread(&mut self) {
        let offers = self.source.iter().map(|(kingdom, text)| offer(kingdom, text));
        self.events.push_back(AssetEvent::Sources(offers.collect()));
    }

    fn export(&mut self, path: &Path, text: &str) {
        self.folder.insert(path.to_string_lossy().into(), text.into());
        self.events.push_back(AssetEvent::Written(Ok(())));
    }

    fn read_text(&mut self, _: Option<&str>, path: &str) {
        let text = self.folder.get(path).map(|bytes| String::from_utf8_lossy(bytes).into());
        self.events
            .push_back(AssetEvent::Text(text.ok_or(format!("cannot read {path}: there is no such file"))));
    }

    fn find(&mut self, hash: Hash) {
        self.events.push_back(AssetEvent::Found(self.cache.contains_key(&hash)));
    }

    fn load(&mut self, hash: Hash) {
        self.events.push_back(AssetEvent::Bundle(self.cache.get(&hash).cloned()));
    }

    fn store(&mut self, hash: Hash, bundle: Vec<u8>) {
        let bundle = (hash_of(&bundle) == hash).then(|| Arc::<[u8]>::from(bundle));
        self.cache.extend(bundle.clone().map(|it| (hash, it)));
        self.events.push_back(AssetEvent::Bundle(bundle));
    }

    fn sample(&mut self, bundle: &[u8], side: usize) {
        let levels = bundle.iter().cycle().take(side * side).map(|&byte| f32::from(byte) / 255.0);
        self.events.push_back(AssetEvent::Levels(Ok(levels.collect())));
    }

    fn keep(&mut self, hashes: Vec<Hash>) {
        self.kept = hashes;
    }

    fn poll_event(&mut self) -> Option<AssetEvent> {
        self.events.pop_front()
    }
}
