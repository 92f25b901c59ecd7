"""The network of `furnmove train` as a PyTorch module. It needs the `torch` extra."""

import furnmove._torch  # noqa: F401  # isort: skip

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import one_hot

from furnmove import _mixture, _native
from furnmove._alone import NetworkAgent
from furnmove._checks import MAX_SEED, whole_number
from furnmove._looks import Look, warn_if_strange
from furnmove._network import Memory, Network
from furnmove._onnx import export
from furnmove.agent import Agent
from furnmove.channel import Channel
from furnmove.checkpoint import SHIPPED, Checkpoint, PolicyConfig, untrained
from furnmove.scenes import Path, Scenes, load_scenes

__all__ = ["Choice", "Memory", "Odds", "Policy", "PolicyConfig", "Team"]


class Choice(NamedTuple):
    #: `[worlds]`: the mixture's component, which the agents draw alike from a shared seed. Over a channel they may
    #: not, so there it is `[worlds, agents]`.
    component: Tensor
    #: `[worlds, agents]`
    actions: Tensor


@dataclass(frozen=True)
class Odds:
    """One step's mixture of independent policies."""

    #: `[worlds, agents, components]`: each agent's, from its own reply as sent and its partners' as heard.
    own_log_weights: Tensor
    #: `[worlds, agents, components, actions]`
    log_rows: Tensor
    #: `[worlds, agents, message size]`: what each agent sent in the two rounds.
    talk: Tensor
    reply: Tensor
    #: The next step's, but for this step's choice.
    _memory: Memory
    _has_channel: bool = False

    @property
    def log_weights(self) -> Tensor:
        """`[worlds, components]`: agent 0's, which are everyone's unless a channel has changed a reply."""
        return self.own_log_weights[:, 0]

    def joint(self) -> Tensor:
        """`[worlds, 13, 13]`: the probability of each joint action, with an axis for each agent."""
        return _mixture.joint(self.own_log_weights, self.log_rows)

    def sample(self, generator: torch.Generator | None = None) -> Choice:
        worlds, agents, _ = self.own_log_weights.shape
        uniform = torch.rand(worlds, 1 + agents, generator=generator, device=self.log_rows.device)
        components = _mixture.draw(self.own_log_weights, uniform[:, :1])
        is_shared = not self._has_channel and bool(_mixture.agree(self.own_log_weights).all())
        components = components[:, :1].expand(-1, agents) if is_shared else components
        actions = _mixture.draw(_mixture.of_component(self.log_rows, components), uniform[:, 1:])
        return Choice(components[:, 0] if is_shared else components, actions)

    def remember(self, choice: Choice) -> Memory:
        """The memory for the next step, once `choice` is carried out."""
        last, components = self._memory, choice.component.view(len(choice.actions), -1).expand_as(choice.actions)
        size = last.component.shape[-1]
        # A central head remembers only one component.
        component = one_hot(components.clamp(max=size - 1), size)
        action = one_hot(choice.actions, last.action.shape[-1])
        return last._replace(component=component.to(last.state), action=action.to(last.state))


