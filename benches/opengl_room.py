"""Meshes drawn by Mesa's OpenGL on one thread, with the task's camera: textured, mipmapped and lit.

It is the peer in benchmarks, and the picture of the tests' stand-in for AI2-THOR. It needs a process without PyTorch.
"""

import importlib
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

NEAR, FAR = 0.1, 20.0
PITCH = np.radians(30)
Floats = NDArray[np.float64]

VERTEX_SHADER = """#version 330
uniform mat4 camera;
in vec3 position;
in vec3 normal;
in vec2 uv;
out vec2 texel;
out float light;
void main() {
    gl_Position = camera * vec4(position, 1);
    texel = uv;
    light = 0.6 + 0.4 * abs(dot(normal, normalize(vec3(1, 3, 2))));
}
"""
FRAGMENT_SHADER = """#version 330
uniform sampler2D image;
uniform float part;
in vec2 texel;
in float light;
out vec4 color;
void main() {
    color = vec4(light * texture(image, texel).rgb, part);
}
"""


@dataclass(frozen=True)
class Part:
    name: str
    #: `[triangle, corner, xyz]`, with x east, y up and z north.
    triangles: Floats
    texture: Any
    vertices: Any


class Model:
    def __init__(self, parts: list[Part]) -> None:
        self.parts = parts
        #: `[part, least or greatest, xyz]`
        self.bounds = np.array([[part.triangles.min((0, 1)), part.triangles.max((0, 1))] for part in parts])

    def in_frustum(self, camera: Floats) -> list[int]:
        planes = np.vstack([camera[3] + camera[:3], camera[3] - camera[:3]])
        centres, reaches = self.bounds.mean(axis=1), (self.bounds[:, 1] - self.bounds[:, 0]) / 2
        deepest = centres @ planes[:, :3].T + reaches @ abs(planes[:, :3].T) + planes[:, 3]
        return [int(index) for index in np.flatnonzero((deepest >= 0).all(axis=1))]


class Canvas:
    def __init__(self, side: int) -> None:
        os.environ.update(LIBGL_ALWAYS_SOFTWARE="1", LP_NUM_THREADS="0")
        moderngl = importlib.import_module("moderngl")
        self._side = side
        self._context = moderngl.create_context(standalone=True, backend="egl")
        self._context.enable(moderngl.DEPTH_TEST)
        self._program = self._context.program(vertex_shader=VERTEX_SHADER, fragment_shader=FRAGMENT_SHADER)
        self._target = self._context.simple_framebuffer((side, side))
        self._target.use()

    def upload(self, mesh: Any) -> Part:
        # glTF is right-handed, and a scene left-handed.
        triangles, normals = mesh.triangles * [1, 1, -1], mesh.face_normals.repeat(3, axis=0) * [1, 1, -1]
        uv = np.zeros((len(mesh.vertices), 2)) if mesh.visual.uv is None else mesh.visual.uv
        corners = np.hstack([triangles.reshape(-1, 3), normals, uv[mesh.faces.ravel()]]).astype(np.float32)
        # Shared corners are transformed once, as any renderer would have it.
        unique, indices = np.unique(corners, axis=0, return_inverse=True)
        vertices = self._context.vertex_array(
            self._program,
            [(self._context.buffer(unique.tobytes()), "3f 3f 2f", "position", "normal", "uv")],
            self._context.buffer(indices.astype(np.uint32).tobytes()),
        )
        material = mesh.visual.material
        if material.baseColorTexture is None:
            pixels = np.array([[material.main_color[:3]]], np.uint8)
        else:
            pixels = np.asarray(material.baseColorTexture.convert("RGB"))[::-1]
        texture = self._context.texture(pixels.shape[1::-1], 3, pixels.tobytes())
        texture.build_mipmaps()
        return Part(mesh.metadata.get("node", ""), triangles, texture, vertices)

    def clear(self) -> None:
        self._target.clear(0.6, 0.7, 0.9, 1.0)

    def add(self, model: Model, eye: Floats, yaw: float, hidden: Collection[int] = ()) -> None:
        """`eye` is in the model's frame, and `yaw` in degrees east of north."""
        camera = _camera(eye, np.radians(yaw))
        self._program["camera"].write(camera.T.astype(np.float32).tobytes())
        for index in model.in_frustum(camera):
            if index not in hidden:
                self._program["part"].value = index / 255
                model.parts[index].texture.use()
                model.parts[index].vertices.render()

    def picture(self) -> NDArray[np.uint8]:
        """Red, green, blue and the part's index (255 for none), top row first."""
        return np.frombuffer(self._target.read(components=4), np.uint8).reshape(self._side, self._side, 4)[::-1]

    def depth(self) -> Floats:
        """Of the last picture, in metres along the camera's axis. It is `FAR` where there is nothing."""
        stored = np.frombuffer(self._target.read(attachment=-1, components=1, dtype="f4"), np.float32)
        return NEAR * FAR / (FAR - stored.astype(np.float64).reshape(self._side, self._side)[::-1] * (FAR - NEAR))


class OpenGlRoom(Model):
    """A glTF file, on a canvas of its own."""

    def __init__(self, path: Path, side: int) -> None:
        self.canvas = Canvas(side)
        scene = importlib.import_module("trimesh").load(path, force="scene")
        super().__init__([self.canvas.upload(mesh) for mesh in scene.dump()])

    def draw(self, eye: Floats, yaw: float, hidden: Collection[int] = ()) -> NDArray[np.uint8]:
        self.canvas.clear()
        self.canvas.add(self, eye, yaw, hidden)
        return self.canvas.picture()


def _camera(eye: Floats, yaw: float) -> Floats:
    """From a scene's metres to OpenGL's clip space, for a field of view of 90 degrees."""
    ahead, right = np.array([np.sin(yaw), 0, np.cos(yaw)]), np.array([np.cos(yaw), 0, -np.sin(yaw)])
    axis = ahead * np.cos(PITCH) - [0, np.sin(PITCH), 0]
    up = ahead * np.sin(PITCH) + [0, np.cos(PITCH), 0]
    x, y, depth = (np.append(direction, -direction @ eye) for direction in (right, up, axis))
    z = (depth * (FAR + NEAR) - [0, 0, 0, 2 * FAR * NEAR]) / (FAR - NEAR)
    return np.array([x, y, z, depth])
