//! Files on their way into a recording, and out of one.

use std::collections::BTreeSet;

use orbi_proc::RecordedFile;

use super::{Binding, File, Job, Kind};
use crate::wire::{hash, mix};
use crate::world::World;

impl World {
    /// The files that are here and whose marks are not `known`, which they then are. Others may follow.
    pub(crate) fn unrecorded_files(&mut self, known: &mut BTreeSet<u64>) -> Vec<RecordedFile> {
        let (mut files, kingdoms) = (Vec::new(), self.assets.catalogues.keys().copied().collect::<Vec<_>>());
        for name in kingdoms.into_iter().flat_map(|at| self.bound_names(at)).collect::<Vec<_>>() {
            let Some(Binding { file, kind, .. }) = self.binding(&name) else { continue };
            let mark = mix(mix(file.mark(), hash(name.1.as_bytes())), name.0.into());
            if let Some(bundle) = (!known.contains(&mark)).then(|| self.bundle(file)).flatten() {
                known.insert(mark);
                let (kingdom, name) = (self.kingdoms[name.0].id, name.1.to_string());
                files.push(RecordedFile { kingdom, name, kind: kind as u8, hash: file.hash, bundle });
            }
        }
        files
    }

    pub(crate) fn bind_recorded(
        &mut self,
        at: u32,
        RecordedFile { name, kind, hash, bundle, .. }: RecordedFile,
    ) {
        let (name, file) = ((at, name.into()), File { hash, size: bundle.len() as u32 });
        let Some(&kind) = Kind::ALL.get(usize::from(kind)).filter(|_| self.check_room(&name, file).is_ok())
        else {
            return;
        };
        self.start_job(Job::Load(file), Box::new(move |assets| assets.store(hash, bundle.to_vec())));
        self.bind(&name, Binding { edition: self.kingdoms[at].edition, serial: 0, file, kind });
    }
}
