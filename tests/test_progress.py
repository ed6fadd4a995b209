import logging
import os
import pty
import subprocess
import sys

from kinloom import progress

SCRIPT = """
import logging
from kinloom.progress import progress
logging.getLogger("kinloom").setLevel(logging.INFO)
with progress("Searching", 4) as advance:
    advance(3)
"""


def test_a_log_gets_periodic_lines(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "kinloom")
    with progress.progress("Searching", 4) as advance:
        advance(1)
        monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
        advance(1)
    assert [message.split(",")[0] for message in caplog.messages] == ["Searching: 50% done"]


def test_a_terminal_gets_a_bar():
    screen, terminal = pty.openpty()
    environment = {"TERM": "xterm", "COLUMNS": "80", "PYTHONUTF8": "1"}
    subprocess.run([sys.executable, "-c", SCRIPT], stderr=terminal, env=environment, check=True)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert "━" in shown
    assert "75%" in shown
