"""Prints Miniworld's frames a second in its simplest scene, one room with one box, drawn by Mesa on one thread.

It has a process to itself: one that had drawn with Mesa died when it went on to train with PyTorch.
"""

import contextlib
import importlib
import os
import sys

from measuring import rate


def main() -> None:
    os.environ.update(LIBGL_ALWAYS_SOFTWARE="1", LP_NUM_THREADS="0")
    importlib.import_module("pyglet").options["headless"] = True
    with contextlib.redirect_stdout(sys.stderr):
        world = importlib.import_module("miniworld.envs").OneRoom(obs_width=84, obs_height=84)
    world.reset(seed=0)

    def draw() -> int:
        world.agent.dir += 1.0
        world.render_obs()
        return 1

    print(rate(draw, seconds=float(sys.argv[1])))


if __name__ == "__main__":
    main()
