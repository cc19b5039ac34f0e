//! `docs/library.md` is made from the library's own descriptions. `UPDATE_EXPECT=1` writes it anew.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_reference_describes_every_name_and_is_current() {
    let page =
        orbi_kernel::reference().unwrap_or_else(|names| panic!("these have no description: {names:?}"));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/library.md");
    if env::var_os("UPDATE_EXPECT").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let is_current = fs::read_to_string(&path).is_ok_and(|written| written == page);
    assert!(is_current, "docs/library.md is stale; UPDATE_EXPECT=1 writes it anew");
}
