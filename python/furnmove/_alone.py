"""One agent of the network of `furnmove train`, behind the interface that any agent has."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from furnmove._native import AGENTS, TASK
from furnmove._network import KEPT, Memory, Network
from furnmove.agent import Agent, Mixture, State
from furnmove.channel import from_bits, to_bits


class NetworkAgent(Agent):
    """Its bits are those of `furnmove agent --checkpoint`, so either can be the other's partner."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        config = network.config
        if config.head == "central":
            raise ValueError("policy.head: a central head needs both agents' views in one place")
        if (config.task, config.agents) != (TASK, AGENTS):
            raise ValueError(f"an Agent plays {TASK!r} with {AGENTS} agents, not {config.task!r} with {config.agents}")
        self.network, self.components = network, config.mixture_size
        self.talk_bits = self.reply_bits = config.bits_per_step // 2

    def initial_memory(self) -> dict[str, Tensor]:
        return {name: torch.zeros(self.network.memory_sizes[name]) for name in KEPT}

    def talk(self, frames: Tensor, state: State) -> Tensor | None:
        kept = state.memory
        memory = Memory(component=state.last_component, action=state.last_action, **{name: kept[name] for name in KEPT})
        identity = one_hot(state.agent, AGENTS).to(state.last_action)
        embedding, own, memory = self.network.perceive(frames, identity, memory)
        kept["patches"], kept["map"] = memory.patches, memory.map
        state.scratch["hidden"], kept["state"] = self.network.before_talk(embedding, own, memory)
        return self._say(self.network.talk(state.scratch["hidden"]), state)

    def reply(self, heard: Tensor, state: State) -> Tensor | None:
        state.scratch["hidden"] = self.network.hear_talk(state.scratch["hidden"], self._hear(heard, state))
        return self._say(self.network.reply(state.scratch["hidden"]), state)

    def act(self, heard: Tensor, state: State) -> Mixture:
        own, heard, kept = state.scratch["sent"], self._hear(heard, state), state.memory
        replies = torch.where(state.agent[:, None] == 0, torch.cat([own, heard], 1), torch.cat([heard, own], 1))
        decided = self.network.decide(state.scratch["hidden"], kept["state"], heard, replies)
        log_weights, log_rows, kept["state"], kept["heard_reply"] = decided
        return Mixture(log_weights, log_rows)

    def _say(self, numbers: Tensor, state: State) -> Tensor | None:
        state.scratch["sent"] = numbers * (not state.muted)
        return to_bits(numbers, self.network.config.message_bits) if self.talk_bits else None

    def _hear(self, bits: Tensor, state: State) -> Tensor:
        if not self.talk_bits:
            return state.scratch["sent"]
        # Zero is not one of a number's levels, so a lost message cannot be decoded like any other.
        return from_bits(bits, self.network.config.message_bits).masked_fill(state.lost[:, None], 0)