class Policy(Network):
    """All agents of many worlds, with shared weights. Only their messages pass between them."""

    def __init__(self, config: PolicyConfig) -> None:
        super().__init__(config)
        #: The look that it learned from, if it was loaded.
        self.look: Look | None = None
        self._training = untrained()
        self._others: dict[str, Tensor] = {}

    @classmethod
    def load(cls, source: Path = SHIPPED) -> "Policy":
        """From a checkpoint file, a run's folder, `builtin:vision`, `builtin:vision-sync` or `builtin:grid-sync`."""
        checkpoint = Checkpoint.read(source)
        # No memory is taken until the file is known to hold tensors of the sizes that it claims.
        with torch.device("meta"):
            policy = cls(checkpoint.config)
        tensors = {}
        for name, blank in policy.state_dict().items():
            key, like = _as_stored(name, blank)
            if key not in checkpoint.tensors or checkpoint.tensors[key].shape != like.shape:
                raise ValueError(f"{source}: the config needs a tensor policy.{key} of the shape {[*like.shape]}")
            stored = checkpoint.tensors[key]
            tensors[name] = (stored.T if key.endswith("weight") else stored).reshape(blank.shape).contiguous()
        policy.load_state_dict(tensors, assign=True)
        policy.look, policy._training, policy._others = checkpoint.look, checkpoint.training, checkpoint.others
        return policy

    def save(self, path: Path, *, look: Look | None = None, scenes: Scenes | None = None, steps: int = 0) -> None:
        """Writes a checkpoint that the furnmove program reads. It keeps the history of the one that was loaded.

        Args:
            look: The one that it has now learned from, if that is not `self.look`.
            scenes: The rooms that you trained it in, so that results can tell if theirs were held out.
            steps: The joint steps that you trained it for.
        """
        with torch.device("meta"):
            expected = Network(self.config).state_dict()
        weights = self.state_dict()
        shapes = ({(name, tensor.shape) for name, tensor in each.items()} for each in (weights, expected))
        if differing := sorted(next(shapes) ^ next(shapes)):
            raise ValueError(f"{differing[0][0]}: the program runs only the layers that the config describes")
        stored = dict(_as_stored(name, tensor.float().cpu()) for name, tensor in weights.items())

        training = deepcopy(self._training)
        training["counters"]["steps"] += whole_number("steps", steps, 0, MAX_SEED // 2)
        if scenes is not None:
            training["scenes"] = sorted({*training["scenes"], *(scene.fingerprint for scene in load_scenes(scenes))})
        look = look or self.look or cast(Look, _native.STANDARD_LOOK)
        Checkpoint(self.config, look, stored, training, self._others).write(path)

    def agent(self) -> Agent:
        """One agent alone, with these very weights, for `furnmove.serve` and `Pair`."""
        return NetworkAgent(self)

    def export_onnx(self, path: Path) -> None:
        """Writes one step of all agents, for any number of worlds. It needs the `onnx` extra."""
        export(self, path)

    def initial_memory(self, worlds: int) -> Memory:
        """For the start of an episode in so many worlds."""
        sizes = self.memory_sizes.values()
        return Memory(*(self.encoder.scale.new_zeros(worlds, self.config.agents, size) for size in sizes))

    def forward(
        self,
        observations: Tensor,
        memory: Memory | None = None,
        *,
        mute: bool = False,
        channel: Channel | str | None = None,
        generator: torch.Generator | None = None,
    ) -> Odds:
        """One step: look, talk, reply and decide.

        Args:
            observations: `[worlds, agents, channels, rows, columns]`, as `VectorEnv` gives them.
            memory: From the last step's `Odds.remember`. None begins every world's episode.
            mute: Zeroes every message, as `furnmove eval --mute` does.
            channel: What befalls the messages: a `Channel`, or its specification.
            generator: For the channel's noise.
        """
        agents = self.config.agents
        if observations.dim() != 5 or observations.shape[1] != agents:
            raise ValueError(f"observations: expected [worlds, {agents}, ...], found {[*observations.shape]}")
        if self.look is not None and self.config.observation == "vision":
            warn_if_strange(self.look)
        if channel and self.config.head == "central":
            raise ValueError("channel: a central head sends no messages")
        worlds, way = observations.shape[0], Channel.of(channel or "")
        memory = self.initial_memory(worlds) if memory is None else memory
        identity = torch.eye(agents).to(memory.state).expand(worlds, -1, -1)
        embedding, own, memory = self.perceive(observations, identity, memory)
        if self.config.head == "central":
            log_weights, log_rows, state = self.decide_centrally(embedding, own, memory.state)
            return Odds(log_weights, log_rows, own[..., :0], own[..., :0], memory._replace(state=state))

        queued = memory.in_flight.shape[-1] // 2
        queues = {"talk": memory.in_flight[..., :queued], "reply": memory.in_flight[..., queued:]}

        def hear(sent: Tensor, round_name: str) -> Tensor:
            if self.config.head != "marginal-no-comm":
                bits = self.config.message_bits
                arrival = way.carry(sent, round_name, queues[round_name], bits=bits, generator=generator)
                sent, queues[round_name] = arrival.messages, arrival.in_flight
            return self._deliver(sent)

        hidden, state = self.before_talk(embedding, own, memory)
        talk = self.talk(hidden) * (not mute)
        hidden = self.hear_talk(hidden, hear(talk, "talk"))
        reply = self.reply(hidden) * (not mute)
        heard = hear(reply, "reply")
        # Each agent has its own reply and then its partners', which it turns into the agents' order.
        known = torch.cat([reply, heard], -1).unbind(1)
        replies = torch.stack([each.roll(agent * reply.shape[-1], -1) for agent, each in enumerate(known)], 1)
        log_weights, log_rows, state, heard = self.decide(hidden, state, heard, replies)
        memory = memory._replace(state=state, heard_reply=heard, in_flight=torch.cat([*queues.values()], -1))
        return Odds(log_weights, log_rows, talk, reply, memory, bool(channel))

    def _deliver(self, messages: Tensor) -> Tensor:
        """What each agent hears: its partners' messages side by side, from the next agent on. Nothing else crosses."""
        echoes = self.config.head == "marginal-no-comm"
        return torch.cat([messages.roll(0 if echoes else -by, 1) for by in range(1, self.config.agents)], -1)


def _as_stored(name: str, tensor: Tensor) -> tuple[str, Tensor]:
    """A checkpoint holds only matrices, and its weights are `[inputs, outputs]`."""
    key = name.replace("norm.weight", "norm.gamma").replace("norm.bias", "norm.beta")
    return key, (tensor.T if key.endswith("weight") else tensor.reshape(-1, tensor.shape[-1])).contiguous()


class Team:
    """Plays a policy with sampled actions, on the device that it is on, and keeps its memory."""

    def __init__(
        self, policy: Policy, *, seed: int = 0, mute: bool = False, channel: Channel | str | None = None
    ) -> None:
        self.policy = policy
        self._mute, self._channel = mute, Channel.of(channel) if channel else None
        self._device = policy.encoder.scale.device
        self._generator = torch.Generator(self._device).manual_seed(seed)
        # Its own, so that runs with and without noise draw their actions from the same numbers.
        self._noise = torch.Generator(self._device).manual_seed(self._generator.initial_seed() ^ 0x5DEECE66)
        self._memory: Memory | None = None

    def reset(self) -> None:
        """Begins an episode in every world."""
        self._memory = None

    def act(self, observations: NDArray[np.uint8], first: NDArray[np.bool_] | None = None) -> NDArray[np.int64]:
        """`[worlds, agents]` actions. `first` marks worlds whose episode begins, as `infos["first"]` does."""
        memory, seen = self._memory, torch.as_tensor(observations, device=self._device)
        if memory is not None and first is not None:
            memory = memory.wiped(torch.as_tensor(first, device=self._device))
        with torch.no_grad():
            odds: Odds = self.policy(seen, memory, mute=self._mute, channel=self._channel, generator=self._noise)
        choice = odds.sample(self._generator)
        self._memory = odds.remember(choice)
        return choice.actions.cpu().numpy()
