"""timm's ResNet-18 weights in PyTorch, against a port to Paddle that has names of its own."""

import huggingface_hub
import paddle
import pytest
import safetensors.torch
import torch
from torch import nn

import opatlas as oa

WIDTHS = [(64, 64), (64, 128), (128, 256), (256, 512)]


class Block(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        self.bn1, self.act1 = nn.BatchNorm2d(after), nn.ReLU(inplace=True)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn2, self.act2 = nn.BatchNorm2d(after), nn.ReLU(inplace=True)
        self.downsample = None
        if stride > 1:
            narrow = nn.Conv2d(before, after, 1, stride, bias=False)
            self.downsample = nn.Sequential(narrow, nn.BatchNorm2d(after))

    def forward(self, x):
        y = self.bn2(self.conv2(self.act1(self.bn1(self.conv1(x)))))
        y += self.downsample(x) if self.downsample else x
        return self.act2(y)


class ResNet(nn.Sequential):
    """With timm's names and its steps in place, so that the published weights load as they are."""

    def __init__(self):
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1, self.act1 = nn.BatchNorm2d(64), nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        for k, (before, after) in enumerate(WIDTHS, 1):
            self.add_module(f"layer{k}", nn.Sequential(Block(before, after), Block(after, after)))
        self.global_pool = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.fc = nn.Linear(512, 1000)


class ConvNorm(paddle.nn.Layer):
    def __init__(self, before, after, size, stride=1):
        super().__init__()
        self.conv = paddle.nn.Conv2D(before, after, size, stride, size // 2, bias_attr=False)
        self.norm = paddle.nn.BatchNorm2D(after)

    def forward(self, x):
        return self.norm(self.conv(x))


class Residual(paddle.nn.Layer):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.a, self.b = ConvNorm(before, after, 3, stride), ConvNorm(after, after, 3)
        self.short = ConvNorm(before, after, 1, stride) if stride > 1 else None
        self.relu = paddle.nn.functional.relu

    def forward(self, x):
        shortcut = self.short(x) if self.short else x
        return paddle.nn.functional.relu(self.b(self.relu(self.a(x))) + shortcut)


class Port(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem, self.pool = ConvNorm(3, 64, 7, 2), paddle.nn.MaxPool2D(3, 2, 1)
        widths = [pair for before, after in WIDTHS for pair in [(before, after), (after, after)]]
        self.blocks = paddle.nn.Sequential(*(Residual(*pair) for pair in widths))
        self.head = paddle.nn.Linear(512, 1000)

    def forward(self, x):
        x = self.pool(paddle.nn.functional.relu(self.stem(x)))
        return self.head(self.blocks(x).mean([2, 3]))


@pytest.fixture(scope="module")
def model():
    path = huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    model = ResNet()
    model.load_state_dict(safetensors.torch.load_file(path))
    return model.eval()


@pytest.fixture
def port(model):
    port = Port()
    values = [value for name, value in model.state_dict().items() if "num_batches" not in name]
    for (name, part), value in zip(port.state_dict().items(), values, strict=True):
        part.set_value((value.T if name == "head.weight" else value).numpy().copy())
    port.eval()
    return port


def check(model, port):
    image = torch.randn(1, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    return oa.check_same(model, oa.using("paddle", port), [(image,)])


def test_the_port_passes(model, port):
    report = check(model, port)
    assert report and report.gradients, report


def pads_at_the_end(port):
    port.pool = paddle.nn.MaxPool2D(3, 2, "SAME")


def has_the_epsilon_of_keras(port):
    port.blocks[1].b.norm._epsilon = 1e-3


def swaps_the_channels_of_a_square_weight(port):
    weight = port.blocks[3].a.conv.weight
    weight.set_value(weight.numpy().swapaxes(0, 1).copy())


def leaves_out_a_bias(port):
    port.head.bias.set_value(paddle.zeros([1000]))


def leaves_out_a_running_mean(port):
    port.blocks[2].short.norm._mean.set_value(paddle.zeros([128]))


def lets_gradients_through_a_relu(port):
    port.blocks[5].relu = lambda x: paddle.nn.functional.relu(x).detach() + (x - x.detach())


@pytest.mark.parametrize(
    ("fault", "layer"),
    [
        (pads_at_the_end, "maxpool"),
        (has_the_epsilon_of_keras, "layer1.1.bn2"),
        (swaps_the_channels_of_a_square_weight, "layer2.1.conv1"),
        (leaves_out_a_bias, "fc"),
        (leaves_out_a_running_mean, "layer2.0.downsample.1"),
        (lets_gradients_through_a_relu, "layer3.1.act1"),
    ],
)
def test_a_fault_is_located(model, port, fault, layer):
    fault(port)
    report = check(model, port)
    assert report.layer == layer, report


def test_a_fault_as_faint_as_rounding_is_blamed_on_no_other_layer(model, port):
    port.blocks[4].b.norm._epsilon = 1e-3  # beside variances of about 140
    assert check(model, port).layer in (None, "layer3.0.bn2")
