"""Seeded JPEG files that cost a decoder what ImageNet's do: about 500×375 pixels in about 100 KB."""

from pathlib import Path

import numpy as np
from PIL import Image

SIZES = [(500, 375), (500, 375), (500, 333), (375, 500)]
CLASSES = 8
QUALITY = 83


def photo(width: int, height: int, rng: np.random.Generator) -> Image.Image:
    """Noise whose amplitude falls as 1/frequency, as a photograph's does, and faster in colour than in brightness."""
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 1 / width
    planes = []
    for slope, contrast in (1.0, 55), (1.3, 15), (1.3, 15):
        phases = np.exp(2j * np.pi * rng.random(frequency.shape))
        plane = np.fft.irfft2(phases / frequency**slope, (height, width))
        planes.append(128 + contrast * (plane - plane.mean()) / plane.std())
    return Image.frombytes("YCbCr", (width, height), np.dstack(planes).clip(0, 255).astype("u1").tobytes())


def write_photos(folder: Path, count: int) -> list[Path]:
    rng = np.random.default_rng(0)
    files = [folder / f"class{index % CLASSES}" / f"{index}.jpg" for index in range(count)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        photo(*SIZES[rng.integers(len(SIZES))], rng).save(file, quality=QUALITY)
    return files
