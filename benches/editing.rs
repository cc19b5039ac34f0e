//! What an author waits for, in a kingdom of 5,000 lines: a save to show on another peer, and diagnostics.

use std::io::{BufReader, Write};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use lsp_server::{Message, Notification, Request};
use serde_json::json;

use crate::samples::Samples;
use crate::support::{Process, World};
use crate::table::Table;

const ROUNDS: usize = 40;
const PAUSE: Duration = Duration::from_millis(100);

/// 250 classes of 20 lines, each with a frame.
fn kingdom(edition: usize) -> String {
    let class = |n: usize| {
        format!(
            r#"class Stall{n} : Solid {{
  slot stock = ["apple": {n}, "pear": 2]
  slot takings = 0
  color = "peru"
  method price(ware) {{
    let base = get(self.stock, ware, 0)
    if base > 10 {{ return base / 2 }}
    return base + len(ware)
  }}
  method sell(ware) {{
    for name, count in self.stock {{
      if name == ware and count > 0 {{ self.stock[name] -= 1 }}
    }}
    self.takings += self <- price(ware)
  }}
  on click {{ self <- sell("apple") }}
  daemon takings {{ self.label = "{{self.takings}} taken" }}
}}
spawn Stall{n}(pos = [{}, 0.5, {}])

"#,
            n % 16 * 2,
            n / 16 * 2
        )
    };
    let sign = format!("object sign {{ slot edition = {edition} }}\n");
    (0..250).map(class).chain([sign]).collect()
}

pub(crate) fn measure(table: &Table) {
    for (figure, samples, limit) in [
        ("from a save to the change on another peer", reloads(), 100.0),
        ("from a keystroke to its diagnostics", diagnostics(), 50.0),
    ] {
        table.row(&format!("{figure}, median"), samples.median_ms(), "ms", Some(limit));
        table.row(&format!("{figure}, worst"), samples.percentile_ms(100), "ms", None);
    }
}

/// The visitor looks on each tick, which adds half of one.
fn reloads() -> Samples {
    let (world, mut samples) = (World::new(), Samples::default());
    let (_ann, bob) = (world.author("ann", &kingdom(0)), world.visitor("bob", "sign"));
    bob.enter(r#"task { var seen = 0; while true { if sign.edition > seen { seen = sign.edition; print("has {seen}") }; wait(0) } }"#);
    for edition in 1..=ROUNDS {
        let source = kingdom(edition);
        thread::sleep(PAUSE);
        let start = Instant::now();
        world.write("land_of_ann.goal", source);
        samples.push(bob.prints(0, &format!("has {edition}")) - start);
    }
    assert_eq!(bob.ask("len(instances(Solid))"), "250");
    samples
}

fn diagnostics() -> Samples {
    let (world, mut samples) = (World::new(), Samples::default());
    let mut server = Process::spawn(world.orbi("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()));
    let (mut input, mut output) =
        (server.0.stdin.take().unwrap(), BufReader::new(server.0.stdout.take().unwrap()));
    let mut send = |message: Message| message.write(&mut input).and_then(|()| input.flush()).unwrap();
    let mut hear = || serde_json::to_value(Message::read(&mut output).unwrap()).unwrap();
    send(Request::new(1.into(), "initialize".into(), json!({ "capabilities": {} })).into());
    hear();
    send(Notification::new("initialized".into(), json!({})).into());
    let document =
        json!({ "uri": format!("file://{}", world.path("main.goal").display()), "text": kingdom(0) });
    send(Notification::new("textDocument/didOpen".into(), json!({ "textDocument": document })).into());
    assert_eq!(hear()["params"]["diagnostics"], json!([]));
    for round in 1..=ROUNDS {
        let place = json!({ "line": 2500, "character": 0 });
        let change =
            json!({ "range": { "start": place, "end": place }, "text": format!("unknown{round}\n") });
        let params = json!({ "textDocument": { "uri": document["uri"] }, "contentChanges": [change] });
        thread::sleep(PAUSE);
        let start = Instant::now();
        send(Notification::new("textDocument/didChange".into(), params).into());
        assert_eq!(hear()["params"]["diagnostics"].as_array().unwrap().len(), round);
        samples.push(start.elapsed());
    }
    samples
}
