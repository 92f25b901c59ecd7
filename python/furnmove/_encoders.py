"""From an observation to its embedding. Attributes are named as a checkpoint names its tensors."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from furnmove import _native
from furnmove._config import PolicyConfig

_GRID_EMBEDDING = 8
#: The size of the summary through which patches hear of each other.
_SUMMARY = 32


class Encoder(nn.Module):
    """`forward` takes what `patches` gives, and gives `[..., size]`."""

    scale: Tensor
    offset: Tensor
    size: int

    def __init__(self, config: PolicyConfig) -> None:
        super().__init__()
        self.is_vision, self.shape = config.observation == "vision", config.observation_shape
        self.pool = config.pool if config.pools else 1
        self.channels, self.side = self.shape[0], self.shape[1] // self.pool
        mean = torch.tensor(_native.PIXEL_MEAN, device="cpu").view(-1, 1, 1)
        deviation = torch.tensor(_native.PIXEL_DEVIATION, device="cpu").view(-1, 1, 1)
        self.register_buffer("scale", 1 / (255 * deviation), persistent=False)
        self.register_buffer("offset", -mean / deviation, persistent=False)

    @staticmethod
    def of(config: PolicyConfig) -> "Encoder":
        return {"patches": Patches, "convolutional": Convolutional, "impala": Impala}[config.encoder_kind](config)

    def patches(self, observations: Tensor) -> Tensor:
        """`[..., channels, rows, columns]` as the environments give them, pooled, normalised and cut into pieces."""
        if observations.shape[-3:] != self.shape or observations.dtype != torch.uint8:
            found = f"{observations.dtype} {tuple(observations.shape)}"
            raise ValueError(f"observations: expected uint8 of a shape that ends in {self.shape}, found {found}")
        values = observations.reshape(-1, *self.shape).to(self.scale.dtype)
        if self.is_vision:
            # No `divisor_override` here: the ONNX exporter ignores it without a word.
            values = functional.avg_pool2d(values, self.pool) * self.scale + self.offset
        pieces = self._cut(values)
        return pieces.reshape(*observations.shape[:-3], *pieces.shape[1:])

    def _cut(self, images: Tensor) -> Tensor:
        """To `[images, pieces, values]`. For convolutions, a piece is a whole channel."""
        return images.flatten(2)

    def _images(self, patches: Tensor) -> Tensor:
        return patches.reshape(-1, self.channels, self.side, self.side)


class Mixing(nn.Module):
    """Reads each patch again in the light of the whole frame."""

    def __init__(self, patches: int, size: int) -> None:
        super().__init__()
        self.summarise, self.spread = nn.Linear(patches * size, _SUMMARY), nn.Linear(_SUMMARY, patches * size)
        self.own, self.combine = nn.Linear(size, size), nn.Linear(size, size)

    def forward(self, patches: Tensor) -> Tensor:
        context = self.spread(self.summarise(patches.flatten(-2)).relu()).view_as(patches)
        return torch.relu(self.combine(torch.relu(self.own(patches) + context))) + patches


class Refining(nn.Module):
    """Two residual layers on the embedding."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.widen, self.narrow, self.norm = nn.Linear(size, width), nn.Linear(width, size), nn.LayerNorm(size)

    def forward(self, embedding: Tensor) -> Tensor:
        return torch.relu(self.norm(self.narrow(self.widen(embedding).relu()) + embedding))


