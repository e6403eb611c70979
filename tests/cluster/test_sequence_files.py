"""SequenceFiles that Hadoop's and Scala's own classes wrote."""

from pathlib import Path

import numpy as np
import pytest

from data_files import encoded
from packages import write_sequence_files
from runner import Convoy
from spark_files import LABELS, PIXELS, PLANES, blobs, memory_layer, predicting, refusal

CODECS = ["Default", "Deflate", "Gzip", "BZip2", "Lz4", "Snappy"]
KINDS = [("NONE", "Default"), *((kind, codec) for kind in ("RECORD", "BLOCK") for codec in CODECS)]
# Java writes these in a UTF-8 of its own, and a second 10 as a reference to the first.
IDS = ["é/字.png", "🐈", "a\0b", "x" * 300, "10", "", "last"]
# Beyond the 256 KiB that Hadoop gives LZ4 and Snappy at once, and the 100 KiB between sync points.
LARGE = np.random.default_rng(1).integers(4, size=(3, 600, 600, 1), dtype=np.uint8)


@pytest.fixture(scope="module")
def files(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("sequence")
    rows = list(zip(PIXELS, IDS, LABELS, strict=True))
    raw = [("pair", pixels.tobytes(), name, label, 3, 4, 5, False) for pixels, name, label in rows]
    lines = []
    for kind, codec in KINDS:
        for number, part in enumerate([raw[:5], [], raw[5:]]):
            lines += [("file", folder / f"{kind}{codec}/part-{number:05}", kind, codec, 1000), *part]
        lines.append(("file", folder / f"large{kind}{codec}", kind, codec, 500_000))
        lines += [("pair", pixels.tobytes(), "large", 0, 1, 600, 600, False) for pixels in LARGE]
    lines.append(("file", folder / "encoded", "NONE", "Default", 0))
    for i, (pixels, name, label) in enumerate(rows):
        lines.append(("pair", encoded(pixels[..., ::-1]), name, label, *((3, 3, 3, True) if i % 2 else ())))
    lines += [("file", folder / "foreign", "NONE", "Default", 0), ("pair", encoded(PIXELS[0]), "foreign", 0)]
    write_sequence_files(folder, lines)
    return folder


@pytest.mark.parametrize(("kind", "codec"), KINDS)
def test_every_compression_gives_the_same_samples(convoy: Convoy, files: Path, kind: str, codec: str) -> None:
    net = memory_layer("SeqImageDataSource", files / f"{kind}{codec}")
    assert blobs(convoy, net) == {"id": IDS, "data": PLANES, "label": LABELS}

    net = memory_layer("SeqImageDataSource", files / f"large{kind}{codec}", (1, 600, 600))
    convoy(*predicting(convoy, net, "data", "large.npy"))
    np.testing.assert_array_equal(np.load(convoy.folder / "large.npy")[:, 0], LARGE[..., 0])


def test_encoded_images_have_keys_of_either_length(convoy: Convoy, files: Path) -> None:
    assert blobs(convoy, memory_layer("SeqImageDataSource", files / "encoded")) == {
        "id": IDS,
        "data": PLANES,
        "label": LABELS,
    }


def test_a_key_with_another_object_is_refused_by_name(convoy: Convoy, files: Path) -> None:
    message = refusal(convoy, memory_layer("SeqImageDataSource", files / "foreign"))
    assert '"java.util.HashMap", which is never deserialized' in message
