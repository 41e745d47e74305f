"""Keeps a pool of scenes topped up, and deals batches from it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from dice import Dice
from scenes import Example, Scene
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

POOL_BATCHES = 256


class Batch(NamedTuple):
    picture: Tensor
    expected: Tensor
    fish: Tensor
    ellipse: Tensor  # of the nearest fish in each output cell


class _Scenes(IterableDataset[Example]):
    def __init__(self, sprites: Path, seed: int) -> None:
        self._sprites, self._seed = sprites, seed

    def __iter__(self) -> Iterator[Example]:
        cv2.setNumThreads(1)
        worker = get_worker_info()
        bank, dice = dict(np.load(self._sprites)), Dice(1000 * self._seed + (worker.id if worker else 0))
        while True:
            yield Scene(bank, dice).compose()


def batches(sprites: Path, size: int, reuse: int, workers: int, seed: int, device: str) -> Iterator[Batch]:
    """A scene costs more to make than to learn from, so each is dealt about `reuse` times."""
    pool: list[Tensor] = []
    loader = DataLoader(_Scenes(sprites, seed), size, num_workers=workers, pin_memory=device == "cuda")
    for made, fresh in enumerate(loader):
        pool = pool or [part.new_empty(size * POOL_BATCHES, *part.shape[1:], device=device) for part in fresh]
        for kept, part in zip(pool, fresh, strict=True):
            kept[made % POOL_BATCHES * size :][:size] = part.to(device, non_blocking=True)
        for turn in range(reuse):
            chosen = torch.randint(min(made + 1, POOL_BATCHES) * size, (size,), device=device)
            yield _varied(*(kept[chosen] for kept in pool), mirrored=(made + turn) % 2 == 1)


def _varied(
    picture: Tensor, expected: Tensor, fish: Tensor, nearest: Tensor, ellipses: Tensor, mirrored: bool
) -> Batch:
    """Under another gain, and perhaps mirrored."""
    if mirrored:
        picture, expected, fish, nearest = (part.flip(-1) for part in (picture, expected, fish, nearest))
        ellipses[..., 0], ellipses[..., 4] = fish.shape[-1] - 1 - ellipses[..., 0], -ellipses[..., 4]
    gain = (0.15 * torch.randn(len(picture), 3, 1, 1, device=picture.device)).exp()
    shift = 128 * (1 - gain)
    shift[:, 0] = 0
    rows = nearest.flatten(1).long().unsqueeze(1).expand(-1, 5, -1)
    ellipse = ellipses.transpose(1, 2).gather(2, rows).unflatten(2, fish.shape[1:])
    return Batch(picture * gain + shift, expected * gain + shift, fish / 255, ellipse)
