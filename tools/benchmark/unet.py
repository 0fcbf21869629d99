"""A U-Net of five resolutions, whose sides must be multiples of 16."""

import torch
from torch import Tensor, nn


def double_convolution(inputs: int, outputs: int) -> nn.Module:
    layers: list[nn.Module] = []
    for width in (inputs, outputs):
        convolution = nn.Conv2d(width, outputs, kernel_size=3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class UNetLevel(nn.Module):
    """One resolution of a U-Net, around all the coarser ones."""

    def __init__(self, inputs: int, width: int, levels_below: int) -> None:
        super().__init__()
        self.encode = double_convolution(inputs, width)
        self.has_below = levels_below > 0
        if self.has_below:
            self.below = nn.Sequential(
                nn.MaxPool2d(2),
                UNetLevel(width, 2 * width, levels_below - 1),
                nn.ConvTranspose2d(2 * width, width, kernel_size=2, stride=2),
            )
            self.decode = double_convolution(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.encode(x)
        return self.decode(torch.cat([x, self.below(x)], dim=1)) if self.has_below else x


def make_unet(width: int) -> nn.Module:
    return nn.Sequential(UNetLevel(3, width, 4), nn.Conv2d(width, 2, 1))
