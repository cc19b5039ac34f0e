//! An image as plain numbers, for a task that waits for them.

use std::collections::BTreeMap;
use std::rc::Rc;

use goal_lang::{Call, Error, OrderedSet, Result, Value, Vm};

use super::needs::Status;
use super::users::path_in;
use super::{File, Job, Kind, Name};
use crate::clock::Time;
use crate::limits::{LEVELS_LINGER, MAX_HEIGHT_MAPS, MAX_HEIGHT_SIDE};
use crate::world::World;

#[derive(Default)]
pub(super) struct Heights {
    /// By the image and the side.
    requests: BTreeMap<(Name, usize), Request>,
    /// The images that have other bytes than when the prelude was last told.
    changed: OrderedSet<Rc<str>>,
}

#[derive(Default)]
struct Request {
    /// The uptime at which it goes, unless a task asks again.
    until: Time,
    sampling: Option<File>,
    levels: Option<std::result::Result<Vec<f32>, String>>,
    is_taken: bool,
}

impl Heights {
    pub(super) fn is_awaited(&self) -> bool {
        self.requests.values().any(|it| !it.is_taken)
    }

    pub(super) fn renew(&mut self, name: &Name) {
        self.requests.retain(|key, _| key.0 != *name);
        self.changed.insert(name.1.clone());
    }
}

/// `nil` until they are there.
pub(super) fn levels(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (frame, side) = (call.frame(0)?, call.index(2)?);
    let path = path_in(call.text(1)?, Kind::Image).ok_or_else(|| call.refuse(1, "a file's name"))?;
    call.vm.living(frame)?;
    let tag = call.vm.tag(frame).ok_or_else(|| call.refuse(0, "a shared frame"))?;
    if !(2..=MAX_HEIGHT_SIDE).contains(&side) {
        return Err(Error::new(format!(
            "a height map has from 2 to {MAX_HEIGHT_SIDE} levels a side, not {side}"
        )));
    }
    let key = (world.resolve_for(call.vm, tag, path), side);
    world.hold_need(&key.0, LEVELS_LINGER);
    let requests = &mut world.assets.heights.requests;
    if !requests.contains_key(&key) {
        if requests.len() == MAX_HEIGHT_MAPS {
            requests.retain(|_, request| !request.is_taken);
        }
        if requests.len() == MAX_HEIGHT_MAPS {
            return Ok(Value::NIL);
        }
        world.assets.due = 0;
    }
    let request = requests.entry(key).or_default();
    if !request.is_taken {
        request.until = world.clock.uptime() + LEVELS_LINGER;
    }
    request.is_taken = request.levels.is_some();
    match &request.levels {
        None => Ok(Value::NIL),
        Some(Err(why)) => Err(Error::new(format!("the height of {}: {why}", call.vm.describe(frame)))),
        Some(Ok(levels)) => {
            call.vm.charge(levels.len());
            let row = |row: &[f32]| row.iter().map(|&level| Value::from(f64::from(level))).collect::<Value>();
            Ok(levels.chunks(side).map(row).collect())
        }
    }
}

impl World {
    pub(super) fn tend_heights(&mut self, vm: &mut Vm) {
        for path in std::mem::take(&mut self.assets.heights.changed) {
            self.call_prelude_later(vm, self.own_run(0), "_follow-image", &[path.as_ref().into()]);
        }
        let mut requests = std::mem::take(&mut self.assets.heights.requests);
        requests.retain(|_, request| self.clock.uptime() < request.until);
        for (&(ref name, side), request) in &mut requests {
            self.review_files_at(request.until);
            match self.assets.needs.get(name).map(|need| need.status().clone()) {
                _ if request.sampling.is_some() || request.levels.is_some() => {}
                Some(Status::Failed(why)) => request.levels = Some(Err(why)),
                Some(Status::Here(file)) => {
                    let Some(bundle) = self.bundle(file) else { continue };
                    request.sampling = Some(file);
                    let job = Job::Sample((name.clone(), side), file);
                    self.start_job(job, Box::new(move |assets| assets.sample(&bundle, side)));
                }
                _ => {}
            }
        }
        self.assets.heights.requests = requests;
    }

    pub(super) fn sampled(
        &mut self,
        key: (Name, usize),
        file: File,
        levels: std::result::Result<Vec<f32>, String>,
    ) {
        let levels = levels.map_err(|why| format!("{}: {why}", key.0.1));
        if let Some(request) =
            self.assets.heights.requests.get_mut(&key).filter(|it| it.sampling == Some(file))
        {
            request.levels = Some(levels);
        }
    }
}
