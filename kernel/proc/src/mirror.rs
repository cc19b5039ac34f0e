//! More displays than one for a kernel.

use std::sync::{Arc, Mutex};

use goal_low::{Datum, FrameId};

use crate::{Asset, Closure, Display};

/// It is shown all that the display is, on the display's thread, and a post at a time.
pub type Mirror = Arc<Mutex<dyn Display + Send>>;

type Call = Box<dyn Fn(&mut dyn Display)>;

/// Keeps one post's calls, so that they can be made again.
#[derive(Default)]
struct Calls(Vec<Call>);

pub(crate) fn reflect(closure: Closure<dyn Display>, mirrors: Vec<Mirror>) -> Closure<dyn Display> {
    Box::new(move |display| {
        let mut calls = Calls::default();
        closure(&mut calls);
        for mut mirror in mirrors.iter().filter_map(|it| it.lock().ok()) {
            calls.0.iter().for_each(|call| call(&mut *mirror));
        }
        calls.0.iter().for_each(|call| call(display));
    })
}

impl Display for Calls {
    fn show(&mut self, frame: FrameId, slots: Vec<(Arc<str>, Datum)>) {
        self.0.push(Box::new(move |display| display.show(frame, slots.clone())));
    }

    fn hide(&mut self, frame: FrameId) {
        self.0.push(Box::new(move |display| display.hide(frame)));
    }

    fn inhabit(&mut self, avatar: FrameId) {
        self.0.push(Box::new(move |display| display.inhabit(avatar)));
    }

    fn cue(&mut self, name: &str, args: &[Datum]) {
        let (name, args) = (name.to_owned(), args.to_vec());
        self.0.push(Box::new(move |display| display.cue(&name, &args)));
    }

    fn asset(&mut self, key: &str, news: Asset) {
        let key = key.to_owned();
        self.0.push(Box::new(move |display| display.asset(&key, news.clone())));
    }
}
