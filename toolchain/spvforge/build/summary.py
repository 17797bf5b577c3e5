"""What a build tells its user: messages for each job, the closing counts, and the report."""

import json
import os
import sys

from spvforge.build.jobs import Result
from spvforge.build.outputs import write_file


def warn(message: str) -> None:
    sys.stderr.write(f"spvforge: warning: {message}\n")


def print_result(result: Result, explain: bool) -> None:
    job = result.job
    if explain and result.reason:
        how = f"from the {result.reason}" if result.status == "cached" else f"compiled: {result.reason}"
        sys.stdout.write(f"{job.path}{f' ({job.label})' if job.label else ''}: {how}\n")
    lines = [diagnostic.render(job.path) for diagnostic in result.diagnostics]
    if lines and job.label:
        lines.append(f"{job.path}: note: while building {job.label}")
    if lines:
        sys.stderr.write("\n".join(lines) + "\n")  # One write, so that threads do not interleave their lines.


class Summary:
    def __init__(self) -> None:
        self.results: list[Result] = []

    def add(self, result: Result) -> None:
        self.results.append(result._replace(artifacts={}, weights=None))

    def count(self, status: str) -> int:
        return sum(result.status == status for result in self.results)

    def line(self) -> str:
        return "spvforge: " + ", ".join(f"{self.count(status)} {status}" for status in ("compiled", "cached", "failed"))

    def write_report(self, path: str, remote_counts: dict[str, int]) -> bool:
        """Returns whether it could, having printed why not."""
        files = [
            {
                "source": result.job.path,
                "status": result.status,
                "label": result.job.label,
                "reason": result.reason,
                "outputs": [] if result.status == "failed" else result.job.outputs,
                "diagnostics": [
                    {"severity": each.severity, "message": each.message, "line": each.line, "column": each.column}
                    | ({"file": each.file} if each.file else {})
                    for each in result.diagnostics
                ],
            }
            for result in sorted(self.results, key=_place)
        ]
        content = json.dumps({"version": 1, "files": files, "remote": remote_counts}).encode() + b"\n"
        try:
            if os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):  # such as /dev/stdout
                with open(path, "wb") as file:
                    file.write(content)
            else:
                write_file(path, content)
        except OSError as error:
            sys.stderr.write(f"spvforge: error: cannot write {path}: {error.strerror}\n")
            return False
        return True


def _place(result: Result) -> tuple[str, int, str]:
    return result.job.path, result.job.piece or 0, result.job.label
