//! Finds out what a window would lack before winit does, since winit panics or does not say.

use std::env;

/// The libraries that winit loads, and their Debian packages.
const X11: &[(&str, &str)] = &[
    ("libX11.so.6", "libx11-6"),
    ("libX11-xcb.so.1", "libx11-xcb1"),
    ("libXcursor.so.1", "libxcursor1"),
    ("libXi.so.6", "libxi6"),
    ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0"),
];
const WAYLAND: &[(&str, &str)] = &[
    ("libwayland-client.so.0", "libwayland-client0"),
    ("libwayland-egl.so.1", "libwayland-egl1"),
    ("libxkbcommon.so.0", "libxkbcommon0"),
];

pub(super) fn check() -> Result<(), String> {
    if cfg!(any(not(unix), target_vendor = "apple")) {
        return Ok(());
    }
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    // In winit's order of preference.
    if is_set("WAYLAND_DISPLAY") || is_set("WAYLAND_SOCKET") {
        require(WAYLAND)
    } else if is_set("DISPLAY") {
        require(X11)
    } else {
        Err("there is no display (neither DISPLAY nor WAYLAND_DISPLAY is set)".into())
    }
}

/// Why a display that is named cannot be used.
pub(super) fn unreachable_display() -> String {
    let mut names = ["WAYLAND_DISPLAY", "DISPLAY"].into_iter();
    match names.find_map(|name| Some((name, env::var(name).ok().filter(|value| !value.is_empty())?))) {
        Some((name, value)) => format!("cannot open the display ({name} is {value})"),
        None => "cannot open the display".into(),
    }
}

fn require(libraries: &[(&str, &str)]) -> Result<(), String> {
    let (files, packages): (Vec<_>, Vec<_>) =
        libraries.iter().copied().filter(|(file, _)| !loads(file)).unzip();
    if files.is_empty() {
        return Ok(());
    }
    Err(format!("cannot load {}; on Debian, install {}", files.join(", "), packages.join(" ")))
}

#[allow(unsafe_code)]
fn loads(file: &str) -> bool {
    // SAFETY: loading runs a library's initialisers, and these are the system libraries that winit is
    // about to load itself. It is never unloaded, so no finaliser runs.
    unsafe { libloading::Library::new(file) }.map(std::mem::forget).is_ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_missing_library_is_named_with_its_package() {
        let refusal = super::require(&[("liborbi-absent.so.1", "liborbi-absent1")]).unwrap_err();
        assert_eq!(refusal, "cannot load liborbi-absent.so.1; on Debian, install liborbi-absent1");
    }
}
