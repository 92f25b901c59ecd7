"""Meshes for a scene's boxes and the task's props, made without the project's renderer.

They are in glTF's frame, so a prop faces -z. The props have the sizes that docs/looks.md gives for AI2-THOR.
"""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

trimesh, Image = importlib.import_module("trimesh"), importlib.import_module("PIL.Image")
Color = Sequence[int]

WHITE, BLACK, GREY, WOOD, YELLOW = (235, 232, 228), (8, 8, 10), (70, 70, 74), (62, 46, 36), (247, 224, 36)
STRIPES = [(0, 180, 210), (230, 200, 30), (210, 30, 40)]
TEXELS, METRES_OF_TEXTURE = 128, 1.6


def painted(mesh: Any, texels: Color | NDArray[np.float64]) -> Any:
    """A colour, or a texture that is projected along each face's main axis."""
    mesh.unmerge_vertices()
    across = np.array([[2, 1], [0, 2], [0, 1]])[abs(mesh.face_normals).argmax(axis=1)].repeat(3, axis=0)
    image = Image.fromarray(np.array(texels, ndmin=3).clip(0, 255).astype(np.uint8))
    mesh.visual = trimesh.visual.TextureVisuals(
        uv=np.take_along_axis(mesh.vertices, across, axis=1) / METRES_OF_TEXTURE,
        material=trimesh.visual.material.PBRMaterial(baseColorTexture=image),
    )
    return mesh


def block(least: Sequence[float], greatest: Sequence[float], texels: Color | NDArray[np.float64]) -> Any:
    return painted(trimesh.creation.box(bounds=np.sort([least, greatest], axis=0)), texels)


def texture(color: Color, is_floor: bool, random: np.random.Generator) -> NDArray[np.float64]:
    """Blotches and grain; on a floor also parquet, planks or carpet."""

    def patches(rows: int, columns: int, strength: float) -> NDArray[np.float64]:
        return random.normal(0, strength, (rows, columns)).repeat(TEXELS // rows, 0).repeat(TEXELS // columns, 1)

    shade = 1 + patches(TEXELS, TEXELS, 0.05) + patches(32, 32, 0.03)
    if is_floor:
        shade += patches(*[(16, 16), (2, 16), (64, 64)][random.integers(3)], strength=0.1)
    return np.asarray(shade[..., None] * color, np.float64)


def _turned_on_a_lathe(profile: NDArray[np.float64], color: Color) -> Any:
    """`profile` has rows of radius and height."""
    upright = trimesh.transformations.rotation_matrix(-np.pi / 2, [1, 0, 0])
    return painted(trimesh.creation.revolve(profile, sections=20, transform=upright), color)


def _zone(radius: float, height: float, latitudes: tuple[float, float], color: Color) -> Any:
    angles = np.radians(np.linspace(*latitudes, 9))
    return _turned_on_a_lathe(np.stack([radius * np.cos(angles), height + radius * np.sin(angles)], axis=1), color)


def robot(stripe: Color) -> list[Any]:
    neck = [(0.085, 0.4), (0.07, 0.75), (0.06, 0.76), (0.05, 1.3)]
    rings = [_turned_on_a_lathe(np.array([(0.075, y), (0.075, y + 0.03)]), stripe) for y in (0.7, 0.9, 1.1)]
    visor = trimesh.creation.icosphere(2).apply_scale([0.16, 0.07, 0.08]).apply_translation([0, 1.52, -0.17])
    return [
        _zone(0.24, 0.24, (-90, 90), WHITE),
        _zone(0.245, 0.24, (-15, 0), GREY),
        _turned_on_a_lathe(np.array(neck), WHITE),
        _zone(0.23, 1.5, (-90, 90), WHITE),
        _zone(0.235, 1.5, (-50, -35), stripe),
        _zone(0.235, 1.5, (40, 48), stripe),
        painted(visor, BLACK),
        *rings,
    ]


def tv(base: float) -> list[Any]:
    angles = np.linspace(0, np.pi, 9)
    ring = np.stack([0.3 * np.cos(angles), np.full(9, base + 0.015), 0.1 - 0.3 * np.sin(angles)], axis=1)
    bars = [trimesh.creation.cylinder(0.02, segment=ring[[at, at - 1]], sections=6) for at in range(len(ring))]
    return [
        painted(trimesh.util.concatenate(bars), GREY),
        block([-0.06, base, 0.03], [0.06, base + 0.2, 0.1], GREY),
        block([-0.535, base + 0.1, -0.03], [0.535, base + 0.75, 0.02], GREY),
        block([-0.485, base + 0.16, -0.035], [0.485, base + 0.7, 0], BLACK),
        block([-0.45, base + 0.17, 0.02], [0.45, base + 0.68, 0.07], (34, 34, 36)),
    ]


def goal() -> list[Any]:
    legs = [block([x, 0, z], [x + 0.05, 0.1, z + 0.05], WOOD) for x in (-0.33, 0.28) for z in (-0.2, 0.15)]
    body = block([-0.33, 0.1, -0.2], [0.33, 0.77, 0.2], texture(WOOD, False, np.random.default_rng(0)))
    return [*legs, body, block([-0.35, 0.77, -0.22], [0.35, 0.8, 0.22], YELLOW)]
