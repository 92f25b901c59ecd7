"""One step of a `Policy` as an ONNX graph. docs/pytorch.md lists its inputs and outputs."""

import os
from copy import deepcopy
from importlib.util import find_spec
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from furnmove._network import KEPT, Memory
from furnmove.scenes import Path

if TYPE_CHECKING:
    from furnmove.policy import Policy


class Graph(nn.Module):
    """It has plain tensors on both sides, and one vector for all that an agent keeps beside its last choice."""

    def __init__(self, policy: "Policy") -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: Tensor, memory: Tensor, component: Tensor, action: Tensor) -> tuple[Tensor, ...]:
        sizes = self.policy.memory_sizes
        kept = dict(zip(KEPT, torch.split(memory, [sizes[name] for name in KEPT], -1)))
        # A central head has one component to remember, and -1 matches none.
        component = component.clamp(max=sizes["component"] - 1)[:, None, None] == torch.arange(sizes["component"])
        action = (action[..., None] == torch.arange(sizes["action"])).float()
        component = component.float().expand(-1, action.shape[1], -1)
        odds = self.policy(observations, Memory(component=component, action=action, in_flight=memory[..., :0], **kept))
        memory = torch.cat([getattr(odds._memory, name) for name in KEPT], -1)
        return odds.log_weights, odds.log_rows, memory, odds.talk, odds.reply


def export(policy: "Policy", path: Path) -> None:
    if find_spec("onnxscript") is None:
        raise ModuleNotFoundError("No module named 'onnxscript': install furnmove with its extra, as furnmove[onnx]")
    policy = deepcopy(policy).cpu().float()
    policy.look = None
    # With one world, the tracer would take that size for fixed.
    leading, worlds = (3, policy.config.agents), torch.export.Dim("worlds")
    inputs = {
        "observations": torch.zeros(*leading, *policy.config.observation_shape, dtype=torch.uint8),
        "memory": torch.zeros(*leading, sum(policy.memory_sizes[name] for name in KEPT)),
        "last_component": torch.full(leading[:1], -1),
        "last_actions": torch.full(leading, -1),
    }
    torch.onnx.export(
        Graph(policy).eval(),
        tuple(inputs.values()),
        os.fspath(path),
        input_names=[*inputs],
        output_names=["log_weights", "log_rows", "next_memory", "talk", "reply"],
        dynamic_shapes=[{0: worlds}] + [{0: torch.export.Dim.DYNAMIC}] * 3,
        dynamo=True,
        external_data=False,
        verbose=False,
    )
