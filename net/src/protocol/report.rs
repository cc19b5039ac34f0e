//! The tables of `:net`.

use std::cmp::Reverse;

use super::{FAR, Protocol};
use crate::limits::REPORTED_GROUPS;
use crate::wire::{LaneId, PRIORITIES, Tag};

#[derive(Default)]
pub(super) struct Traffic {
    packets: u64,
    bytes: u64,
}

impl Traffic {
    pub(super) fn count(&mut self, packet: &[u8]) {
        self.packets += 1;
        self.bytes += packet.len() as u64;
    }
}

impl Protocol {
    /// Queues a [`NetEvent::Report`](orbi_proc::NetEvent::Report): totals, the groups, and each member.
    pub fn report(&mut self) {
        let (sent, received) = (&self.traffic_out, &self.traffic_in);
        let mut lines = vec![
            format!("world {:?}: {} other member(s)", self.config.world, self.members.len()),
            format!(
                "sent {} packets ({} B), received {} packets ({} B)",
                sent.packets, sent.bytes, received.packets, received.bytes
            ),
            format!(
                "{} group(s) open, {} joined; {} unacknowledged, {} event(s) unread",
                self.lanes.len().saturating_sub(1 + self.members.len()),
                self.groups.joined.len(),
                size(self.load.total()),
                self.events.len()
            ),
        ];
        lines.extend(self.group_table());
        if !self.members.is_empty() {
            lines.push(member_row(["member", "address", "trip", "loss in", "out", "by", "rate/s", "queued"]));
            lines.extend(self.members.values().filter_map(|&tag| self.describe_member(tag)));
        }
        self.events.report(lines);
    }

    fn group_table(&self) -> Vec<String> {
        let mut rows = Vec::new();
        for (&id, lane) in &self.lanes {
            let Some(address) = lane.address else { continue };
            let name = if id == LaneId::WORLD { "world".into() } else { address.to_string() };
            for priority in PRIORITIES.into_iter().rev() {
                let (sent, resent, queued) = lane
                    .stream(priority)
                    .map_or((0, 0, 0), |it| (it.sent_bytes, it.repaired_bytes, it.weights().0));
                let sent = sent + lane.datagram_bytes[priority as usize];
                if sent + queued > 0 {
                    let (members, priority) =
                        (lane.seats.len().to_string(), format!("{priority:?}").to_lowercase());
                    rows.push((
                        sent,
                        group_row([&name, &members, &priority, &size(sent), &size(resent), &size(queued)]),
                    ));
                }
            }
        }
        rows.sort_by_key(|row| Reverse(row.0));
        let head = (!rows.is_empty())
            .then(|| group_row(["group", "members", "priority", "sent", "resent", "queued"]));
        let rest =
            (rows.len() > REPORTED_GROUPS).then(|| format!("and {} more", rows.len() - REPORTED_GROUPS));
        head.into_iter().chain(rows.into_iter().take(REPORTED_GROUPS).map(|row| row.1)).chain(rest).collect()
    }

    fn describe_member(&self, tag: Tag) -> Option<String> {
        let (address, channel) = (self.links.get(&tag)?.address, self.channel(tag)?);
        let streams = self.lanes.values().flat_map(|lane| PRIORITIES.map(|priority| lane.stream(priority)));
        let queued = streams.flatten().map(|stream| stream.weight_for(tag)).sum();
        let heard = channel.hearing.verdict();
        let lost = if heard.is_poor { channel.hearing.percent_lost_on_link() } else { heard.percent_lost };
        Some(member_row([
            &channel.name.escape_debug().to_string(),
            &if address == FAR { "beyond a link".into() } else { address.to_string() },
            &format!("{:.1} ms", channel.trip.get().as_secs_f64() * 1e3),
            &format!("{lost}%"),
            &format!("{}%", channel.reception.percent_lost),
            if channel.reception.is_poor { "unicast" } else { "multicast" },
            &size(channel.rate.get() as u64),
            &size(queued),
        ]))
    }
}

fn group_row([name, members, priority, sent, resent, queued]: [&str; 6]) -> String {
    format!("{name:<15} {members:>7} {priority:<8} {sent:>8} {resent:>8} {queued:>8}")
}

fn member_row([name, address, trip, loss_in, loss_out, by, rate, queued]: [&str; 8]) -> String {
    format!("{name:<12.12} {address:<21} {trip:>8} {loss_in:>7} {loss_out:>4} {by:<9} {rate:>7} {queued:>7}")
}

fn size(bytes: u64) -> String {
    match bytes {
        0..10_000 => format!("{bytes} B"),
        10_000..10_000_000 => format!("{} kB", bytes / 1000),
        _ => format!("{} MB", bytes / 1_000_000),
    }
}
