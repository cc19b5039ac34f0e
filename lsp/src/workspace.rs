//! The files that the editor has open, and the kingdom that each is part of.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use goal_lang::Error;
use orbi_assets::{MAIN, Site};
use orbi_kernel::{Entry, Source};
use orbi_tools::Index;
use orbi_tools::testing::SUFFIX;
use serde_json::Value;

use crate::places::{self, Lines};

/// How far a file's kingdom is looked for: folders upward, and files in each.
const MAX_HEIGHT: usize = 4;
const MAX_NEIGHBOURS: usize = 64;

#[derive(Default)]
pub(crate) struct Workspace(BTreeMap<PathBuf, Document>);

struct Document {
    uri: String,
    text: String,
    site: Site,
}

/// A kingdom and its tests, seen from one of their files.
pub(crate) struct View<'s> {
    pub(crate) index: Index,
    pub(crate) file: usize,
    pub(crate) uris: Vec<String>,
    pub(crate) library: &'s [Entry],
}

impl View<'_> {
    pub(crate) fn text(&self) -> &str {
        &self.index.files[self.file].text
    }

    pub(crate) fn offset(&self, params: &Value) -> u32 {
        Lines::new(self.text()).offset(&params["position"]) as u32
    }

    pub(crate) fn entry(&self, name: &str) -> Option<&Entry> {
        self.library.iter().find(|entry| entry.name == name)
    }
}

impl Workspace {
    /// Gives whether any diagnostics may have changed.
    pub(crate) fn hear(&mut self, method: &str, params: &Value) -> bool {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let path = places::path_of(uri);
        match method {
            "textDocument/didOpen" => {
                let text = params["textDocument"]["text"].as_str().unwrap_or_default().into();
                self.0.insert(path.clone(), Document { uri: uri.into(), text, site: site_at(&path) });
            }
            "textDocument/didChange" => {
                let Some(Document { text, .. }) = self.0.get_mut(&path) else { return false };
                for change in params["contentChanges"].as_array().into_iter().flatten() {
                    let ends = change.get("range").filter(|range| range.is_object()).map(|range| {
                        let lines = Lines::new(text);
                        [lines.offset(&range["start"]), lines.offset(&range["end"])]
                    });
                    let [start, end] = ends.unwrap_or([0, text.len()]);
                    text.replace_range(start..end.max(start), change["text"].as_str().unwrap_or_default());
                }
                return true;
            }
            "textDocument/didClose" => _ = self.0.remove(&path),
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {}
            _ => return false,
        }
        let sites: Vec<_> = self.0.keys().map(|path| self.find_site(path)).collect();
        self.0.values_mut().zip(sites).for_each(|(document, site)| document.site = site);
        true
    }

    /// The largest kingdom near by that imports the file, or else the file alone.
    fn find_site(&self, path: &Path) -> Site {
        let folders = path.ancestors().skip(1).take(MAX_HEIGHT);
        let mains = folders.flat_map(neighbours).filter(|it| !is_test(it) && it != path);
        let importers = mains.map(|main| site_at(&main)).filter_map(|site| {
            let files = self.gather(&site).0.files;
            files.iter().any(|it| site.folder.join(&it.path) == path).then_some((
                site.main == MAIN,
                files.len(),
                site,
            ))
        });
        importers.max_by_key(|it| (it.0, it.1)).map_or_else(|| site_at(path), |it| it.2)
    }

    pub(crate) fn gather(&self, site: &Site) -> (Source, Vec<Error>) {
        site.gather(|path| self.0.get(path).map(|document| document.text.clone()))
    }

    pub(crate) fn sites(&self) -> Vec<&Site> {
        let sites: BTreeMap<_, _> =
            self.0.values().map(|it| ((&it.site.folder, &it.site.main), &it.site)).collect();
        sites.into_values().collect()
    }

    /// As the editor spells it, if it has the file open.
    pub(crate) fn uri_of(&self, path: &Path) -> String {
        self.0.get(path).map_or_else(|| places::uri_of(path), |document| document.uri.clone())
    }

    pub(crate) fn view<'s>(&self, uri: &str, library: &'s [Entry]) -> Option<View<'s>> {
        let path = places::path_of(uri);
        let mut site =
            self.0.get(&path).map_or_else(|| self.find_site(&path), |document| document.site.clone());
        let mut files = self.gather(&site).0.files;
        // An import may have gone since the last save.
        if files.iter().all(|it| site.folder.join(&it.path) != path) {
            site = site_at(&path);
            files = self.gather(&site).0.files;
        }
        for test in neighbours(&site.folder).filter(|it| is_test(it)) {
            let (known, new): (Vec<_>, _) = self
                .gather(&site_at(&test))
                .0
                .files
                .into_iter()
                .partition(|it| files.iter().any(|own| own.path == it.path));
            files.extend(new.into_iter().filter(|_| !known.is_empty()));
        }
        let paths: Vec<_> = files.iter().map(|file| site.folder.join(&file.path)).collect();
        let (file, uris) =
            (paths.iter().position(|it| *it == path)?, paths.iter().map(|it| self.uri_of(it)).collect());
        Some(View { index: Index::new(&files), file, uris, library })
    }
}

fn site_at(main: &Path) -> Site {
    Site::new(
        main.parent().unwrap_or(main).into(),
        main.file_name().unwrap_or_default().to_string_lossy().into(),
        false,
    )
}

fn is_test(path: &Path) -> bool {
    path.to_string_lossy().ends_with(SUFFIX)
}

/// The files of Goal in a folder, its `main.goal` first.
fn neighbours(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut files: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|it| it == "goal") && file.is_file());
    files.sort_by_key(|file| (!file.ends_with(MAIN), file.clone()));
    files.into_iter().take(MAX_NEIGHBOURS)
}
