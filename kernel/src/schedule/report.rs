//! Who is shown an error, and how often.

use goal_lang::{Error, FastMap};

use crate::clock::Time;
use crate::limits::{REPEAT_ERRORS, REPEATS_SHOWN};
use crate::members::ME;
use crate::run::{Kind, Run};
use crate::wire::Message;
use crate::world::World;

/// For each place with an error of late: since when, and how often.
pub(super) type Repeats = FastMap<String, (Time, u32)>;

impl World {
    /// The user has typed again, and is owed whatever comes of it.
    pub(crate) fn forget_repeats(&mut self) {
        self.tasks.repeats.retain(|_, (_, count)| *count > 1);
    }

    /// Shows an error, unless it has been shown often enough of late. A prediction's is left to the owner, unless it
    /// is about this peer's quotas.
    #[cold]
    pub(crate) fn report(&mut self, run: &Run, error: &Error) {
        if run.kind == Kind::Prediction && !error.is_fatal() {
            return;
        }
        let place = error.place().map(|place| format!("{place}:{}", place.span.start));
        let (now, repeats) = (self.clock.now, &mut self.tasks.repeats);
        if repeats.len() % 64 == 63 {
            repeats.retain(|_, (since, _)| now < *since + REPEAT_ERRORS);
        }
        let (since, count) =
            repeats.entry(place.unwrap_or_else(|| error.message().into())).or_insert((now, 0));
        if now >= *since + REPEAT_ERRORS {
            (*since, *count) = (now, 0);
        }
        *count = count.saturating_add(1);
        let shown = if run.recurs { 1 } else { REPEATS_SHOWN };
        if *count > shown {
            if *count == shown + 1 && !run.recurs {
                self.out.notice("that error goes on; it is not shown again for a while".into());
            }
            return;
        }
        if error.is_fatal() || self.may_show(run, error.message().len()) {
            self.show_error(run, error);
        }
    }

    /// An error shows here, to the kingdom's author and to the sender.
    fn show_error(&mut self, run: &Run, error: &Error) {
        self.any_failed = true;
        let sender = &self.members[run.sender as usize].name;
        let rendered = match run.sender {
            ME => error.render(self.config.color),
            _ => format!("{}\n  in a send from {}", error.render(self.config.color), sender.escape_debug()),
        };
        self.out.error(rendered);
        let author = self.member_of(self.kingdoms[run.kingdom].author).filter(|&it| it != run.sender);
        // The line at fault may hold a secret slot's default too.
        let is_cut = error.place().filter(|place| self.kingdoms.has_cut(&place.source.name));
        let text = is_cut
            .map_or_else(|| error.render(false), |place| format!("error: {} (at {place})", error.message()));
        let has_secrets = run.subject.is_some_and(|tag| self.frames[tag].has_secrets);
        let text = if has_secrets && !error.is_deliberate() {
            "error: the send failed, and only its author is told why".into()
        } else {
            text
        };
        for member in author.into_iter().chain([run.sender]).filter(|&it| it != ME) {
            self.send_to(member, &Message::Failed { text: text.clone() });
        }
    }
}
