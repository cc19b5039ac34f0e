//! What `:help` and the reference say of the words that are syntax or messages, and so have no definition.

pub(crate) const TOPIC: &str = "Messages and keywords";

/// Each one's word, usage and description.
#[rustfmt::skip]
pub(crate) const WORDS: &[(&str, &str, &str)] = &[
    ("push", "list <- push(item)", "Adds an item at the end of the list in a variable or slot."),
    ("pop", "list <- pop()", "Takes the last item off, and gives it. An empty list is an error."),
    ("insert", "list <- insert(at, item)", "Puts an item before position `at`; in a map, under the key `at`."),
    ("remove", "list <- remove(at)", "Takes out the item at a position, or a map's entry by its key, and gives it."),
    ("class", "class Name : Parent { members }", "Declares a class. Declaring it again changes its living frames."),
    ("object", "object name : Class { members }", "Declares a shared frame with a name."),
    ("aspect", "aspect name[slot] { members }", "Declares members over slot names, for a class that `implements name[slot]`."),
    ("new", "new Class(slot = value)", "Makes a plain frame, which stays on this peer."),
    ("spawn", "spawn Class(slot = value)", "Makes a shared frame, which lives until `destroy`."),
    ("slot", "slot name: type = default", "Declares a slot. Before it may stand `transient`, `local`, `private` or `secret`."),
    ("method", "method name(params) { }", "Declares what `frame <- name(args)` runs. Before it may stand `private`, `author` or `secret`."),
    ("daemon", "daemon slot(old) { }", "Runs right after each write that changes the slot."),
    ("every", "every seconds { }", "A behaviour: it runs once a period, with `dt` the period."),
    ("on", "on event(params) { }", "Handles an event, such as `click` or `appear`. With `@` before it, privately."),
    ("emit", "emit event(args)", "Sends the event to each frame of the kingdom that handles it."),
    ("after", "after seconds method(args)", "Sends to `self` later."),
    ("task", "task { }", "Starts a task, and gives its number."),
];
