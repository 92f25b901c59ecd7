"""What only training may know. At test time an agent has its own observation and its partner's messages."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from furnmove import _native
from furnmove._native import AGENTS, MANEUVERS

_ACTIONS = len(_native.ACTION_NAMES)
_PASS = _native.ACTION_NAMES.index("Pass")


def coordination_matrices(coordination: str = "pass-conditioned") -> NDArray[np.bool_]:
    """`[4, 13, 13]`: which pairs of actions work together, by agent 1's heading minus agent 0's, modulo 4."""
    return _native.coordination_table(coordination).reshape(-1, _ACTIONS, _ACTIONS)


@dataclass(frozen=True)
class Advice:
    """What the shortest-path teacher says about each world."""

    #: `[worlds, agents]`: one best joint action. Where there is none, all agents pass.
    actions: NDArray[np.int64]
    #: `[worlds, 13, 13]`: every equally good joint action. None at the goal, or where no way to it is known.
    best: NDArray[np.bool_]
    #: `[worlds, 15]`: the same in the TV's frame, in the order of a labelled checkpoint's components.
    maneuvers: NDArray[np.bool_]
    #: `[worlds]`: of the cheapest way to the goal, or infinite. Moving the TV costs 1 and an agent's own step 2.
    cost: NDArray[np.float32]


class Privileged:
    """An environment's true state after its last step or reset. Every array has a row per world."""

    def __init__(self, worlds: _native.Worlds, coordination: str, has_teacher: bool) -> None:
        self._worlds = worlds
        self._matrices = coordination_matrices(coordination)
        self._has_teacher = has_teacher

    def poses(self) -> NDArray[np.int64]:
        """`[worlds, agents + 2, 3]`: the row, column and heading of each agent, the TV and the goal."""
        return self._worlds.poses().reshape(-1, AGENTS + 2, 3)

    def failed(self) -> NDArray[np.bool_]:
        """`[worlds, agents]`: whose last action failed."""
        return self._worlds.failures().reshape(-1, AGENTS)

    def episodes(self) -> NDArray[np.int64]:
        """`[worlds]`: each episode's number. Its room is `env.scenes[number % len(env.scenes)]`."""
        return self._worlds.episodes()

    def coordination_matrix(self) -> NDArray[np.bool_]:
        """`[worlds, 13, 13]`: the pairs of agent 0's and agent 1's actions that work together now."""
        headings = self.poses()[:, :AGENTS, 2]
        matrices: NDArray[np.bool_] = self._matrices[(headings[:, 1] - headings[:, 0]) % 4]
        return matrices

    def teacher(self) -> Advice:
        """Needs `teacher=True`, because the teacher follows each episode from its start."""
        if not self._has_teacher:
            raise RuntimeError("this environment has no teacher: make it with teacher=True")
        maneuvers = self._worlds.best_maneuvers().reshape(-1, MANEUVERS)
        options = self._worlds.maneuver_actions().reshape(-1, MANEUVERS, AGENTS)

        best = np.zeros((len(maneuvers),) + (_ACTIONS,) * AGENTS, dtype=np.bool_)
        best[(maneuvers.nonzero()[0], *options[maneuvers].T)] = True
        first = options[np.arange(len(options)), maneuvers.argmax(axis=1)]
        actions = np.where(maneuvers.any(axis=1, keepdims=True), first, _PASS)
        return Advice(actions, best, maneuvers, self._worlds.costs())
