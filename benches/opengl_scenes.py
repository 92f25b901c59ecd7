"""The agents' views by an independent renderer: OpenGL, with textures, light and props of its own."""

import json
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import opengl_shapes as shapes
from numpy.typing import NDArray
from opengl_room import Canvas, Floats, Model

SIDE, CELL, EYE = 84, 0.25, np.array([0, 1.576, 0])
#: Between a scene's left-handed axes and glTF's.
MIRROR = np.diag([1.0, 1, -1, 1])
#: Row, column and heading.
Pose = tuple[int, ...]


@cache
def _canvas() -> Canvas:
    return Canvas(SIDE)


@cache
def _room(path: Path) -> tuple[Model, Floats]:
    """With the place of its origin, counted from cell (0, 0)."""
    scene, random = json.loads(path.read_bytes()), np.random.default_rng(list(path.stem.encode()))
    meshes = []
    for box in (box for box in scene["boxes"] if not box.get("replaced")):
        least, greatest = (MIRROR[:3, :3] @ box[corner] for corner in ("min", "max"))
        meshes.append(shapes.block(least, greatest, shapes.texture(box["color"], box.get("kind") == "Floor", random)))
    for model in scene.get("models", []):
        if model.get("omit"):
            raise SystemExit(f"{path}: leaving out a model's nodes is not supported here")
        placing = MIRROR @ np.vstack([model.get("transform", np.eye(3, 4)), [0, 0, 0, 1]]) @ MIRROR
        parts = shapes.trimesh.load(path.parent / model["file"], force="scene").dump()
        meshes += [part.apply_transform(placing) for part in parts]
    origin = np.array([scene["origin"]["x_min"], 0, scene["origin"]["z_max"]])
    return Model([_canvas().upload(mesh) for mesh in meshes]), -origin


@cache
def _prop(heading: int, shape: Any, *arguments: Any) -> Model:
    turn = shapes.trimesh.transformations.rotation_matrix(-heading * np.pi / 2, [0, 1, 0])
    return Model([_canvas().upload(mesh.apply_transform(turn)) for mesh in shape(*arguments)])


def _draw(eye: Pose, things: list[tuple[Model, Floats]]) -> tuple[NDArray[np.uint8], Floats]:
    """The colours and depths of models, each at a place that counts from cell (0, 0)."""
    canvas = _canvas()
    canvas.clear()
    for model, place in things:
        canvas.add(model, _place(eye) + EYE - place, 90 * eye[2])
    return canvas.picture()[..., :3].transpose(2, 0, 1), canvas.depth()


def _place(pose: Pose) -> Floats:
    return np.array([CELL * pose[1], 0, -CELL * pose[0]])


# A room has many more triangles than the props, and agents often return to a pose.
@lru_cache(maxsize=8192)
def _empty_view(path: Path, eye: Pose) -> tuple[NDArray[np.uint8], Floats]:
    return _draw(eye, [_room(path)])


def _view(path: Path, poses: list[Pose], agent: int, tv_base: float) -> NDArray[np.uint8]:
    robots = [(shapes.robot, stripe) for stripe in shapes.STRIPES[: len(poses) - 2]]
    kinds = zip([*robots, (shapes.tv, tv_base), (shapes.goal,)], poses, strict=True)
    props = [(_prop(pose[2], *kind), _place(pose)) for index, (kind, pose) in enumerate(kinds) if index != agent]
    (room, room_depths), (near, depths) = _empty_view(path, poses[agent]), _draw(poses[agent], props)
    return np.where(depths < room_depths, near, room)


def frames(paths: list[Path], poses: NDArray[np.int64], tv_base: float) -> NDArray[np.uint8]:
    """`[worlds, agents, 3, 84, 84]`, from each world's scene file and its `privileged.poses()`."""
    worlds = [(path, [*map(tuple, world)]) for path, world in zip(paths, poses.tolist(), strict=True)]
    return np.array([[_view(path, at, agent, tv_base) for agent in range(len(at) - 2)] for path, at in worlds])
