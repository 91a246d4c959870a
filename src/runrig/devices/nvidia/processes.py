"""Tell the programs that draw a desktop from those that compute."""

# These open a compute context too (for video, mostly), and still leave the card free for work.
_DESKTOP = {
    "X",
    "Xorg",
    "Xwayland",
    "gnome-remote-desktop-daemon",
    "gnome-shell",
    "kwin_wayland",
    "kwin_x11",
    "nxnode.bin",
    "plasmashell",
    "snapd-desktop-integration",
}


def only_draws(name: str | None, computes: bool) -> bool:
    program, _, arguments = (name or "").partition(" ")
    # Browsers and Electron programs draw through a helper with this argument.
    return not computes or program.rpartition("/")[2] in _DESKTOP or "--type=gpu-process" in arguments
