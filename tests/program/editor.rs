//! The language server, driven by Neovim with the set-up that users get.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::support::{ORBI, World, finish};

#[test]
fn neovim_gets_every_service_on_text_that_is_not_ascii() {
    let (world, root) = (World::new(), env!("CARGO_MANIFEST_DIR"));
    world.write("mön café/main.goal", "import \"parts/tür.goal\"\nprint(\"🔔🔔\", tür.größe, nowhere)\n");
    let door = "# Opens inward.\nobject tür : Solid {\n  slot größe = 2\n  method öffnen(by) { self.größe += by }\n}\n";
    world.write("mön café/parts/tür.goal", door);
    world.write(
        "mön café/main.test.goal",
        "import \"main.goal\"\nfn test-it() { assert-equal(tür.größe, 2) }\n",
    );

    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths(
        [Path::new(ORBI).parent().unwrap().into()].into_iter().chain(env::split_paths(&path)),
    );
    let mut neovim = Command::new("nvim");
    neovim.args(["--headless", "-n", "-i", "NONE", "-u", &format!("{root}/editors/neovim.lua")]);
    neovim.args(["-S", &format!("{root}/tests/program/editor.lua")]).current_dir(world.path("mön café"));
    neovim.env_clear().env("PATH", path.unwrap()).env("HOME", world.path("home")).env("LANG", "C.UTF-8");
    assert_eq!(finish(&mut neovim).succeeded().out, "all is well");
}
