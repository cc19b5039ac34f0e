//! Input that waits for room in the kernel's queue, so that the display never does.

use std::collections::VecDeque;

use goal_low::Instruction;
use orbi_proc::{Input, Outlet};

/// Clicks and notices are dropped once this many inputs wait. Moves never are: they merge, which
/// leaves one for each thing that the user's hand has moved.
const BACKLOG: usize = 64;

/// The events that end something have as much room again, so that nothing stays held or pressed.
const ENDINGS: [&str; 3] = ["drop", "key-up", "unhover"];

#[derive(Default)]
pub(crate) struct Outbox {
    waiting: VecDeque<Input>,
}

impl Outbox {
    pub(crate) fn push(&mut self, input: Input) {
        match &input {
            Input::Instruction(Instruction::Send { reach, target, method, .. }) => self.waiting.retain(|old| {
                !matches!(old, Input::Instruction(Instruction::Send { reach: r, target: t, method: m, .. })
                    if (r, t, m) == (reach, target, method))
            }),
            Input::Quit => self.waiting.retain(|old| !matches!(old, Input::Quit)),
            Input::Instruction(Instruction::Event { name, .. })
                if ENDINGS.contains(&name.as_str()) && self.waiting.len() < 2 * BACKLOG => {}
            _ if self.waiting.len() >= BACKLOG => return,
            _ => {}
        }
        self.waiting.push_back(input);
    }

    /// Forgets the sends of these methods that have not left yet.
    pub(crate) fn cancel(&mut self, methods: &[&str]) {
        self.waiting.retain(
            |old| !matches!(old, Input::Instruction(Instruction::Send { method, .. }) if methods.contains(&method.as_str())),
        );
    }

    /// Hands over as much as fits, in order.
    pub(crate) fn flush(&mut self, outlet: &Outlet) {
        while let Some(input) = self.waiting.pop_front() {
            if let Err(input) = outlet.try_send(input) {
                return self.waiting.push_front(input);
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    #[cfg(test)]
    pub(crate) fn take(&mut self) -> Vec<Input> {
        self.waiting.drain(..).collect()
    }
}

#[cfg(test)]
mod tests {
    use goal_low::{Datum, FrameId, Reach};
    use orbi_proc::Switchboard;

    use super::*;

    fn set_position(target: u64, x: f64) -> Instruction {
        let args = vec![Datum::vector([x, 0.0, 0.0])];
        Instruction::Send {
            reach: Reach::Broadcast,
            target: FrameId(target),
            method: "set-position".into(),
            args,
        }
    }

    #[test]
    fn a_stalled_kernel_loses_no_final_position_and_no_quit() {
        let (_stalled, mailboxes) = Switchboard::new();
        let mut outbox = Outbox::default();
        let notices = (0..1000).map(|_| Input::Notice(String::new()));
        let moves = (1..=2).flat_map(|target| (0..=500).map(move |x| set_position(target, x.into())));
        for input in notices.chain(moves.map(Input::Instruction)).chain([Input::Quit]) {
            outbox.push(input);
            outbox.flush(&mailboxes.display.outlet());
        }
        let waiting = outbox.take();
        let [Input::Instruction(first), Input::Instruction(second), Input::Quit] = &waiting[BACKLOG..] else {
            panic!("{waiting:?}")
        };
        assert_eq!([first, second], [&set_position(1, 500.0), &set_position(2, 500.0)]);
    }
}
