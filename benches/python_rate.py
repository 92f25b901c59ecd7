"""Compares the Python environment's frame rate with that of `furnmove bench`, on the same rooms and threads.

The native figure is drawing alone. The Python one is whole calls of `step` with random actions, new episodes
included. The two take turns, so that a busy machine slows both alike.
"""

import argparse
import json
import os
import statistics
import subprocess
import time

import numpy as np

import furnmove

SCENES = "builtin:validation"


def native_rate(program: str, threads: int, seconds: float) -> float:
    # Its training measurements are not wanted here, so they are made small.
    small = [
        f"--set={each}" for each in ("rooms.fill_to=0", "rollout.worlds=16", "rollout.steps=2", "teacher.stages=1")
    ]
    options = ["--device", "cpu", "--threads", str(threads), "--seconds", str(seconds), "--scenes", SCENES]
    result = subprocess.run([program, "bench", "--json", *options, *small], check=True, stdout=subprocess.PIPE)
    return float(json.loads(result.stdout)["frames_per_second"])


def python_rate(env: furnmove.VectorEnv, seconds: float) -> float:
    actions = np.random.default_rng(0).integers(len(furnmove.ACTION_NAMES), size=(1000, env.num_envs, env.num_agents))
    steps, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        # Held until the next step returns, as a learner would hold them.
        _observations, *_ = env.step(actions[steps % len(actions)])
        steps += 1
    return steps * env.num_envs * env.num_agents / elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="furnmove", help="the furnmove program")
    parser.add_argument("--worlds", type=int, default=256)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--seconds", type=float, default=2.0, help="how long each measurement lasts")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    env = furnmove.VectorEnv(args.worlds, scenes=SCENES, threads=args.threads)
    env.reset(seed=0)
    python_rate(env, 0.2)
    rounds = [
        (native_rate(args.program, args.threads, args.seconds), python_rate(env, args.seconds))
        for _ in range(args.rounds)
    ]
    shares = [python / native for native, python in rounds]
    result = {
        "worlds": args.worlds,
        "threads": args.threads,
        "native_frames_per_second": round(statistics.median(native for native, _ in rounds)),
        "python_frames_per_second": round(statistics.median(python for _, python in rounds)),
        "share": round(statistics.median(shares), 2),
        "share_by_round": [round(share, 2) for share in shares],
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
