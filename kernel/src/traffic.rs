//! The kernel's part of `:net`: what waits here, and whose messages the bytes were.

use goal_lang::Vm;
use orbi_proc::Priority;

use crate::members::ME;
use crate::wire::Message;
use crate::world::World;

impl World {
    #[inline]
    pub(crate) fn kingdom_of(&self, message: &Message) -> Option<u32> {
        match (message.kingdom(), message.frame()) {
            (Some(kingdom), _) => self.kingdoms.find(kingdom),
            (None, frame) => {
                frame.and_then(|frame| self.frames.find(frame)).map(|tag| self.frames[tag].kingdom)
            }
        }
    }

    /// What is of no kingdom counts as the prelude's.
    pub(crate) fn count_traffic(&mut self, message: &Message, bytes: usize, is_sent: bool) {
        let kingdom = self.kingdom_of(message);
        self.kingdoms[kingdom.unwrap_or(0)].traffic[usize::from(is_sent)] += bytes as u64;
    }

    pub(crate) fn traffic_report(&self, vm: &Vm) -> Vec<String> {
        let mut held = vec![[0; 2]; self.kingdoms.iter().count() + 1];
        for tag in (0..self.frames.tag_count())
            .filter(|&tag| self.frames[tag].is_mine() || self.frames[tag].is_copy())
        {
            held[self.frames[tag].kingdom as usize][usize::from(self.frames[tag].is_mine())] += 1;
        }
        let mut lines = Vec::new();
        for (at, [copies, own]) in (0..).zip(held) {
            let [received, sent] = self.kingdoms[at].traffic;
            let title =
                if at == 0 { "people and upkeep".into() } else { format!("kingdom {}", self.title(at)) };
            let memory = match &self.kingdoms[at].quota {
                quota if quota.is_halted => "; stopped here".into(),
                _ if at == 0 || self.kingdoms[at].is_home => String::new(),
                quota => format!("; {} of {} MiB", quota.memory.bytes() >> 20, self.config.memory >> 20),
            };
            lines.push(format!(
                "{title}: {own} frames owned, {copies} copies; {sent} B sent, {received} B received{memory}"
            ));
        }
        for group in self.frames.instances(|class| vm.inherits(class, self.prelude.group)) {
            let members = vm.tag(group).into_iter().flat_map(|tag| self.members_of(self.frames[tag].id));
            let names: Vec<_> = members.map(|at| self.members[at as usize].name.as_str()).collect();
            let slot = |name| {
                let at = vm.known_symbol(name).and_then(|name| vm.frame_layout(group).slot(name));
                at.and_then(|at| vm.slots(group)[at].as_text()).unwrap_or("?")
            };
            let members = if names.is_empty() { "no members".into() } else { names.join(", ") };
            lines.push(format!(
                "group {} ({}, {}): {members}",
                vm.describe(group),
                slot("quality"),
                slot("priority")
            ));
        }
        let sum = |size: fn(&crate::members::Member) -> usize| {
            self.members[ME as usize..].iter().map(size).sum::<usize>()
        };
        lines.push(format!(
            "own frames lie in {} cells; {} copies have no owner",
            self.sites.cell_count(),
            self.orphans.len()
        ));
        lines.push(format!(
            "waiting: {} B to send, {} frames for newcomers, {} sends for an answer, {} messages to read",
            [Priority::Bulk, Priority::Normal, Priority::Urgent]
                .map(|it| self.out.backlog(it))
                .iter()
                .sum::<usize>(),
            sum(|member| member.snapshot.len()),
            self.errands.total(),
            sum(|member| member.inbox.len()),
        ));
        lines
    }
}
