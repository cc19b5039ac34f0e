//! A file dropped on the window, as a file manager drops it: by XDND.

use std::path::Path;

use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    ClientMessageEvent, ConnectionExt, CreateWindowAux, EventMask, PropMode, SELECTION_NOTIFY_EVENT,
    SelectionNotifyEvent, WindowClass,
};
use x11rb::wrapper::ConnectionExt as _;

use crate::support::{World, eventually};
use crate::window_desktop::Desktop;

/// Drops it on the window that has the keyboard.
fn drop_file(desktop: &Desktop, file: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let (x, screen) = x11rb::connect(Some(&desktop.display))?;
    let atom = |name: &str| x.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
    let (source, root, target) =
        (x.generate_id()?, x.setup().roots[screen].root, x.get_input_focus()?.reply()?.focus);
    x.create_window(0, source, root, 0, 0, 1, 1, 0, WindowClass::INPUT_ONLY, 0, &CreateWindowAux::new())?;
    x.set_selection_owner(source, atom("XdndSelection"), 0u32)?;
    let tell = |name, data: [u32; 5]| {
        x.send_event(
            false,
            target,
            EventMask::NO_EVENT,
            ClientMessageEvent::new(32, target, atom(name), data),
        )?
        .check()
    };
    let next_event = || eventually(|| x.poll_for_event().unwrap().ok_or("the window does not answer".into()));

    tell("XdndEnter", [source, 5 << 24, atom("text/uri-list"), 0, 0])?;
    tell("XdndPosition", [source, 0, 0, 0, atom("XdndActionCopy")])?;
    let asked = loop {
        if let Event::SelectionRequest(asked) = next_event() {
            break asked;
        }
    };
    let uri = format!("file://{}\r\n", file.display()).replace(' ', "%20");
    x.change_property8(PropMode::REPLACE, asked.requestor, asked.property, asked.target, uri.as_bytes())?;
    let answer = SelectionNotifyEvent {
        response_type: SELECTION_NOTIFY_EVENT,
        sequence: 0,
        time: asked.time,
        requestor: asked.requestor,
        selection: asked.selection,
        target: asked.target,
        property: asked.property,
    };
    x.send_event(false, asked.requestor, EventMask::NO_EVENT, answer)?;
    tell("XdndDrop", [source, 0, 0, 0, 0])?;
    while !matches!(next_event(), Event::ClientMessage(it) if it.type_ == atom("XdndFinished")) {}
    Ok(())
}

#[test]
fn a_dropped_model_stands_under_the_pointer_for_everybody() {
    let world = World::new();
    let (ann, desktop) = (world.author("ann", crate::SMITHY), Desktop::start());
    let bob = desktop.open(&world, "bob", "join");
    bob.until_it_holds("anvil");
    world.write("my wedge.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    desktop.xdotool("mousemove 1100 500");
    drop_file(&desktop, &world.path("my wedge.obj")).unwrap();
    let dropped = "filter(instances(Thing), fn(it) { return ends-with(str(it.model), \"my wedge.obj\") })";
    ann.until(&format!("len({dropped})"), "1");
    assert_eq!(bob.ask(&format!("{dropped}[0].pos.x > me.avatar.pos.x + 1")), "true");
}
