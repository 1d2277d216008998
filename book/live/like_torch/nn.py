"""torch.nn: modules, and the commonest layers."""

from collections.abc import Callable, Iterator
from typing import Any, Self

from . import arithmetic, functional, making
from .memory import Tensor


class Parameter(Tensor):
    def __init__(self, data: Tensor, requires_grad: bool = True) -> None:
        super().__init__(data.value)


class Module:
    training = True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def named_children(self) -> list[tuple[str, "Module"]]:
        return [(name, held) for name, held in vars(self).items() if isinstance(held, Module)]

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        yield from [(n, held) for n, held in vars(self).items() if isinstance(held, Parameter)]
        for prefix, child in self.named_children():
            yield from [(f"{prefix}.{name}", held) for name, held in child.named_parameters()]

    def register_buffer(self, name: str, tensor: Tensor, persistent: bool = True) -> None:
        setattr(self, name, tensor)

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        for _, child in self.named_children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)


class ModuleList(Module):
    def __init__(self, modules: Any) -> None:
        vars(self).update({str(k): module for k, module in enumerate(modules)})

    def __getitem__(self, k: int) -> Module:
        return [child for _, child in self.named_children()][k]

    def __len__(self) -> int:
        return len(self.named_children())


class Sequential(ModuleList):
    def __init__(self, *modules: Module) -> None:
        super().__init__(modules)

    def forward(self, input: Tensor) -> Tensor:
        for module in self:
            input = module(input)
        return input


class Linear(Module):
    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        self.in_features, self.out_features = in_features, out_features
        self.weight = Parameter(making.randn(out_features, in_features))
        self.bias = Parameter(making.randn(out_features)) if bias else None

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.weight, self.bias)


class Conv2d(Module):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        *,
        bias: bool = True,
    ) -> None:
        window = functional._pair(kernel_size)
        self.stride, self.padding, self.dilation = stride, padding, dilation
        self.weight = Parameter(making.randn(out_channels, in_channels, *window))
        self.bias = Parameter(making.randn(out_channels)) if bias else None

    def forward(self, input: Tensor) -> Tensor:
        settings = self.stride, self.padding, self.dilation
        return functional.conv2d(input, self.weight, self.bias, *settings)


class Embedding(Module):
    def __init__(self, num_embeddings: int, embedding_dim: int) -> None:
        self.weight = Parameter(making.randn(num_embeddings, embedding_dim))

    def forward(self, input: Tensor) -> Tensor:
        return functional.embedding(input, self.weight)


class LayerNorm(Module):
    def __init__(self, normalized_shape: Any, eps: float = 1e-5) -> None:
        self.weight, self.eps = Parameter(making.ones(normalized_shape)), eps
        self.bias = Parameter(making.zeros(normalized_shape))

    def forward(self, input: Tensor) -> Tensor:
        return functional.layer_norm(input, self.weight.shape, self.weight, self.bias, self.eps)


class Dropout(Module):
    def __init__(self, p: float = 0.5) -> None:
        self.p = p

    def forward(self, input: Tensor) -> Tensor:
        return functional.dropout(input, self.p, self.training)


def _layer(function: Callable[..., Tensor]) -> type[Module]:
    """A layer with no weights takes the function's other arguments."""

    class Layer(Module):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            self.forward = lambda input: function(input, *args, **kwargs)

    return Layer


Identity = _layer(lambda input: input)
Flatten = _layer(lambda input, start_dim=1, end_dim=-1: input.flatten(start_dim, end_dim))
ReLU, Tanh, Softmax = map(_layer, [arithmetic.relu, arithmetic.tanh, arithmetic.softmax])
SiLU, Unfold, Fold = map(_layer, [functional.silu, functional.unfold, functional.fold])
MaxPool2d, AvgPool2d = map(_layer, [functional.max_pool2d, functional.avg_pool2d])
PixelShuffle, PixelUnshuffle = map(_layer, [functional.pixel_shuffle, functional.pixel_unshuffle])
