"""The parts of the network. Their attributes are named as a checkpoint names its tensors."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from furnmove import _native
from furnmove.checkpoint import FLOAT_BITS, PolicyConfig

ACTIONS = len(_native.ACTION_NAMES)
_MIXER_WIDTH = 64


class Encoder(nn.Module):
    """The same few layers on every patch, then one layer over all patches."""

    scale: Tensor
    offset: Tensor

    def __init__(self, config: PolicyConfig) -> None:
        super().__init__()
        self.is_vision = config.observation == "vision"
        self.shape = tuple(_native.FRAME_SHAPE if self.is_vision else _native.GRID_SHAPE)
        self.pool, self.patch = (config.pool, config.patch) if self.is_vision else (1, _native.GRID_PATCH)
        channels, side, _ = self.shape
        self.patches_per_side = side // (self.pool * self.patch)
        sizes = [channels * self.patch**2, *config.patch_layers]
        self.patch_layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.gather = nn.Linear(self.patches_per_side**2 * sizes[-1], config.encoding)
        self.norm = nn.LayerNorm(config.encoding)

        mean = torch.tensor(_native.PIXEL_MEAN, device="cpu").view(-1, 1, 1)
        deviation = torch.tensor(_native.PIXEL_DEVIATION, device="cpu").view(-1, 1, 1)
        self.register_buffer("scale", 1 / (255 * self.pool**2 * deviation), persistent=False)
        self.register_buffer("offset", -mean / deviation, persistent=False)

    def patches(self, observations: Tensor) -> Tensor:
        """`[..., channels, rows, columns]` as the environments give them, to `[..., patches, values]`."""
        if observations.shape[-3:] != self.shape or observations.dtype != torch.uint8:
            found = f"{observations.dtype} {tuple(observations.shape)}"
            raise ValueError(f"observations: expected uint8 of a shape that ends in {self.shape}, found {found}")
        values = observations.reshape(-1, *self.shape).to(self.scale.dtype)
        if self.is_vision:
            # Sums of whole numbers are exact, so equal pictures give equal values, as stillness needs.
            values = functional.avg_pool2d(values, self.pool, divisor_override=1) * self.scale + self.offset
        count = self.patches_per_side
        tiles = values.view(-1, self.shape[0], count, self.patch, count, self.patch).permute(0, 2, 4, 1, 3, 5)
        return tiles.reshape(*observations.shape[:-3], count**2, -1)

    def forward(self, patches: Tensor) -> Tensor:
        for layer in self.patch_layers:
            patches = layer(patches).relu()
        return torch.relu(self.norm(self.gather(patches.flatten(-2))))


class Speaker(nn.Module):
    """One round's message: a few numbers in [-1, 1], each rounded to one of `2 ** bits` levels."""

    def __init__(self, config: PolicyConfig) -> None:
        super().__init__()
        self.output = nn.Linear(config.width, config.message_size)
        self.bits = config.message_bits

    def forward(self, thought: Tensor) -> Tensor:
        message = torch.tanh(self.output(thought))
        if self.bits == 0:
            return message * 0
        if self.bits == FLOAT_BITS:
            return message
        fixed, half_range = message.detach(), ((1 << self.bits) - 1) / 2
        # The gradient passes as if nothing were rounded.
        return ((fixed + 1) * half_range).round() / half_range - 1 + (message - fixed)


class MixtureHead(nn.Module):
    """One distribution over actions per component, and the components' weights."""

    def __init__(self, config: PolicyConfig) -> None:
        super().__init__()
        self.rows_output = nn.Linear(config.width + config.message_size, config.mixture_size * ACTIONS)
        inputs = (_native.AGENTS * config.message_size, _MIXER_WIDTH)
        self.mixer = nn.ModuleList(nn.Linear(size, _MIXER_WIDTH) for size in inputs)
        self.mixer_output = nn.Linear(_MIXER_WIDTH, config.mixture_size)

    def log_rows(self, belief: Tensor, heard: Tensor) -> Tensor:
        return torch.log_softmax(self.rows_output(torch.cat([belief, heard], -1)).unflatten(-1, (-1, ACTIONS)), -1)

    def log_weights(self, replies: Tensor) -> Tensor:
        """From nothing but the `[..., agents, message size]` replies, so that each agent can compute them."""
        features = replies.flatten(-2)
        for layer in self.mixer:
            features = layer(features).relu()
        return torch.log_softmax(self.mixer_output(features), -1)
