"""Runs `python -m furnmove.capture` on a stand-in that draws a part of the test data's house with Mesa's OpenGL.

PYTHONPATH=benches python python/tests/stand_in_house.py house.glb WEST SOUTH EAST NORTH House --out DIR
"""

import re
import runpy
import sys

import numpy as np
from opengl_room import OpenGlRoom
from stand_in import Thing, Unity, install

#: The engine's types, by how the house's names begin.
KINDS = {
    "Floor": "Floor",
    "Carpet": "Rug",
    "HouseWall|RoomWall|FoldingDoor|Door|Handle": "Wall",
    "RoomWindow": "Window",
    "Portrait": "Painting",
    "TV_": "Television",
    "TVCabinet": "TVStand",
    "Sofa": "Sofa",
    "Chair": "Chair",
}
AGENT_RADIUS, AGENT_HEIGHTS = 0.2, (0.05, 1.8)


class House:
    def __init__(self, path, west, south, east, north):
        self.gl = OpenGlRoom(path, side=84)
        self.things = [Thing(kind_of(part.name), *bounds) for part, bounds in zip(self.gl.parts, self.gl.bounds)]
        triangles = np.concatenate([part.triangles for part in self.gl.parts])
        least, greatest = triangles.min(1), triangles.max(1)
        blocks = (greatest[:, 1] > AGENT_HEIGHTS[0]) & (least[:, 1] < AGENT_HEIGHTS[1])
        least, greatest = least[blocks, ::2] - AGENT_RADIUS, greatest[blocks, ::2] + AGENT_RADIUS
        grid = [(x, z) for x in np.arange(west, east + 0.1, 0.25) for z in np.arange(south, north + 0.1, 0.25)]
        self.points = [point for point in grid if not ((least < point) & (point < greatest)).all(1).any()]

    def simulate(self, seconds):
        pass

    def draw(self, eye, yaw, pitch, side, hidden):
        assert side == 84
        pixels = self.gl.draw(eye, yaw, hidden)
        return pixels[..., :3], self.gl.canvas.depth(), np.where(pixels[..., 3] == 255, -1, pixels[..., 3].astype(int))


def kind_of(name):
    return next((kind for start, kind in KINDS.items() if re.match(start, name)), name.split("_")[0])


if __name__ == "__main__":
    house = House(sys.argv[1], *map(float, sys.argv[2:6]))
    del sys.argv[1:6]
    install(Unity({"House": lambda: house}))
    runpy.run_module("furnmove.capture", run_name="__main__")
