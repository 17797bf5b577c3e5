"""Runs a program to its end, and tells Ctrl-C apart from a failure of that program."""

import signal
import subprocess
from collections.abc import Mapping, Sequence


def run_child(
    command: Sequence[str], given: bytes = b"", folder: str | None = None, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Captures both outputs. Raises OSError; or KeyboardInterrupt if Ctrl-C ended it, on whichever thread."""
    done = subprocess.run(command, input=given, capture_output=True, check=False, cwd=folder, env=environment)
    # A Python that is interrupted as it starts has a plain failure as its status.
    if done.returncode == -signal.SIGINT or (done.returncode and b"\nKeyboardInterrupt" in done.stderr):
        raise KeyboardInterrupt
    return done
