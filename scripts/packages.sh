# Sourced by the scripts beside it: what orbi needs from the system, and how to install it.

# OpenGL, and what the window library loads at run time.
RUN_PACKAGES=(libegl1 libgl1-mesa-dri libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0)

# Installs those of the named Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "note: no apt-get here; if something is missing, install your system's equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "installing ${missing[*]}" >&2
    # Standard input and output belong to the program that runs next.
    {
        "${as_root[@]}" apt-get update -qq &&
            "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
    } </dev/null >&2
}

# Checks for Rust, and installs the linker that it needs.
need_rust() {
    if ! command -v cargo >/dev/null; then
        echo "error: orbi is built with Rust; install it from https://rustup.rs" >&2
        return 1
    fi
    command -v cc >/dev/null || install_packages gcc libc6-dev
}
