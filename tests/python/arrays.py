"""The small job's data, as a user of the package would hold them."""

import io

import h5py
import numpy as np
from PIL import Image


def read(name: str) -> tuple[np.ndarray, np.ndarray]:
    with h5py.File(name) as file:
        return file["data"][:], file["label"][:].astype(int)


def png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()
