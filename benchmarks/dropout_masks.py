"""The dropout masks that Convoy draws: src/core/random.h and src/graph/ops/dropout.h, in NumPy."""

import numpy as np
from numpy.typing import NDArray

type Bits = NDArray[np.uint64]  # Arrays wrap around in silence, where NumPy's scalars warn.

GOLDEN = 0x9E3779B97F4A7C15


def bits(*values: int) -> Bits:
    return np.array(values, dtype=np.uint64)


def mix(x: Bits) -> Bits:
    x = (x ^ (x >> bits(30))) * bits(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> bits(27))) * bits(0x94D049BB133111EB)
    return x ^ (x >> bits(31))


def fork(key: Bits, index: Bits) -> Bits:
    return mix((key ^ mix(index)) + GOLDEN)


def kept(seed: int, stream: str, ratio: float, samples: int, elements: int) -> NDArray[np.bool]:
    """Which elements of the first samples in the training order the dropout layer named `stream` keeps."""
    key = mix(bits(seed) + GOLDEN)
    for purpose in (b"dropout", stream.encode()):
        for index in (len(purpose), *purpose):
            key = fork(key, bits(index))
    keys = fork(key, bits(*range(samples)))
    draws = mix(keys[:, np.newaxis] + bits(*range(elements)) * GOLDEN)
    return (draws >> 40).astype(np.float32) / 2**24 >= np.float32(ratio)
