"""A checkpoint's success in pixels that it never saw: with noise, and by an independent renderer.

It needs the Python package with its `test` extra, and for `--opengl` also Mesa's EGL.
"""

import argparse
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import furnmove

#: Gives new frames for the worlds of a mask.
Camera = Callable[[furnmove.VectorEnv, NDArray[np.bool_]], NDArray[np.uint8]]


def success(checkpoint: str, scenes: list[furnmove.Scene], episodes: int, levels: int, camera: Camera | None) -> float:
    """Each world plays one episode, the same for any noise and camera."""
    # Not at the top, as the renderer's process imports this file and cannot share itself with PyTorch.
    from furnmove.policy import Policy, Team

    policy = Policy.load(checkpoint)
    envs, team = furnmove.VectorEnv(episodes, scenes=scenes, look=policy.look), Team(policy)
    random, (frames, infos) = np.random.default_rng(0), envs.reset(seed=0)
    succeeded, ended = np.zeros(episodes, bool), np.zeros(episodes, bool)
    while not ended.all():
        if camera:
            frames[~ended] = camera(envs, ~ended)
        noise = random.integers(-levels, levels + 1, frames.shape, dtype=np.int16)
        actions = team.act((frames + noise).clip(0, 255).astype(np.uint8), infos["first"])
        frames, _, terminated, truncated, infos = envs.step(actions)
        succeeded |= terminated & ~ended
        ended |= terminated | truncated
    return float(succeeded.mean())


def opengl_camera(scenes: list[furnmove.Scene], folder: Path, tv_base: float, process: ProcessPoolExecutor) -> Camera:
    import opengl_scenes

    paths = [folder / f"{scene.name}.json" for scene in scenes]
    for scene, path in zip(scenes, paths, strict=True):
        scene.save(path)

    def camera(envs: furnmove.VectorEnv, worlds: NDArray[np.bool_]) -> NDArray[np.uint8]:
        rooms, poses = envs.privileged.rooms()[worlds], envs.privileged.poses()[worlds]
        return process.submit(opengl_scenes.frames, [paths[room] for room in rooms], poses, tv_base).result()

    return camera


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", default="builtin:vision")
    parser.add_argument("--scenes", nargs="+", default=["builtin:validation"])
    parser.add_argument("--episodes", type=int, default=300)
    parser.add_argument("--levels", type=int, nargs="+", default=[0, 2, 8], help="the most that a value is off, of 255")
    parser.add_argument("--opengl", action="store_true", help="draw with the independent renderer")
    parser.add_argument("--tv-base", type=float, default=1.1, help="its height for that renderer, in metres")
    args = parser.parse_args()
    scenes = furnmove.load_scenes(args.scenes)
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
        camera = opengl_camera(scenes, Path(folder), args.tv_base, process) if args.opengl else None
        for levels in args.levels:
            print(f"±{levels} levels: {success(args.checkpoint, scenes, args.episodes, levels, camera):.3f}")


if __name__ == "__main__":
    main()
