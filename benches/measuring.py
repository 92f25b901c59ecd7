"""Running `furnmove bench`, timing Python, and printing tables."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
PROGRAM = REPOSITORY / "target" / "release" / "furnmove"


class FailureError(Exception):
    """A command failed. This holds its last words."""


def run_with_memory(*command: object) -> tuple[str, float]:
    """The command's stdout, and its peak resident memory in MiB."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        try:
            process = subprocess.Popen(words, stdout=output, stderr=errors)
        except OSError as error:
            raise FailureError(f"{words[0]}: {error.strerror}") from error
        # The system's own figure for a child would include the Python that started it.
        peak = 0
        while process.poll() is None:
            peak = max(peak, _peak_kib(process.pid))
            time.sleep(0.05)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise FailureError(" ".join(errors.read().strip().splitlines()[-3:]))
        return output.read(), peak / 1024


def _peak_kib(process: int) -> int:
    try:
        lines = Path(os.sep, "proc", str(process), "status").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)


def run_json(*command: object) -> dict[str, Any]:
    """The result of a `furnmove` command, with its `peak_mib`."""
    output, peak = run_with_memory(*command, "--json")
    return {**json.loads(output), "peak_mib": peak}


@dataclass(frozen=True)
class Bench:
    program: Path
    scenes: Sequence[object]
    seconds: float
    device: str = "cpu"
    threads: int = 1

    def __call__(self, parts: str, *options: object) -> dict[str, Any]:
        """`parts` are separated by spaces."""
        where = ("--device", self.device, "--threads", self.threads, "--scenes", *self.scenes)
        return run_json(self.program, "bench", "--only", *parts.split(), "--seconds", self.seconds, *where, *options)


def rate(work: Callable[[], int], seconds: float) -> float:
    """Items a second, where `work` returns how many it did. As in `furnmove bench`, the first call warms up."""
    work()
    items, began = 0, time.perf_counter()
    while items == 0 or time.perf_counter() - began < seconds:
        items += work()
    return items / (time.perf_counter() - began)


def spread(values: Sequence[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """In Markdown, each row as soon as it is measured."""
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |", flush=True)
    print()
