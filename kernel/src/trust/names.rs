//! People's names. A peer is its key; a name that could pass for another's is shown with the start of that key.

use goal_lang::{Error, Result, Value};
use goal_low::PeerId;
use unicode_security::{GeneralSecurityProfile, skeleton};

use crate::limits::MAX_NAME;
use crate::world::World;

/// The same for names that differ only in case, spacing, marks that do not show, or letters that look alike.
fn likeness(name: &str) -> String {
    let shown: String = name.chars().filter(|&it| is_visible(it)).collect();
    // Some capitals look like other letters than their small ones do, as I does like l.
    let once: String = skeleton(&shown).flat_map(char::to_lowercase).collect();
    skeleton(&once).map(|it| if it == 'i' { 'l' } else { it }).collect()
}

fn is_visible(letter: char) -> bool {
    use unicode_security::general_security_profile::IdentifierType::Default_Ignorable;
    !letter.is_whitespace() && !letter.is_control() && letter.identifier_type() != Some(Default_Ignorable)
}

fn turns_text(letter: char) -> bool {
    matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl World {
    /// What this peer calls the member `at`, which calls itself `given`. Whoever had a name first keeps it.
    pub(crate) fn distinct_name(&mut self, at: u32, given: &str) -> String {
        let given: String = given.chars().filter(|&it| !it.is_control() && !turns_text(it)).collect();
        let (given, id) =
            (given[..given.floor_char_boundary(MAX_NAME)].trim(), self.members[at as usize].id.to_string());
        let names = &mut self.trust.names;
        names.retain(|_, bearer| *bearer != at);
        let marked = (6..=id.len()).step_by(2).map(|digits| format!("{given}#{}", &id[..digits]));
        let is_free =
            |name: &String| Some(likeness(name)).is_some_and(|it| !it.is_empty() && !names.contains_key(&it));
        let name = [given.to_owned()].into_iter().chain(marked).find(is_free).unwrap_or(id);
        names.insert(likeness(&name), at);
        name
    }

    /// The peer that a `Peer`, a name or an `id` stands for.
    pub(super) fn named_peer(&self, value: &Value) -> Result<PeerId> {
        let is_meant = |member: &&crate::members::Member| {
            value.as_frame() == Some(member.frame) || value.as_text() == Some(&member.name)
        };
        let id = value.as_text().and_then(|text| hex::decode(text).ok()?.try_into().ok()).map(PeerId);
        id.or_else(|| self.members.iter().find(is_meant).map(|member| member.id)).ok_or_else(|| {
            let what = value.as_text().map_or_else(|| value.a_type(), |name| format!("{name:?}"));
            Error::new(format!("{what} is no peer that is known here"))
                .with_hint("give a name that `:peers` lists, a `Peer`, or its `id`")
        })
    }

    /// Whether a kingdom is called so, by its name or as `author.name`.
    pub(crate) fn is_named(&self, kingdom: u32, name: &str) -> bool {
        let rest = name.strip_suffix(self.kingdoms[kingdom].name.as_str());
        rest.is_some_and(|rest| rest.is_empty() || rest.strip_suffix('.') == Some(self.author_name(kingdom)))
    }

    pub(super) fn named_kingdoms(&self, name: &str) -> Vec<u32> {
        self.kingdoms.iter().map(|(at, _)| at).filter(|&at| self.is_named(at, name)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::likeness;

    #[test]
    fn names_that_look_alike_are_alike() {
        for name in ["Bill", "bill ", "B i l l", "BiII", "bi11", "b\u{200b}ill", "\u{412}\u{456}ll"] {
            assert_eq!(likeness(name), likeness("bill"), "{name}");
        }
        for name in ["bell", "bill-2", "bil", "billé"] {
            assert_ne!(likeness(name), likeness("bill"), "{name}");
        }
    }
}
