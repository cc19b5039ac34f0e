//! Applies edits, which may be a stranger's, to a value.

use std::borrow::Borrow;
use std::ops::Range;

use goal_low::{Edit, MAX_DEPTH, Splice};

use super::diff::{Budget, MOVES_PER_STEP};
use super::{Items, Map, Value, check_items, check_text};

/// Applies all the edits in order, or gives false and changes nothing. They do not fit if one names a part
/// that is not there, or passes a limit on size, depth or work. Those from [`diff`](super::diff()) fit.
pub fn patch(value: &mut Value, edits: impl IntoIterator<Item: Borrow<Edit<Value>>>) -> bool {
    let (mut patched, mut budget) = (value.clone(), Budget::new());
    let fits = edits.into_iter().all(|edit| apply(&mut patched, edit.borrow(), &mut budget).is_some());
    if fits {
        *value = patched;
    }
    fits
}

fn apply(mut part: &mut Value, edit: &Edit<Value>, budget: &mut Budget) -> Option<()> {
    let room = MAX_DEPTH.checked_sub(edit.path.len())?;
    budget.weigh_change(&edit.change, room)?;
    for step in &edit.path {
        part = match part.as_list() {
            Some(_) => list(part, budget)?.get_mut(step.as_index()?)?,
            None => map(part, budget)?.get_mut(step)?,
        };
    }
    match edit.change {
        Splice::Set(ref value) => *part = value.clone(),
        Splice::Items { at, removed, ref added } => {
            let items = list(part, budget)?;
            let run = run(at, removed, items.len(), budget)?;
            check_items(items.len() - run.len() + added.len()).ok()?;
            items.drain(run);
            items.insert_many(at as usize, added.iter().cloned());
        }
        Splice::Entry(ref key, Some(ref value)) => drop(map(part, budget)?.insert(key, value.clone()).ok()?),
        Splice::Entry(ref key, None) => drop(map(part, budget)?.remove(key)?),
        Splice::Text { at, removed, ref added } => {
            let text = part.as_text()?;
            let run = run(at, removed, text.len(), budget)?;
            check_text(text.len() - run.len() + added.len()).ok()?;
            *part = [text.get(..run.start)?, added, text.get(run.end..)?].concat().into();
        }
    }
    Some(())
}

/// The positions that a splice removes from `len`, once it has paid for moving the others.
fn run(at: u32, removed: u32, len: usize, budget: &mut Budget) -> Option<Range<usize>> {
    budget.spend(len / MOVES_PER_STEP)?;
    Some(at as usize..at.checked_add(removed)? as usize).filter(|run| run.end <= len)
}

fn list<'a>(value: &'a mut Value, budget: &mut Budget) -> Option<&'a mut Items> {
    if value.is_held_elsewhere() {
        let items = value.as_list()?;
        budget.spend(items.len())?;
        *value = items.iter().cloned().collect();
    }
    value.own_list()
}

fn map<'a>(value: &'a mut Value, budget: &mut Budget) -> Option<&'a mut Map> {
    if value.is_held_elsewhere() {
        let map = value.as_map()?;
        budget.spend(map.len())?;
        *value = map.clone().into();
    }
    value.own_map()
}
