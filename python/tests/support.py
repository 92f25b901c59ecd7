import json
import os
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

import numpy as np
import pytest

import furnmove

VARIANTS = [{}, {"agents": 3}, {"task": "furnlift"}]
ROOT = Path(__file__).resolve().parents[2]
RECORDINGS = Path(__file__).resolve().parent / "recordings"
PASS = furnmove.ACTION_NAMES.index("Pass")


def shared_data(name):
    path = ROOT / os.environ.get("FURNMOVE_TEST_DATA", "../shared") / name
    if not path.exists():
        assert "data" not in os.environ.get("FURNMOVE_REQUIRE", "").split(","), f"{path} is missing"
        pytest.skip(f"needs data: {path} is missing")
    return path


def need_opengl():
    if not (find_library("EGL") and find_library("GL")):
        assert "opengl" not in os.environ.get("FURNMOVE_REQUIRE", "").split(","), "Mesa's EGL is missing"
        pytest.skip("needs opengl: Mesa's EGL is missing")


def run_python(*arguments):
    """With the stand-ins and the benchmarks on its path."""
    path = os.pathsep.join([str(ROOT / "python/tests"), str(ROOT / "benches"), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, capture_output=True, text=True, timeout=300)


def read_recording(name):
    """What the Rust network computed; see crates/furnmove/backend."""
    recording = json.loads((RECORDINGS / f"{name}.json").read_text())
    assert recording["version"] == 1
    return recording


def play_first_episodes(env, act, seed=0):
    """Whether each world's first episode succeeds, when `act(observations, infos)` chooses."""
    observations, infos = env.reset(seed=seed)
    succeeded, running = np.zeros(env.num_envs, bool), np.ones(env.num_envs, bool)
    while running.any():
        observations, _, terminated, truncated, infos = env.step(act(observations, infos))
        succeeded |= running & terminated
        running &= ~(terminated | truncated)
    return succeeded
