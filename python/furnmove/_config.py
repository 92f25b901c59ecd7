"""The shape of the network of `furnmove train`, and its limits."""

from dataclasses import dataclass

from furnmove import _native
from furnmove._checks import whole_number
from furnmove.channel import FLOAT_BITS

#: Stands for the part that `network` has.
DEFAULT_PART = "default"
#: By task and number of agents: an agent's actions, and the components of a labelled mixture.
_VARIANTS = {("furnmove", 2): (13, 15), ("furnmove", 3): (13, 18), ("furnlift", 2): (5, 16)}
_OPTIONS = {
    "network": ("compact", "paper"),
    "observation": ("vision", "grid"),
    "head": ("sync", "marginal", "marginal-no-comm", "central"),
    "encoder": (DEFAULT_PART, "patches", "convolutional", "impala"),
    "core": (DEFAULT_PART, "gated", "lstm", "gru"),
    "channel": (DEFAULT_PART, "quantized", "symbols"),
}


@dataclass(frozen=True)
class PolicyConfig:
    """The network's shape: the `[policy]` section of a training config, with its `task` and `agents`."""

    observation: str
    pool: int
    patch: int
    patch_layers: list[int]
    encoding: int
    width: int
    memory: int
    notices_stillness: bool
    message_size: int
    message_bits: int
    head: str
    components: int
    labelled: bool
    stillness_tolerance: int = 0
    network: str = "compact"
    encoder: str = DEFAULT_PART
    core: str = DEFAULT_PART
    channel: str = DEFAULT_PART
    task: str = "furnmove"
    agents: int = 2
    blocks: int = 0
    map: bool = False

    def __post_init__(self) -> None:
        if (self.task, self.agents) not in [*_VARIANTS]:
            raise ValueError(f"made for {self.task!r} with {self.agents} agents, which is none of {[*_VARIANTS]}")
        for key, known in _OPTIONS.items():
            if getattr(self, key) not in known:
                raise ValueError(f"policy.{key}: expected one of {known}, found {getattr(self, key)!r}")
        limits = {"encoding": 4096, "width": 4096, "memory": 4096, "message_size": 256, "components": 256}
        for key, limit in limits.items():
            whole_number(f"policy.{key}", getattr(self, key), 1, limit)
        if len(self.patch_layers) > 8:
            raise ValueError("policy.patch_layers: at most 8 layers")
        for size in self.patch_layers:
            whole_number("policy.patch_layers", size, 1, 512)
        whole_number("policy.blocks", self.blocks, 0, 8)
        whole_number("policy.stillness_tolerance", self.stillness_tolerance, 0, 255)
        if self.message_bits != FLOAT_BITS:
            whole_number("policy.message_bits", self.message_bits, 0, 16)
        side = _native.FRAME_SHAPE[-1]
        if self.pools and side % (
            whole_number("policy.pool", self.pool, 1, side) * whole_number("policy.patch", self.patch, 1, side)
        ):
            raise ValueError(f"policy.pool × policy.patch: {self.pool} × {self.patch} does not divide {side}")
        if self.channel_kind == "symbols" and self.message_size != 1:
            raise ValueError(f"policy.message_size: the paper's channel sends 1 number, not {self.message_size}")
        if self.network == "paper" and self.notices_stillness:
            raise ValueError("policy.notices_stillness: the paper's network has no such input")
        if self.head == "sync" and self.components not in (_native.MANEUVERS, self.mixture_size):
            raise ValueError(f"policy.components: a labelled mixture has {self.mixture_size}, not {self.components}")

    @property
    def encoder_kind(self) -> str:
        return _chosen(self.encoder, "convolutional" if self.network == "paper" else "patches")

    @property
    def core_kind(self) -> str:
        return _chosen(self.core, "lstm" if self.network == "paper" or self.head == "central" else "gated")

    @property
    def channel_kind(self) -> str:
        return _chosen(self.channel, "symbols" if self.network == "paper" else "quantized")

    @property
    def has_map(self) -> bool:
        """Dead reckoning needs to know which moves failed."""
        return self.map and self.notices_stillness

    @property
    def pools(self) -> bool:
        """Whether `pool` and `patch` apply."""
        return self.observation == "vision" and self.encoder_kind != "convolutional"

    @property
    def observation_shape(self) -> tuple[int, ...]:
        if self.observation == "vision":
            return tuple(_native.FRAME_SHAPE)
        return (5 + 4 * (self.agents - 1), *_native.GRID_SHAPE[1:])

    @property
    def actions(self) -> int:
        """How many one agent has."""
        return _VARIANTS[self.task, self.agents][0]

    @property
    def mixture_size(self) -> int:
        """A marginal policy is a mixture of one, and a central one has a component for each choice of all but one."""
        if self.head == "sync":
            return _VARIANTS[self.task, self.agents][1] if self.labelled else self.components
        return int(self.actions ** (self.agents - 1)) if self.head == "central" else 1

    @property
    def bits_per_step(self) -> int:
        """What one agent sends in a step: a talk and a reply."""
        return 2 * self.message_size * self.message_bits if self.head in ("sync", "marginal") else 0


def _chosen(name: str, default: str) -> str:
    return default if name == DEFAULT_PART else name