class Patches(Encoder):
    """The same few layers on every patch, then one layer over all patches."""

    def __init__(self, config: PolicyConfig) -> None:
        super().__init__(config)
        self.patch, self.size = config.patch if self.is_vision else _native.GRID_PATCH, config.encoding
        sizes = [self.channels * self.patch**2, *config.patch_layers]
        self.patch_layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        patches = (self.side // self.patch) ** 2
        self.mixing = nn.Sequential(*(Mixing(patches, sizes[-1]) for _ in range(config.blocks)))
        self.gather = nn.Linear(patches * sizes[-1], self.size)
        self.norm = nn.LayerNorm(self.size)
        self.refining = nn.Sequential(*(Refining(self.size, config.width) for _ in range(config.blocks)))

    def _cut(self, images: Tensor) -> Tensor:
        count = self.side // self.patch
        tiles = images.reshape(-1, self.channels, count, self.patch, count, self.patch).permute(0, 2, 4, 1, 3, 5)
        return tiles.reshape(-1, count**2, self.channels * self.patch**2)

    def forward(self, patches: Tensor) -> Tensor:
        for layer in self.patch_layers:
            patches = layer(patches).relu()
        embedding: Tensor = self.refining(self.norm(self.gather(self.mixing(patches).flatten(-2))).relu())
        return embedding


class Convolution(nn.Linear):
    """Checkpoints store a convolution as a linear layer over a window's rows, columns and channels."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padding: int = 1) -> None:
        super().__init__(kernel * kernel * inputs, outputs)
        self.kernel, self.stride, self.padding = kernel, stride, padding

    def forward(self, input: Tensor) -> Tensor:
        weight = torch.unflatten(self.weight, 1, (self.kernel, self.kernel, -1)).permute(0, 3, 1, 2)
        return functional.conv2d(input, weight, self.bias, self.stride, self.padding)


class Convolutional(Encoder):
    """The encoders of Jain et al., "A Cordial Sync" (ECCV 2020)."""

    def __init__(self, config: PolicyConfig) -> None:
        super().__init__(config)
        is_widened = config.head in ("marginal", "marginal-no-comm")
        # Channels, kernel, stride and padding.
        if self.is_vision:
            blocks = [(16, 5, 1, 2), (16, 5, 1, 1), (32, 4, 1, 1), (64, 3, 1, 1), (140 if is_widened else 128, 3, 1, 1)]
        else:
            blocks = [(32, 3, 1, 1), (64, 3, 2, 0), (128, 3, 2, 0), (288 if is_widened else 256, 3, 2, 0)]
            self.grid_embedding = nn.Parameter(torch.randn(self.channels, _GRID_EMBEDDING))
        self.layers = nn.ModuleList()
        side, inputs = self.side, self.channels if self.is_vision else _GRID_EMBEDDING
        for channels, kernel, stride, padding in blocks:
            self.layers.append(Convolution(inputs, channels, kernel, stride, padding))
            side, inputs = ((side + 2 * padding - kernel) // stride + 1) // (2 if self.is_vision else 1), channels
        self.size = side * side * inputs

    def forward(self, patches: Tensor) -> Tensor:
        pixels = self._images(patches)
        if not self.is_vision:
            # The mean of the vectors of each cell's active channels.
            pixels = torch.einsum("ncyx,ce->neyx", pixels / (pixels.sum(1, keepdim=True) + 0.001), self.grid_embedding)
        for layer in self.layers:
            pixels = functional.max_pool2d(layer(pixels).relu(), 2) if self.is_vision else layer(pixels).relu()
        return pixels.permute(0, 2, 3, 1).reshape(*patches.shape[:-2], self.size)


class Stage(nn.Module):
    """A convolution, a maximum that halves the image, and two residual blocks of two convolutions."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        self.entry = Convolution(inputs, channels)
        self.blocks = nn.ModuleList(Convolution(channels, channels) for _ in range(4))

    def forward(self, pixels: Tensor) -> Tensor:
        pixels = functional.max_pool2d(self.entry(pixels), 3, 2, 1)
        for first in (0, 2):
            pixels = pixels + self.blocks[first + 1](self.blocks[first](pixels.relu()).relu())
        return pixels


class Impala(Encoder):
    """The residual network of IMPALA (Espeholt et al., 2018)."""

    def __init__(self, config: PolicyConfig) -> None:
        super().__init__(config)
        self.size = config.encoding
        self.stages = nn.Sequential(Stage(self.channels, 16), Stage(16, 32), Stage(32, 32))
        self.gather = nn.Linear(((self.side + 7) // 8) ** 2 * 32, self.size)
        self.norm = nn.LayerNorm(self.size)

    def forward(self, patches: Tensor) -> Tensor:
        features = self.stages(self._images(patches)).relu().permute(0, 2, 3, 1).reshape(*patches.shape[:-2], -1)
        return torch.relu(self.norm(self.gather(features)))
