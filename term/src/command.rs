//! The `:commands`. Those that concern the world are lines of Goal in disguise.

#[rustfmt::skip]
const NAMES: [&str; 41] = [
    ":bookmark", ":gateway", ":hosts", ":pause", ":play", ":seek", ":speed", ":timeline",
    ":control", ":links", ":offers", ":pull", ":push", ":unlink",
    ":amend", ":answer", ":as", ":ban", ":bytecode", ":export", ":grant", ":help", ":inspect", ":kill", ":low", ":mute",
    ":net", ":panels", ":peers", ":profile", ":quit", ":reload", ":revoke", ":rights", ":source", ":tasks", ":trace",
    ":unban", ":unmute", ":untrace", ":worlds",
];

const GUIDE: &str = "\
A line is Goal. An expression's value is shown, and names last from line to line.

  anvil.pos                               read a slot
  . anvil <- set-position([1, 1, 1])      send a message that everyone sees
  @ anvil <- set-position([5, 0, 0])      send one that only you see; revert(anvil) undoes it
  object crate : Solid { pos = [0, 0, 3] }    make something

  :help NAME      describe a function, class or frame
  :inspect X      show a frame's owner, mode, slots and variations
  :peers          list who is here
  :worlds         list the other worlds in reach
  :panels         show the panels and prompts that scripts have put up
  :answer TEXT    answer the oldest prompt; with no text, dismiss it
  :tasks          list the running tasks
  :kill N         end task N; `:kill all` ends every one
  :net            show the network
  :quit           leave (at the terminal, also Ctrl-D)

  :mute NAME      shut a peer or a kingdom out of your view; `:unmute NAME`
  :ban PEER       shut a peer out of your kingdom; `:unban PEER`
  :grant PEER     make a peer a co-author of your kingdom; `:revoke PEER`
  :amend K LINE   as a co-author, type a line into the kingdom K
  :rights         show who has which rights in your kingdom, or in one named

  :offers TEXT    search what the others offer
  :pull PEER X    follow a peer's tree in a copy of your own
  :push PEER X Y  have a copy of your tree Y follow it, under a peer's X
  :links          list your links; `:unlink N` closes one
  :control PEER LINE    run a line at a peer that allows it

  :seek WHEN      in a replay, go to so many seconds, to `end` or to a bookmark
  :speed X        play it so fast, or backwards; `:pause`, `:play`, `:timeline`
  :bookmark NAME  name this moment of a recording or a replay
  :hosts X        list who hosts a frame's kingdom
  :gateway        count what this gateway has taken, sent and skipped

  :reload         read your kingdom's files again, as saving one does
  :trace X        print the writes and messages of a frame, or of X.slot
  :untrace X      end that trace; with no X, all
  :profile N      count the fuel of N seconds, by kingdom and task
  :low LINE       show what a line would send, in low Goal
  :bytecode LINE  show what a line, function or class compiles to
  :source X       show a frame as source; with no X, all that you built
  :export FILE    write all that you built by hand to a new file
  :as NAME LINE   type a line at a guest of `--peers`

Tab completes, Up recalls, and Ctrl-C stops the running line.";

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    Run(String),
    /// A command's Goal, whose value is of no interest.
    Ask(String),
    Say(String),
    /// A guest's name, and a line for it.
    Relay(String, String),
    Quit,
}

pub(crate) fn is_command(text: &str) -> bool {
    text.trim_start().starts_with(':')
}

/// Unlike [`is_command`], never true of a line in the middle of a map.
pub(crate) fn is_known(line: &str) -> bool {
    line.split_whitespace().next().is_some_and(|word| NAMES.contains(&word))
}

/// Whether Enter ends it, or only begins another line.
pub fn is_whole(text: &str) -> bool {
    is_command(text) || goal_syntax::is_complete(text)
}

/// The Goal that `typed` ends with, for the kernel to complete. Or else, the length of the unfinished command that
/// it is, and the commands that it may become.
pub fn completing(typed: &str) -> Result<&str, (usize, Vec<String>)> {
    let command = typed.trim_start();
    match command.split_once(' ') {
        _ if !is_command(typed) => Ok(typed),
        Some((_, argument)) => Ok(argument),
        None => Err((
            command.len(),
            NAMES.into_iter().filter(|it| it.starts_with(command)).map(String::from).collect(),
        )),
    }
}

