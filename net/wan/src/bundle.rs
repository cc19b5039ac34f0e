//! Packets of one topic that leave together share a put. Each has its length before it, in two bytes.

use crate::Packet;

/// A bundle's bytes. It is lost whole, and takes 13 ms to cross 10 Mbit/s.
pub(crate) const LARGEST: usize = 16 << 10;

pub(crate) fn pack(packets: &[Packet]) -> Vec<Packet> {
    let mut bundles: Vec<Packet> = Vec::new();
    for (topic, packet) in packets {
        let framed = [&(packet.len() as u16).to_le_bytes()[..], packet];
        match bundles.last_mut().filter(|it| it.0 == *topic && it.1.len() + 2 + packet.len() <= LARGEST) {
            Some((_, bundle)) => framed.into_iter().for_each(|part| bundle.extend_from_slice(part)),
            None => bundles.push((*topic, framed.concat())),
        }
    }
    bundles
}

/// It ends at the first packet that is cut short or empty.
pub(crate) fn unpack(mut bundle: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = u16::from_le_bytes(bundle.split_off(..2)?.try_into().ok()?);
        bundle.split_off(..usize::from(length)).filter(|packet| !packet.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use orbi_net::Topic;

    use super::*;

    #[test]
    fn packets_come_out_in_order_under_their_topics_and_a_cut_one_not_at_all() {
        let packet = |at: u8| (Topic::Session((at / 20).into()), vec![at; 1200]);
        let packets: Vec<_> = (0..30).map(packet).collect();
        let bundles = pack(&packets);
        assert_eq!(bundles.iter().map(|it| it.1.len() / 1202).collect::<Vec<_>>(), [13, 7, 10]);
        let again = bundles.iter().flat_map(|it| unpack(&it.1).map(|packet| (it.0, packet.to_vec())));
        assert!(again.eq(packets));
        assert_eq!(unpack(&bundles[0].1[..2403]).count(), 1);
    }
}
