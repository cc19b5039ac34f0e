//! The kernel's jobs: files into bundles, and bundles into and out of the cache.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orbi_content::{Content, Gathered};
use orbi_proc::{AssetEvent, Assets, Hash, Measure, Reading};

use crate::cache::{Cache, hash_of};
use crate::site::Site;
use crate::watcher::Watcher;

/// Bytes of the bundles that stay in memory while the disk refuses them. The oldest give way.
const UNWRITTEN: usize = 512 << 20;

pub struct Depot {
    pub(crate) sites: Vec<Site>,
    pub(crate) watcher: Option<Watcher>,
    cache: Option<Cache>,
    unwritten: VecDeque<(Hash, Arc<[u8]>)>,
    has_complained: bool,
    /// The kernel has ended, so nothing is worth decoding any more.
    pub(crate) is_closing: bool,
    events: VecDeque<AssetEvent>,
}

impl Depot {
    /// With no `cache`, it writes no file.
    pub fn new(sites: Vec<Site>, cache: Option<Cache>) -> Self {
        let (unwritten, events) = Default::default();
        Self { sites, watcher: None, cache, unwritten, has_complained: false, is_closing: false, events }
    }

    /// Gives the files that it has read, unless it failed.
    fn read(&mut self, gather: impl FnOnce() -> Result<Gathered, String>) -> Option<Vec<PathBuf>> {
        if self.is_closing {
            return None;
        }
        let mut origins = None;
        let read = gather().map(|Gathered { bundle, content, warnings, files }| {
            let (hash, bundle) = (hash_of(&bundle), Arc::from(bundle));
            self.put(hash, &bundle);
            origins = Some(files);
            Box::new(Reading { hash, bundle, measure: measure(&content), warnings })
        });
        self.events.push_back(AssetEvent::Read(read));
        origins
    }

    /// Also tries again what could not be written before.
    fn put(&mut self, hash: Hash, bundle: &Arc<[u8]>) {
        self.unwritten.retain(|it| it.0 != hash);
        self.unwritten.push_back((hash, bundle.clone()));
        while let Some((cache, (hash, bundle))) = self.cache.as_mut().zip(self.unwritten.back()) {
            if let Err(error) = cache.write(*hash, bundle) {
                self.complain(&error);
                break;
            }
            self.unwritten.pop_back();
        }
        while self.unwritten.iter().map(|it| it.1.len()).sum::<usize>() > UNWRITTEN {
            self.unwritten.pop_front();
        }
    }

    fn complain(&mut self, error: &io::Error) {
        if let Some(cache) = self.cache.as_ref().filter(|_| !self.has_complained) {
            self.has_complained = true;
            self.events.push_back(AssetEvent::Notice(format!(
                "cannot keep files in {}: {error}. The world goes on, but new ones last only until this peer ends.",
                cache.folder().display()
            )));
        }
    }
}

fn measure(content: &Content) -> Measure {
    match content {
        Content::Model(model) => Measure::Model(model.measure().bounds),
        Content::Image(image) => Measure::Image([image.width.into(), image.height.into()]),
        Content::Sound(_) => Measure::Sound,
    }
}

impl Assets for Depot {
    fn gather(&mut self, kingdom: &str, name: &str) {
        match self.sites.iter().position(|site| site.name == kingdom) {
            Some(at) => {
                let folder = self.sites[at].folder.clone();
                let files = self.read(|| orbi_content::gather(&folder, name));
                self.watcher.iter().for_each(|watcher| watcher.follow(at, name, files.clone()));
            }
            None => {
                let why = format!("{kingdom} has no folder to read {name} from: drop the file on the window");
                self.events.push_back(AssetEvent::Read(Err(why)));
            }
        }
    }

    fn import(&mut self, path: &Path) {
        self.read(|| {
            orbi_content::gather_chosen(path, &path.file_name().unwrap_or_default().to_string_lossy())
        });
    }

    fn reread(&mut self) {
        self.events.push_back(AssetEvent::Sources(self.sites.iter().map(|site| site.read().offer).collect()));
    }

    fn export(&mut self, path: &Path, text: &str) {
        let written = File::create_new(path)
            .and_then(|mut file| file.write_all(text.as_bytes()).inspect_err(|_| _ = fs::remove_file(path)));
        self.events.push_back(AssetEvent::Written(written.map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => {
                format!("{} exists already, so nothing is written", path.display())
            }
            _ => format!("cannot write {}: {error}", path.display()),
        })));
    }

    fn read_text(&mut self, kingdom: Option<&str>, path: &str) {
        let bytes = match kingdom.map(|name| self.sites.iter().find(|site| site.name == name)) {
            None => crate::site::read_file(path.as_ref()).map_err(|error| error.to_string()),
            Some(Some(site)) => orbi_content::read_within(&site.folder, path),
            Some(None) => Err("this kingdom has no folder".into()),
        };
        let text = bytes.and_then(|bytes| {
            String::from_utf8(bytes).map_err(|error| {
                let sound = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                format!("line {} is not UTF-8", 1 + sound.iter().filter(|&&byte| byte == b'\n').count())
            })
        });
        let text = text.map(|text| text.trim_start_matches('\u{feff}').into());
        self.events.push_back(AssetEvent::Text(text.map_err(|why| format!("cannot read {path}: {why}"))));
    }

    fn find(&mut self, hash: Hash) {
        let is_here =
            self.unwritten.iter().any(|it| it.0 == hash) || self.cache.iter().any(|it| it.has(hash));
        self.events.push_back(AssetEvent::Found(is_here));
    }

    fn load(&mut self, hash: Hash) {
        let unwritten = self.unwritten.iter().find(|it| it.0 == hash).map(|it| it.1.clone());
        let bundle = unwritten.or_else(|| self.cache.as_ref()?.read(hash).map(Arc::from));
        self.events.push_back(AssetEvent::Bundle(bundle));
    }

    fn store(&mut self, hash: Hash, bundle: Vec<u8>) {
        let bundle = (hash_of(&bundle) == hash).then(|| Arc::from(bundle)).inspect(|it| self.put(hash, it));
        self.events.push_back(AssetEvent::Bundle(bundle));
    }

    fn sample(&mut self, bundle: &[u8], side: usize) {
        if self.is_closing {
            return;
        }
        self.events.push_back(AssetEvent::Levels(orbi_content::heights(bundle, side)));
    }

    fn keep(&mut self, hashes: Vec<Hash>) {
        if let Some(Err(error)) = self.cache.as_mut().map(|cache| cache.keep(&hashes)) {
            self.complain(&error);
        }
    }

    fn poll_event(&mut self) -> Option<AssetEvent> {
        self.events.pop_front()
    }
}