pub fn interpret(text: String) -> Action {
    if !is_command(&text) {
        return match text.trim() {
            "quit" | "exit" => Action::Say("to leave, type :quit or press Ctrl-D".into()),
            "help" => Action::Say("for a short guide, type :help; for one name, :help NAME".into()),
            _ => Action::Run(text),
        };
    }
    let text = text.trim();
    let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    match (name, argument.trim()) {
        (":quit", "") => Action::Quit,
        (":peers", "") => Action::Ask("prelude.show-peers()".into()),
        (":tasks", "") => Action::Ask("prelude.show-tasks()".into()),
        (":net", "") => Action::Ask("prelude.show-net()".into()),
        (":worlds", "") => Action::Ask("prelude.show-worlds()".into()),
        (":panels", "") => Action::Ask("prelude.show-panels()".into()),
        (":answer", "") => Action::Ask("prelude.answer(nil)".into()),
        (":answer", reply) => Action::Ask(format!("prelude.answer({})", quoted(reply))),
        (":reload", "") => Action::Ask("prelude.reload()".into()),
        (":quit" | ":peers" | ":tasks" | ":net" | ":worlds" | ":panels" | ":reload", _) => {
            Action::Say(format!("{name} takes nothing after it"))
        }
        (":timeline", "") => Action::Ask("prelude.print(prelude.timeline())".into()),
        (":gateway", "") => Action::Ask("prelude.print(prelude.gateway-counts())".into()),
        (":pause", "") => Action::Ask("prelude.replay-speed(0)".into()),
        (":play", "") => Action::Ask("prelude.replay-speed(1)".into()),
        (":timeline" | ":gateway" | ":pause" | ":play", _) => {
            Action::Say(format!("{name} takes nothing after it"))
        }
        (":seek" | ":speed" | ":bookmark" | ":hosts", "") => {
            Action::Say(format!("{name} takes something after it; see `:help`"))
        }
        (":seek" | ":speed", text) => {
            let number = text.parse::<f64>().ok().filter(|it| it.is_finite());
            let amount = number.map_or_else(|| quoted(text), |it| format!("{it:?}"));
            Action::Ask(format!("prelude.replay-{}({amount})", &name[1..]))
        }
        (":bookmark", text) => Action::Ask(format!("prelude.bookmark({})", quoted(text))),
        (":hosts", frame) => Action::Ask(format!("prelude.show-hosts({frame})")),
        (":links", "") => Action::Ask("prelude.show-links()".into()),
        (":offers", text) => Action::Ask(format!("prelude.show-offers({})", quoted(text))),
        (":unlink", number) if number.parse::<u32>().is_ok() => {
            Action::Ask(format!("prelude.close-link({number})"))
        }
        (":unlink", _) => Action::Say(":unlink takes a number that `:links` shows".into()),
        (":pull" | ":push" | ":control", rest) => {
            fn split(text: &str) -> (&str, &str) {
                text.trim().split_once(char::is_whitespace).unwrap_or((text, ""))
            }
            let (peer, rest) = split(rest);
            let (peer, (there, here)) = (quoted(peer), split(rest));
            match (name, there, here) {
                (":control", there, _) if !there.is_empty() => {
                    Action::Run(format!("prelude.control({peer}, {})", quoted(rest)))
                }
                (":pull", there, "") if !there.is_empty() => Action::Run(format!(
                    "(prelude.open-link({peer}, {}, nil, \"pull\") <- settle()).root",
                    quoted(there)
                )),
                (":push", there, here) if !here.is_empty() => Action::Ask(format!(
                    "prelude.open-link({peer}, {}, {here}, \"push\") <- settle()",
                    quoted(there)
                )),
                _ => Action::Say(
                    "write `:pull PEER THEIRS`, `:push PEER THEIRS YOURS` or `:control PEER LINE`".into(),
                ),
            }
        }
        (":mute", "") => Action::Ask(r#"prelude.print("muted:", prelude.muted())"#.into()),
        (":rights", "") => Action::Ask("prelude.show-rights(nil)".into()),
        (":rights", kingdom) => Action::Ask(format!("prelude.show-rights({})", quoted(kingdom))),
        (":unmute" | ":ban" | ":unban" | ":grant" | ":revoke", "") => {
            Action::Say(format!("{name} takes a name, as in `{name} bob`"))
        }
        (":mute" | ":unmute", who) => {
            Action::Ask(format!("prelude.{}({})", &name[1..], quoted(who.trim_matches('"'))))
        }
        (":ban" | ":unban" | ":grant" | ":revoke", who) => Action::Ask(format!(
            "prelude.{}({}); prelude.show-rights(nil)",
            &name[1..],
            quoted(who.trim_matches('"'))
        )),
        (":amend", rest) => match rest.split_once(char::is_whitespace) {
            Some((kingdom, line)) => {
                Action::Ask(format!("prelude.amend({}, {})", quoted(kingdom), quoted(line.trim())))
            }
            None => Action::Say(
                ":amend takes a kingdom and a line, as in `:amend meadow fn toll() { return 2 }`".into(),
            ),
        },
        (":kill", "all") => Action::Ask("prelude.kill-all()".into()),
        (":kill", task) => match task.parse::<u64>() {
            Ok(task) => Action::Ask(format!(
                r#"if not prelude.kill({task}) {{ prelude.print("there is no task {task}; :tasks lists them") }}"#
            )),
            Err(_) => Action::Say(":kill takes a task's number, as :tasks lists it, or `all`".into()),
        },
        (":inspect", "") => Action::Say(":inspect takes what to inspect, as in `:inspect anvil`".into()),
        (":inspect", subject) if !goal_syntax::parse(subject).1.is_empty() => Action::Run(subject.into()),
        (":inspect", subject) => Action::Ask(format!("prelude.inspect({})", without_comment(subject))),
        (":trace", "") => Action::Say(":trace takes a frame or its slot, as in `:trace anvil.pos`".into()),
        (":trace" | ":untrace", subject) => {
            let subject =
                if subject.split('.').all(goal_syntax::is_name) { quoted(subject) } else { subject.into() };
            Action::Ask(format!("prelude.{}({subject})", &name[1..]))
        }
        (":profile", "") => Action::Ask("prelude.show-profile(1)".into()),
        (":profile", seconds) => {
            Action::Ask(format!("prelude.show-profile({})", seconds.trim_end_matches('s')))
        }
        (":low" | ":bytecode", "") => {
            Action::Say(format!("{name} takes a line, as in `{name} . anvil <- set-scale(2)`"))
        }
        (":low", line) if !goal_syntax::parse(line).1.is_empty() => Action::Run(line.into()),
        (":low", line) if declares(line) => Action::Say(
            "a declaration has no low form: it travels as its text, and each peer compiles it".into(),
        ),
        (":low", line) => Action::Ask(format!("prelude.show-low(fn() {{\n{line}\n}})")),
        (":bytecode", line) => Action::Ask(format!("prelude.print(prelude.bytecode-of({}))", quoted(line))),
        (":source", subject) => Action::Ask(format!("prelude.print(prelude.source-of({subject}))")),
        (":export", "") => {
            Action::Say(":export takes the name of a new file, as in `:export garden.goal`".into())
        }
        (":export", file) => {
            let (file, home) = (file.trim_matches('"'), std::env::home_dir());
            let expanded = file.strip_prefix("~/").zip(home).map(|(rest, home)| home.join(rest));
            Action::Ask(format!(
                "prelude.export({})",
                quoted(&expanded.unwrap_or(file.into()).to_string_lossy())
            ))
        }
        (":as", rest) => match rest.split_once(char::is_whitespace) {
            Some((guest, line)) => Action::Relay(guest.into(), line.trim().into()),
            None => {
                Action::Say(":as takes a guest's name and a line, as in `:as guest-1 print(me.name)`".into())
            }
        },
        (":help", topic) if topic.is_empty() || is_command(topic) => Action::Say(GUIDE.into()),
        (":help", topic) => Action::Ask(format!("prelude.help({})", quoted(topic))),
        _ => Action::Say(match nearest(name) {
            Some(known) => format!("there is no command {name}; did you mean {known}?"),
            None => format!("there is no command {name}; :help lists them"),
        }),
    }
}

fn without_comment(line: &str) -> &str {
    goal_syntax::parse(line).0.comments.first().map_or(line, |comment| &line[..comment.start as usize])
}

fn declares(line: &str) -> bool {
    use goal_syntax::ast::StmtKind::{Aspect, Class, Fn, Object};
    goal_syntax::parse(line)
        .0
        .body
        .iter()
        .any(|it| matches!(it.kind, Class(_) | Object(_) | Aspect { .. } | Fn { .. }))
}

fn quoted(text: &str) -> String {
    goal_low::Datum::Text(text.into()).to_string()
}

fn nearest(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase();
    let distance = |known: &str| match name.len() > 1 && known.starts_with(&name) {
        true => 0,
        false => strsim::osa_distance(&name, known),
    };
    NAMES.into_iter().min_by_key(|known| distance(known)).filter(|known| distance(known) <= 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(text: &str) -> String {
        match interpret(text.into()) {
            Action::Say(answer) => answer,
            other => panic!("{text} gave {other:?}"),
        }
    }

    #[test]
    fn commands_are_goal() {
        for (command, goal) in [
            (" :peers ", "prelude.show-peers()"),
            (":kill  all", "prelude.kill-all()"),
            (":inspect meadow.anvil", "prelude.inspect(meadow.anvil)"),
            (r#":help a"{b}\"#, r#"prelude.help("a\"\{b}\\")"#),
        ] {
            assert_eq!(interpret(command.into()), Action::Ask(goal.into()));
        }
    }

    #[test]
    fn a_wrong_command_gets_the_right_one() {
        assert!(said(":peres").ends_with("did you mean :peers?"));
        assert!(said(":q").ends_with("did you mean :quit?"));
        assert!(said(":teleport").ends_with(":help lists them"));
        assert!(said(":kill me").contains("number"));
        assert!(said(":quit now").contains("nothing after it"));
    }

    #[test]
    fn a_bare_word_points_to_its_command() {
        for (word, command) in [("quit", ":quit"), (" exit\n", ":quit"), ("help", ":help")] {
            assert!(said(word).contains(command), "{word}");
        }
        for goal in ["(exit)", "exit.pos", "help(\"len\")"] {
            assert_eq!(interpret(goal.into()), Action::Run(goal.into()));
        }
    }

    #[test]
    fn the_guide_names_every_command() {
        let guide = said(":help");
        assert!(NAMES.iter().all(|name| guide.contains(name)));
    }
}
