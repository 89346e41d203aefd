"""Runs curig on a terminal, and prints the screen as docs/terminal.svg.

Usage: python bench/terminal.py build/bin/curig > docs/terminal.svg

It installs a real package with uv and lets curig repair it, which downloads about 700 MB unless
CURIG_CACHE names a store that has the files. A mount namespace hides the machine's own toolkits.
The only change to the output is that the working folder is shown as ~/demo.
"""

import contextlib
import fcntl
import itertools
import os
import pty
import re
import struct
import subprocess
import sys
import tempfile
import termios
from html import escape
from pathlib import Path

SETUP = "uv venv -q && uv pip install -q ctranslate2==4.9.4"
MACHINE = "--driver 580.65.06 --gpu H100"
# Each command, with words that it must print for the picture to show what the README says.
COMMANDS = {
    f"curig doctor .venv {MACHINE}": "Not ready",
    f"curig fix .venv --yes {MACHINE}": "Fixed",
}
HIDE_TOOLKITS = """
for folder in /usr/local/cuda*/ /opt/cuda/; do [ ! -d $folder ] || mount -t tmpfs none $folder; done
mount --bind /dev/null /etc/ld.so.cache
"""
COLUMNS = 100
CELL_WIDTH, LINE_HEIGHT, MARGIN = 8.4, 19, 16
COLOURS = {"31": "#ff7b72", "32": "#7ee787", "33": "#e3b341", "34": "#79c0ff", "36": "#76e3ea"}

Span = tuple[str, str]  # the parameters of the escape sequence that styles it, and its text


def on_a_terminal(command: str, folder: str, env: dict[str, str]) -> str:
    """All that the command writes."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, COLUMNS, 0, 0))
    arguments = ["setsid", "-wc", "unshare", "-Urm", "sh", "-ec", HIDE_TOOLKITS + command]
    written = b""
    with subprocess.Popen(
        arguments, cwd=folder, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    ):
        os.close(theirs)
        with contextlib.suppress(OSError):  # EIO is the terminal's end
            while part := os.read(ours, 4096):
                written += part
    os.close(ours)
    return written.decode()


def screen_of(written: str) -> list[list[Span]]:
    """The lines that stay on the screen, after the progress bars have erased themselves."""
    lines: list[list[Span]] = [[]]
    style = ""
    pattern = r"\x1b\[([\d;?]*)([A-Za-z])|(\r*\n)|(\r)|([^\x1b\r\n]+)"
    for parameters, action, newline, restart, text in re.findall(pattern, written):
        if newline:
            lines.append([])
        elif restart:
            lines[-1] = []
        elif text:
            lines[-1].append((style, text))
        elif action == "m":
            style = parameters
        elif action in "AF":
            del lines[len(lines) - int(parameters or 1) :]
            lines[-1] = []
    return lines


def wrapped(lines: list[list[Span]]) -> list[list[Span]]:
    """A terminal continues a long line on the next."""
    rows: list[list[Span]] = []
    for line in lines:
        cells = [(style, letter) for style, text in line for letter in text]
        for start in range(0, max(len(cells), 1), COLUMNS):
            runs = itertools.groupby(cells[start : start + COLUMNS], lambda cell: cell[0])
            rows.append([(style, "".join(cell[1] for cell in run)) for style, run in runs])
    return rows


def svg_of(lines: list[list[Span]]) -> str:
    columns = max(sum(len(text) for _, text in line) for line in lines)
    width, height = round(columns * CELL_WIDTH) + 2 * MARGIN, len(lines) * LINE_HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14" role="img">',
        "<title>curig doctor finds that cuBLAS is missing, and curig fix repairs that</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="#161b22"/>',
    ]
    for row, line in enumerate(lines, 1):
        spans = ""
        for style, text in line:
            codes = style.split(";")
            colour = next((COLOURS[code] for code in codes if code in COLOURS), "#e6edf3")
            weight = ' font-weight="bold"' if "1" in codes else ""
            spans += f'<tspan fill="{colour}"{weight}>{escape(text)}</tspan>'
        if spans:
            y = MARGIN + row * LINE_HEIGHT - 5
            parts.append(f'<text x="{MARGIN}" y="{y}" xml:space="preserve">{spans}</text>')
    return "\n".join([*parts, "</svg>"])


def main() -> None:
    of_the_machine = ("CUDA", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_", "NO_COLOR")
    env = {k: v for k, v in os.environ.items() if not k.startswith(of_the_machine)}
    folders = [Path(sys.argv[1]).resolve().parent, Path(sys.executable).parent, env["PATH"]]
    env |= {"PATH": ":".join(map(str, folders)), "TERM": "xterm", "CURIG_INDEX": "pip"}
    written = ""
    with tempfile.TemporaryDirectory() as folder:
        env.setdefault("CURIG_CACHE", f"{folder}/store")
        subprocess.run(SETUP, shell=True, cwd=folder, env=env, check=True)
        for command, expected in COMMANDS.items():
            output = on_a_terminal(command, folder, env).replace(folder, "~/demo")
            if expected not in output:
                sys.exit(f"`{command}` did not print {expected!r}:\n{output}")
            written += f"\x1b[1;36m$ {command}\x1b[0m\n{output}\n"
    print(svg_of(wrapped(screen_of(written.rstrip()))))


if __name__ == "__main__":
    main()
