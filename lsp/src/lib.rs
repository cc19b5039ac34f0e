//! Goal's language server, on standard input and output.
//!
//! `workspace` knows the open files and their kingdoms, and `places` turns bytes into the protocol's positions.
//! `meanings` and `completion` answer from a kingdom's index. Each answer is worked out afresh from the text.

mod completion;
mod meanings;
mod places;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};

use goal_syntax::ast::Span;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use orbi_kernel::{Checker, Entry};
use serde_json::{Value, json};

use crate::places::Lines;
use crate::workspace::{View, Workspace};

/// Serves one editor until it leaves. The compiler recurses, so this needs a kernel's stack.
pub fn serve() -> Result<(), String> {
    let (connection, threads) = Connection::stdio();
    let (id, _) = connection.initialize_start().map_err(|error| error.to_string())?;
    connection.initialize_finish(id, greeting()).map_err(|error| error.to_string())?;
    let checker = Checker::default();
    let mut server = Server {
        library: checker.library(),
        checker,
        workspace: Workspace::default(),
        marked: BTreeSet::new(),
    };
    let mut is_stale = false;
    for message in &connection.receiver {
        match message {
            Message::Request(request)
                if connection.handle_shutdown(&request).map_err(|it| it.to_string())? =>
            {
                break;
            }
            Message::Request(request) => _ = connection.sender.send(server.answer(request).into()),
            Message::Notification(Notification { method, params }) => {
                is_stale |= server.workspace.hear(&method, &params)
            }
            Message::Response(_) => {}
        }
        // Of a burst of keystrokes, only the last is worth checking.
        if connection.receiver.is_empty() && std::mem::take(&mut is_stale) {
            for params in server.diagnose() {
                let _ = connection
                    .sender
                    .send(Notification::new("textDocument/publishDiagnostics".into(), params).into());
            }
        }
    }
    drop(connection);
    threads.join().map_err(|error| error.to_string())
}

fn greeting() -> Value {
    json!({
        "serverInfo": { "name": "orbi", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": { "openClose": true, "change": 2, "save": true },
            "completionProvider": { "triggerCharacters": ["."] },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "documentHighlightProvider": true,
            "renameProvider": { "prepareProvider": true },
            "documentSymbolProvider": true,
            "documentFormattingProvider": true,
        },
    })
}

struct Server {
    checker: Checker,
    library: Vec<Entry>,
    workspace: Workspace,
    /// The URIs that were last given diagnostics, so that those can be taken away.
    marked: BTreeSet<String>,
}

impl Server {
    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let answer: fn(&View, &Value) -> Result<Value, String> = match method.strip_prefix("textDocument/") {
            Some("completion") => |view, params| Ok(view.complete(view.offset(params))),
            Some("hover") => |view, params| Ok(view.hover(view.offset(params))),
            Some("definition") => |view, params| Ok(view.definition(view.offset(params))),
            Some("references") => |view, params| {
                Ok(view.references(view.offset(params), params["context"]["includeDeclaration"] != false))
            },
            Some("documentHighlight") => |view, params| Ok(view.highlights(view.offset(params))),
            Some("prepareRename") => |view, params| view.prepare_rename(view.offset(params)),
            Some("rename") => |view, params| {
                view.rename(view.offset(params), params["newName"].as_str().unwrap_or_default())
            },
            Some("documentSymbol") => |view, _| Ok(view.outline()),
            Some("formatting") => |view, _| Ok(format(view.text())),
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("{method} is not served"),
                );
            }
        };
        let view =
            self.workspace.view(params["textDocument"]["uri"].as_str().unwrap_or_default(), &self.library);
        match view.map_or(Ok(Value::Null), |view| answer(&view, &params)) {
            Ok(result) => Response::new_ok(id, result),
            Err(why) => Response::new_err(id, ErrorCode::RequestFailed as i32, why),
        }
    }

    /// For each file of each kingdom that has one open.
    fn diagnose(&mut self) -> Vec<Value> {
        let mut all: BTreeMap<_, _> =
            std::mem::take(&mut self.marked).into_iter().map(|uri| (uri, Vec::new())).collect();
        for site in self.workspace.sites() {
            let (source, unread) = self.workspace.gather(site);
            let findings = orbi_tools::check(&mut self.checker, &source, unread);
            for (at, file) in source.files.iter().enumerate() {
                let (uri, lines) =
                    (self.workspace.uri_of(&site.folder.join(&file.path)), Lines::new(&file.text));
                let own = findings.iter().filter(|it| it.file.unwrap_or(0) == at).map(|finding| {
                    let goal_syntax::Diagnostic { message, span, hint } = &finding.diagnostic;
                    let hint = hint.as_ref().map(|hint| format!("\nhint: {hint}")).unwrap_or_default();
                    let mut diagnostic = json!({ "range": lines.range(*span), "severity": 1, "source": "orbi", "message": format!("{message}{hint}") });
                    if let Some(trap) = finding.trap {
                        (diagnostic["severity"], diagnostic["code"]) = (2.into(), trap.into());
                    }
                    diagnostic
                });
                self.marked.insert(uri.clone());
                all.insert(uri, own.collect());
            }
        }
        all.into_iter().map(|(uri, diagnostics)| json!({ "uri": uri, "diagnostics": diagnostics })).collect()
    }
}

/// One edit, from the first line that changes to the last, so that the cursor mostly stays. Text that does not
/// parse is left alone.
fn format(text: &str) -> Value {
    let Ok(formatted) = goal_syntax::format(text) else { return Value::Null };
    let formatted = if text.contains("\r\n") { formatted.replace('\n', "\r\n") } else { formatted };
    let same = |old: &mut dyn Iterator<Item = &str>, new: &mut dyn Iterator<Item = &str>| {
        old.zip(new).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum::<usize>()
    };
    let start = same(&mut text.split_inclusive('\n'), &mut formatted.split_inclusive('\n'));
    let (old, new) = (&text[start..], &formatted[start..]);
    let end = same(&mut old.split_inclusive('\n').rev(), &mut new.split_inclusive('\n').rev());
    let range = Lines::new(text).range(Span { start: start as u32, end: (text.len() - end) as u32 });
    if old == new { json!([]) } else { json!([{ "range": range, "newText": new[..new.len() - end] }]) }
}
