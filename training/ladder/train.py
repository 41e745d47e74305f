"""Trains the ladder network on scenes made as it goes, and writes it as ONNX.

python training/ladder/train.py out/training/sprites.npz out/training/ladder.onnx --minutes 60
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from network import Network, Shipped, decode, features_of, log_doubt
from supply import Batch, batches
from torch import Tensor
from torch.nn import functional

PEAK_RATE = 3e-3


def losses(raw: Tensor, batch: Batch) -> Tensor:
    """For the odds, the centre, and the size and angle."""
    x, y, half_length, half_depth, angle = batch.ellipse.unbind(1)
    fish = batch.fish
    # A small fish or a leaf covers few cells, yet counts for as much as a salmon.
    changed = functional.avg_pool2d((batch.picture - batch.expected)[:, :1].abs(), 2)[:, 0] > 8
    stress = torch.lerp(1 + 0.8 * changed, (50 / (half_length * half_depth)).sqrt().clamp(1, 2.5), fish)
    odds = functional.binary_cross_entropy_with_logits(raw[:, 0], fish, stress)

    # Without this weight one large fish would outvote a school of small ones.
    weight = fish * (half_length * half_depth) ** -0.7
    weight = weight / weight.sum().clamp(min=1)
    guess = decode(raw)
    miss = (guess[:, 0] - x).abs() / half_length + (guess[:, 1] - y).abs() / (2 * half_depth + 0.5)
    doubt = log_doubt(raw)
    centre = miss + 0.15 * (miss * torch.exp(-doubt) + doubt)
    size = (guess[:, 2] / half_length).log().abs() + 0.6 * (guess[:, 3] / half_depth).log().abs()
    turn = (guess[:, 4] - angle).abs() * (1 - half_depth / half_length).clamp(min=0)
    return torch.stack([odds, (weight * centre).sum(), (weight * (size + turn)).sum()])


def train(network: Network, supply: Iterator[Batch], minutes: float, peak_rate: float, device: str) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, betas=(0.9, 0.98), fused=True)
    started, total = time.monotonic(), torch.zeros(3, device=device)
    for step, batch in enumerate(supply, 1):
        if (progress := (time.monotonic() - started) / 60 / minutes) >= 1:
            break
        for group in optimiser.param_groups:
            group["lr"] = peak_rate * min(1, step / 200) * min(1, 1.5 * (1 - progress))
        features = features_of(batch.picture, batch.expected).contiguous(memory_format=torch.channels_last)
        with torch.autocast(device, torch.bfloat16):
            raw = network(features)
        parts = losses(raw.float(), batch)
        optimiser.zero_grad()
        (8 * parts[0] + parts[1] + parts[2]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        total += parts.detach()
        if step % 1000 == 0:
            print(
                f"step {step}, {progress:.0%}: losses",
                [round(part / 1000, 4) for part in total.tolist()],
                flush=True,
            )
            total.zero_()


def export(network: Network, path: Path) -> None:
    network = network.cpu().to(memory_format=torch.contiguous_format).eval()
    torch.save(network.state_dict(), path.with_suffix(".pt"))
    torch.onnx.export(
        Shipped(network).eval(),
        (torch.zeros(1, 3, 96, 160, dtype=torch.uint8), torch.zeros(1, 3, 96, 160)),
        path,
        input_names=["picture", "expected"],
        output_names=["cells"],
        dynamic_axes={name: {2: "rows", 3: "columns"} for name in ("picture", "expected")},
        opset_version=13,
        dynamo=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sprites", type=Path)
    parser.add_argument("onnx", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--reuse", type=int, default=4, help="how often each scene is learnt from")
    parser.add_argument("--workers", type=int, default=0, help="processes that make scenes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rate", type=float, default=PEAK_RATE)
    parser.add_argument("--resume", type=Path, help="the .pt file that an earlier run wrote beside its model")
    args = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_flush_denormal(True)
    torch.manual_seed(args.seed)
    torch.backends.cudnn.benchmark = True
    network = Network().to(device, memory_format=torch.channels_last)
    if args.resume:
        network.load_state_dict(torch.load(args.resume, weights_only=True))
    supply = batches(args.sprites, args.batch, args.reuse, args.workers, args.seed, device)
    train(network, supply, args.minutes, args.rate, device)
    export(network, args.onnx)


if __name__ == "__main__":
    main()
