"""The network of `furnmove train`, stage by stage. Nothing here passes between agents, except in `decide_centrally`.

Checkpoints store the layers of the core and of the channel as the network's own, so they are no modules of their own.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from furnmove import _map
from furnmove._config import PolicyConfig
from furnmove._encoders import Encoder
from furnmove._layers import Lstm, MixtureHead, Speaker, SymbolRound
from furnmove._native import PIXEL_DEVIATION

#: The size of the vector that the paper's network learns for each agent.
_IDENTITY = 8
#: The logarithm of a probability that is 0 in 32 bits, yet stays finite in products.
_NEVER = -1e4
#: The parts of `Memory` that an agent keeps beside its last choice.
KEPT = ("state", "heard_reply", "patches", "map")


class Memory(NamedTuple):
    """What each agent carries to its next step, as `[worlds, agents, ...]`. All zeros begin an episode."""

    state: Tensor
    heard_reply: Tensor
    #: Its last observation, if it notices stillness.
    patches: Tensor
    #: One-hot, as is `action`.
    component: Tensor
    action: Tensor
    #: Not the agent's, but the channel's: the talks and replies that it delays.
    in_flight: Tensor = torch.empty(1, 1, 0)
    #: Its map, if it keeps one.
    map: Tensor = torch.empty(1, 1, 0)

    def wiped(self, first: Tensor) -> "Memory":
        """Without the past of the worlds that `first` marks."""
        return Memory(*(part.masked_fill(first.view(-1, 1, 1), 0) if part.shape[-1] else part for part in self))

    def detach(self) -> "Memory":
        return Memory(*(part.detach() for part in self))


class Network(nn.Module):
    """Its stages take tensors with any leading axes."""

    talk: Speaker | SymbolRound
    reply: Speaker | SymbolRound

    def __init__(self, config: PolicyConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = Encoder.of(config)
        is_central = config.head == "central"
        keeps_replies = config.channel_kind == "quantized" and not is_central
        heard = (config.agents - 1) * config.message_size if keeps_replies else 0
        state = {"gated": config.memory, "lstm": 2 * config.width, "gru": config.width}[config.core_kind]
        seen = self.encoder.channels * self.encoder.side**2 if config.notices_stillness else 0
        # A central head's components are only the first agents' actions again.
        components = 1 if is_central else config.mixture_size
        self.mapping = _map.Mapper(config, self.encoder.size) if config.has_map else None
        sizes = (state, heard, seen, components, config.actions, 0, _map.SIZE * config.has_map)
        #: Of each part of `Memory` at the start of an episode.
        self.memory_sizes = dict(zip(Memory._fields, sizes))
        features = config.agents + components + config.actions + (components + 1 if config.notices_stillness else 0)
        features += _map.READING_SIZE * config.has_map
        if is_central:
            self._build_central(self.encoder.size + (features if config.network == "compact" else 0))
        else:
            self._build_actor(heard, features)

    def _build_actor(self, heard: int, features: int) -> None:
        config, width = self.config, self.config.width
        if config.network == "paper":
            self.identities, features = nn.Parameter(torch.rand(config.agents, _IDENTITY)), _IDENTITY
        self._build_core(self.encoder.size + heard + features)
        if config.channel_kind == "quantized":
            self.talk, self.reply, shared = Speaker(config), Speaker(config), config.message_size
            self.listen = nn.Linear(width + heard, width)
            self.ponder = nn.Linear(width, width)
            self.norm = nn.LayerNorm(width)
        else:
            self.talk, self.reply = SymbolRound(config), SymbolRound(config)
            shared = self.reply.symbols.shape[1]
        self.head = MixtureHead(config, width + heard, shared)

    def _build_central(self, each: int) -> None:
        config, width = self.config, self.config.width
        narrows = config.network == "paper" and config.observation == "grid"
        sizes = [config.agents * each, width, *[(width + 1) // 2] * narrows]
        self.fuse = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self._build_core(sizes[-1])
        self.refine = nn.ModuleList(nn.Linear(width, width) for _ in range(2))
        self.joint_output = nn.Linear(width, config.actions**config.agents)
        self.own_outputs = nn.ModuleList(nn.Linear(width, config.actions) for _ in range(config.agents))

    def _build_core(self, inputs: int) -> None:
        width, memory = self.config.width, self.config.memory
        match self.config.core_kind:
            case "gated":
                self.think = nn.Linear(inputs + memory, width)
                self.write_gate = nn.Linear(width, memory)
                self.write = nn.Linear(width, memory)
            case "lstm":
                self.lstm = Lstm(inputs, width)
            case "gru":
                self.from_input = nn.Linear(inputs, 3 * width)
                self.from_state = nn.Linear(width, 3 * width)

    def perceive(self, observations: Tensor, identity: Tensor, memory: Memory) -> tuple[Tensor, Tensor, Memory]:
        """The embedding, what the agent knows of itself, and its memory once that has taken in the observation."""
        patches = self.encoder.patches(observations)
        embedding, seen = self.encoder(patches), patches.flatten(-2)
        own = [identity, memory.component, memory.action] if self.config.network == "compact" else [identity]
        if not self.config.notices_stillness:
            return embedding, torch.cat(own, -1), memory
        stillness = self._stillness(memory.patches, seen)
        # The component whose move changed nothing. A new episode has none.
        failed = memory.component * stillness
        own += [failed, failed.sum(-1, keepdim=True)]
        if self.mapping is not None:
            memory = memory._replace(map=self.mapping(memory.map, embedding, memory.action, stillness))
            own.append(_map.read(memory.map))
        return embedding, torch.cat(own, -1), memory._replace(patches=seen)

    def _stillness(self, before: Tensor, after: Tensor) -> Tensor:
        """From 1, if nothing has changed by more than the tolerance, down to 0."""
        tolerance = self.config.stillness_tolerance / (255 * PIXEL_DEVIATION[1])
        excess = ((after - before).abs() - tolerance).relu().mean(-1, keepdim=True)
        return torch.where(excess == 0, 1.0, tolerance / (tolerance + 4 * excess))

    def before_talk(self, embedding: Tensor, own: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """The hidden state from which it talks, and the core's state."""
        own = own @ self.identities if self.config.network == "paper" else own
        return self._recur([embedding, memory.heard_reply, own], memory.state)

    def hear_talk(self, hidden: Tensor, heard: Tensor) -> Tensor:
        """The hidden state from which it replies. `heard` is its partners' messages, from the next agent on."""
        if isinstance(self.talk, SymbolRound):
            return self.talk.hear(hidden, heard)
        informed = self.listen(torch.cat([hidden, heard], -1)).relu() + hidden
        belief: Tensor = self.norm(self.ponder(informed).relu() + informed)
        return belief

    def decide(self, hidden: Tensor, state: Tensor, heard: Tensor, replies: Tensor) -> tuple[Tensor, ...]:
        """The log weights, the log rows, the core's next state, and what it keeps of the replies that it heard.

        `replies` is every agent's, in their order: its own as it sent it, and the others as it heard them.
        """
        if isinstance(self.reply, SymbolRound):
            hidden, replies, heard = self.reply.hear(hidden, heard), self.reply.vectors(replies), heard[..., :0]
        log_rows = self.head.log_rows(torch.cat([hidden, heard], -1))
        return self.head.log_weights(replies), log_rows, self._remember(state, hidden), heard

    def decide_centrally(self, embedding: Tensor, own: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From `[worlds, agents, ...]`: each agent's log weights and log rows, and a copy of the one state."""
        agents, actions, components = self.config.agents, self.config.actions, self.config.mixture_size
        fused = (torch.cat([embedding, own], -1) if self.config.network == "compact" else embedding).flatten(1)
        for layer in self.fuse:
            fused = layer(fused).relu()
        hidden, state = self._recur([fused], state[:, 0])
        hidden = self.refine[1](self.refine[0](hidden).relu()).relu() + hidden

        # As in the paper's code, two agents' own logits are multiplied and three are added.
        combined, *others = (layer(hidden) for layer in self.own_outputs)
        for logits in others:
            combined = (torch.mul if agents == 2 else torch.add)(combined[:, :, None], logits[:, None]).flatten(1)
        logits = (self.joint_output(hidden) + combined).unflatten(1, (components, actions))

        # A component is a choice of all agents but the last, who has its conditional policy there.
        numbers, named = torch.arange(components, device=logits.device), torch.arange(actions, device=logits.device)
        choices = (numbers // actions ** (agents - 2 - agent) % actions for agent in range(agents - 1))
        certain = [((choice[:, None] != named) * _NEVER).to(logits).expand_as(logits) for choice in choices]
        log_rows = torch.stack([*certain, logits.log_softmax(-1)], 1)
        log_weights, state = logits.logsumexp(-1).log_softmax(-1), self._remember(state, hidden)
        return log_weights[:, None].expand(-1, agents, -1), log_rows, state[:, None].expand(-1, agents, -1)

    def _recur(self, inputs: list[Tensor], state: Tensor) -> tuple[Tensor, Tensor]:
        if self.config.core_kind == "gated":
            return self.think(torch.cat([inputs[0], state, *inputs[1:]], -1)).relu(), state
        if self.config.core_kind == "lstm":
            hidden, state = self.lstm(torch.cat(inputs, -1), state)
            return hidden, state
        new, old = self.from_input(torch.cat(inputs, -1)).chunk(3, -1), self.from_state(state).chunk(3, -1)
        candidate = (new[2] + (new[0] + old[0]).sigmoid() * old[2]).tanh()
        state = (new[1] + old[1]).sigmoid() * (state - candidate) + candidate
        return state, state

    def _remember(self, state: Tensor, hidden: Tensor) -> Tensor:
        """Lets the state take in what the step's output became as the agents talked."""
        if self.config.core_kind == "gated":
            return (torch.tanh(self.write(hidden)) - state) * torch.sigmoid(self.write_gate(hidden) - 1) + state
        return torch.cat([hidden, state.chunk(2, -1)[1]], -1) if self.config.core_kind == "lstm" else state
