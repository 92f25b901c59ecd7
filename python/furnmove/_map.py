"""An agent's map, as `furnmove train` keeps it. crates/furnmove/kernels/src/map.rs explains its numbers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from furnmove._config import PolicyConfig

_RADIUS, _NEAR, _BLOCK, _PLANES = 12, 7, 5, 3
_SIDE = 2 * _RADIUS + 1
_SEEN_ROWS, _SEEN_REACH = 8, 4
_SEEN = _SEEN_ROWS * (2 * _SEEN_REACH + 1)
_GOAL_UNIT, _GOAL_INERTIA = 10.0, 2.0
_STILL = 0.6
_FULL, _VISIT_RATE, _BUMP_RATE, _FLOOR_RATE = 2.0, 0.05, 0.4, 0.3
#: By action: a turn to the right, and a step in rows and columns. In FurnLift only the first three move an agent.
_MOTIONS = [(0, -1, 0), (-1, 0, 0), (1, 0, 0), (0, 0, 0), (0, -1, 0), (0, 0, 1), (0, 1, 0), (0, 0, -1)]

SIZE = _PLANES * _SIDE**2 + 3
READING_SIZE = _PLANES * (_NEAR**2 + (_SIDE // _BLOCK) ** 2) + 5


class Mapper(nn.Module):
    """No gradient passes through a map, so only the auxiliary targets can teach `percept_output`."""

    motions: Tensor
    offsets: Tensor

    def __init__(self, config: PolicyConfig, embedding: int) -> None:
        super().__init__()
        carries = config.task == "furnmove"
        self.goal = 4 + 2 * config.agents if carries else 5
        self.percept_output = nn.Linear(embedding, self.goal + (9 if carries else 5) + _SEEN)
        moving = _MOTIONS if carries else _MOTIONS[:3]
        motions = [*moving, *[(0, 0, 0)] * (config.actions - len(moving))]
        self.register_buffer("motions", torch.tensor(motions, device="cpu").float(), persistent=False)
        line = torch.arange(-_RADIUS, _RADIUS + 1.0, device="cpu")
        self.register_buffer("offsets", torch.cartesian_prod(line, line).T.contiguous(), persistent=False)

    def forward(self, maps: Tensor, embedding: Tensor, action: Tensor, stillness: Tensor) -> Tensor:
        """The maps after a step. `action` is the last one, as one-hot, and zeros begin an episode."""
        percept, tried = self.percept_output(embedding).detach(), action @ self.motions
        maps, moved = maps * action.sum(-1, keepdim=True), (stillness < _STILL).to(maps)
        sin, down, right = torch.split(tried * moved, 1, -1)
        cos, (rows, cols) = 1 - sin.abs(), self.offsets.unbind(0)

        old_rows, old_cols = rows * cos + cols * sin + down, cols * cos - rows * sin + right
        inside = torch.maximum(old_rows.abs(), old_cols.abs()) <= _RADIUS
        places = ((old_rows.long() + _RADIUS) * _SIDE + old_cols.long() + _RADIUS) * inside
        *planes, goal = torch.split(maps, _SIDE**2, -1)
        visits, bumps, floor = (plane.gather(-1, places) * inside for plane in planes)

        here, aimed = (rows == 0) & (cols == 0), (rows == tried[..., 1:2]) & (cols == tried[..., 2:])
        visits = visits + torch.where(visits == 0, 1.0, (_FULL - visits) * _VISIT_RATE) * here
        bumps = bumps + (_FULL - bumps) * _BUMP_RATE * (aimed & ~here) * (1 - moved)
        in_view = (rows < 0) & (rows >= -_SEEN_ROWS) & (cols.abs() <= _SEEN_REACH)
        seen = percept[..., -_SEEN:][..., (((-1 - rows) * (2 * _SEEN_REACH + 1) + cols + _SEEN_REACH) * in_view).long()]
        change = (seen.clamp(-1, 1) - floor) * in_view
        floor = floor + torch.where(floor == 0, change, change * _FLOOR_RATE)

        row, col, known = goal[..., :1] - down, goal[..., 1:2] - right, goal[..., 2:]
        place = torch.cat([row * cos - col * sin, row * sin + col * cos], -1)
        weight = percept[..., self.goal, None].clamp(0, 1) ** 2
        share = weight / (weight + known * _GOAL_INERTIA + torch.finfo(torch.float32).eps)
        place = (percept[..., self.goal + 1 : self.goal + 4 : 2] * _GOAL_UNIT - place) * share + place
        return torch.cat([visits, bumps, floor, place, (1 - known) * weight + known], -1)


def read(maps: Tensor) -> Tensor:
    """The near cells, the means of blocks, and the goal."""
    planes, margin = maps[..., :-3].reshape(-1, _PLANES, _SIDE, _SIDE), (_SIDE - _NEAR) // 2
    squares = [planes[..., margin:-margin, margin:-margin], functional.avg_pool2d(planes, _BLOCK)]
    cells = torch.cat([square.flatten(1) for square in squares], 1).reshape(*maps.shape[:-1], READING_SIZE - 5)
    place, known = maps[..., -3:-1], maps[..., -1:]
    scales = torch.stack([(place / _GOAL_UNIT).clamp(-2.5, 2.5), place / (place.abs() + 2)], -1).flatten(-2)
    return torch.cat([cells, known, scales * known], -1)
