//! The assets that the kernel has handed over, decoded off the drawing thread.

use std::collections::BTreeMap;
use std::sync::Arc;

use orbi_content::Content;
use orbi_proc::Asset;

use crate::workshop::{Job, Workshop};

/// An asset that is on its way: so many bytes of so many. With all of them here, it is being decoded.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Progress<'a> {
    pub(crate) name: &'a str,
    pub(crate) have: u64,
    pub(crate) of: u64,
}

enum State {
    Coming { have: u64, of: u64 },
    Decoding(Arc<[u8]>, Option<Job<Content>>),
    Ready(Content),
    Failed,
}

#[derive(Default)]
pub(crate) struct Library {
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
                *job = self.workshop.start(move || orbi_content::decode(&bundle));
            }
            *state = match job.as_ref().and_then(Job::result) {
                None => continue,
                Some(Ok(content)) => State::Ready(content.clone()),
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

    /// `None` until it is decoded, so ask again. Asking is what keeps it decoded.
    pub(crate) fn get(&self, key: &str) -> Option<&Content> {
        if let (_, State::Ready(content)) = self.entries.get(key)? { Some(content) } else { None }
    }

    pub(crate) fn has_failed(&self, key: &str) -> bool {
        matches!(self.entries.get(key), Some((_, State::Failed)))
    }

    pub(crate) fn progress(&self) -> impl Iterator<Item = Progress<'_>> {
        self.entries.values().filter_map(|(name, state)| match *state {
            State::Coming { have, of } => Some(Progress { name, have, of }),
            State::Decoding(ref bundle, _) => {
                Some(Progress { name, have: bundle.len() as u64, of: bundle.len() as u64 })
            }
            _ => None,
        })
    }
}
