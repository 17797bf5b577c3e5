"""PyTorch and ONNX Runtime, through one `torch_server` for all models."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from frameworks.exporting import frameworks_environment
from model_parts.timing import Timer
from model_parts.workspace import Workspace


class Torch:
    """The server starts at the first question, and ends with `cleanup`. It holds one model at a time."""

    def __init__(self, python: str, cleanup: ExitStack) -> None:
        self._python, self._cleanup = python, cleanup
        self._log = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    @cached_property
    def _server(self) -> subprocess.Popen[str]:
        environment = frameworks_environment()
        environment["PYTHONPATH"] += f"{os.pathsep}{Path(__file__).parents[1]}"
        command, pipe = [self._python, "-m", "model_parts.torch_server"], subprocess.PIPE
        server = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=self._log, text=True)
        return self._cleanup.enter_context(server)

    def _ask(self, model: Workspace, method: str, *arguments: object) -> Any:
        question = [[f"pretrained:{model.name}", str(model.source)], method, arguments]
        print(json.dumps(question), file=self._server.stdin, flush=True)
        if not (answer := self._server.stdout.readline()):
            self._log.seek(0)
            sys.exit(f"the frameworks failed on {model.name}:\n{self._log.read()[-3000:].decode(errors='replace')}")
        return json.loads(answer)

    def timer(self, model: Workspace, engine: str, threads: int) -> Timer:
        self._ask(model, "prepare", engine, threads)
        return partial(self._ask, model, "time", engine, threads)

    def sizes(self, model: Workspace) -> tuple[int, int]:
        """The bytes of the weights, and the most that other tensors hold at once."""
        return self._ask(model, "sizes")
