"""ResNet-18, with published weights. It classifies pictures, and can first be fine-tuned on yours.

    pip install ".[models]"
    python models/resnet.py PICTURE... [--model NAME_OR_FOLDER] [--tune FOLDER]

The default is timm/resnet18.a1_in1k from the Hugging Face Hub (Apache 2.0), which has 47 MB and
knows ImageNet's 1,000 classes by number. A folder to tune on has a folder of pictures for each
class.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
lazy from huggingface_hub import hf_hub_download

import tinygrad_xg as xg
from tinygrad_xg import nn, optim
from tinygrad_xg.nn import functional as F

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def convolution(inputs: int, outputs: int, size: int, stride: int) -> tuple[nn.Module, nn.Module]:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        stride = outputs // inputs
        self.conv1, self.bn1 = convolution(inputs, outputs, 3, stride)
        self.conv2, self.bn2 = convolution(outputs, outputs, 3, 1)
        self.downsample = nn.Sequential(*convolution(inputs, outputs, 1, 2) if stride > 1 else ())

    def forward(self, x):
        h = self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)))))
        return F.relu(h + self.downsample(x))


class ResNet18(nn.Module):
    """The names are those of the published file."""

    def __init__(self, classes: int = 1000) -> None:
        self.conv1, self.bn1 = convolution(3, 64, 7, 2)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(Block(max(n // 2, 64), n), Block(n, n)) for n in (64, 128, 256, 512)
        )
        self.fc = nn.Linear(512, classes)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.bn1(self.conv1(x))), 3, 2, 1)
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean(axis=(2, 3)))


def load(source: str = "timm/resnet18.a1_in1k") -> ResNet18:
    model, name = ResNet18(), "model.safetensors"
    model.load_state_dict(
        xg.load(Path(source, name) if Path(source).is_dir() else hf_hub_download(source, name))
    )
    return model


def read(path: Path, size: int = 224) -> np.ndarray:
    """The middle square of a picture, scaled as the training pictures were."""
    with Image.open(path) as picture:
        upright = ImageOps.exif_transpose(picture).convert("RGB")
    pixels = np.float32(ImageOps.fit(upright, (size, size))) / 255
    return ((pixels - MEAN) / STD).transpose(2, 0, 1)


def tune(model: ResNet18, X: np.ndarray, y: np.ndarray, steps: int) -> list[float]:
    """Give the model a new last layer, and train it all in a plain loop. Gives each step's loss."""
    model.fc = nn.Linear(512, int(y.max()) + 1)
    sgd, losses = optim.SGD(model.train().parameters(), lr=0.01, momentum=0.9), []
    for _ in range(steps):
        rows = xg.randint(0, len(X), (16,)).numpy()
        sgd.zero_grad()
        loss = F.cross_entropy(model(X[rows]), y[rows])
        loss.backward()
        sgd.step()
        losses.append(loss.item())
    return losses


def main() -> None:
    parser = argparse.ArgumentParser(description="Classify pictures with ResNet-18.")
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--model", default="timm/resnet18.a1_in1k", help="a Hub name, or a folder")
    parser.add_argument("--tune", type=Path, metavar="FOLDER", help="with a folder for each class")
    parser.add_argument("--steps", type=int, default=30, help="of fine-tuning; default: 30")
    options = parser.parse_args()
    kinds = Image.registered_extensions()
    examples = (
        sorted(x for x in options.tune.glob("*/[!.]*") if x.suffix.lower() in kinds)
        if options.tune
        else []
    )
    classes, y = np.unique([x.parent.name for x in examples], return_inverse=True)
    if options.tune and (len(classes) < 2 or options.steps < 1):
        parser.error("fine-tuning needs pictures in two folders or more, and at least one step")
    try:
        pictures, X = ([read(x) for x in paths] for paths in (options.pictures, examples))
        model = load(options.model)
    except (OSError, ValueError, ImportError) as error:
        parser.exit(1, f"Error: {error}\n")
    if options.tune:
        xg.manual_seed(0)
        losses = tune(model, np.stack(X), y, options.steps)
        print(f"loss {losses[0]:.3f} at first, {losses[-1]:.3f} at last")
    chances = F.softmax(xg.predict(model, np.stack(pictures), batch_size=16)).numpy()
    for path, p in zip(options.pictures, chances, strict=True):
        name = classes[p.argmax()] if options.tune else f"class {p.argmax()}"
        print(f"{path}: {name} ({p.max():.0%})")


if __name__ == "__main__":
    main()
