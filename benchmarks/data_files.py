"""Writes samples in the formats for which the environment has no writer, for benchmarks, tests and fuzzers."""

import io
import struct
import tarfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

type Feature = bytes | list[bytes] | list[int] | list[float]


def encoded(pixels: NDArray[np.uint8], kind: str = "PNG") -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def npy(array: NDArray[np.generic]) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def write_tar(path: Path | str, members: Iterable[tuple[str, bytes]], form: int = tarfile.PAX_FORMAT) -> None:
    with tarfile.open(path, "w:gz" if str(path).endswith("gz") else "w", format=form) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def varint(number: int) -> bytes:
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def datum(pixels: NDArray[np.uint8], label: int) -> bytes:
    """Caffe's message, for an array of channels, height and width."""
    shape = b"".join(varint(number << 3) + varint(extent) for number, extent in enumerate(pixels.shape, 1))
    return shape + field(4, pixels.tobytes()) + varint(5 << 3) + varint(label)


def feature(values: Feature) -> bytes:
    items = [values] if isinstance(values, bytes) else values
    if all(isinstance(item, bytes) for item in items):
        return field(1, b"".join(field(1, bytes(item)) for item in items if isinstance(item, bytes)))
    if isinstance(items[0], float):
        return field(2, field(1, np.array(items, "<f4").tobytes()))
    return field(3, field(1, b"".join(varint(int(item)) for item in items)))


def example(features: Mapping[str, Feature]) -> bytes:
    """A tf.train.Example."""
    entries = (field(1, name.encode()) + field(2, feature(values)) for name, values in features.items())
    return field(1, b"".join(field(1, entry) for entry in entries))


def crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


CRC32C = [crc_of_byte(byte) for byte in range(256)]


def masked_crc(content: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in content:
        crc = CRC32C[(crc ^ byte) & 255] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def tfrecord(examples: Iterable[Mapping[str, Feature]]) -> bytes:
    parts = []
    for content in map(example, examples):
        length = struct.pack("<Q", len(content))
        parts += [length, masked_crc(length), content, masked_crc(content)]
    return b"".join(parts)


def java_text(text: str) -> bytes:
    return struct.pack(">H", len(text.encode())) + text.encode()


def scala_tuple(*members: str | int) -> bytes:
    """As Java serializes a tuple of strings, integers and booleans, but with each class and string written anew."""

    def of_class(name: str, fields: Sequence[bytes], parent: bytes = b"p") -> bytes:
        return b"r" + java_text(name) + bytes(8) + struct.pack(">BH", 2, len(fields)) + b"".join(fields) + b"x" + parent

    def member(value: str | int) -> bytes:
        if isinstance(value, str):
            return b"t" + java_text(value)
        if isinstance(value, bool):
            return b"s" + of_class("java.lang.Boolean", [b"Z" + java_text("value")]) + bytes([value])
        number = of_class("java.lang.Number", [])
        return b"s" + of_class("java.lang.Integer", [b"I" + java_text("value")], number) + struct.pack(">i", value)

    fields = [b"L" + java_text(f"_{i + 1}") + member("Ljava/lang/Object;") for i in range(len(members))]
    return b"\xac\xed\0\5s" + of_class(f"scala.Tuple{len(members)}", fields) + b"".join(map(member, members))


def sequence_file(
    pairs: Sequence[tuple[bytes, bytes]],
    codec: str = "",
    compress: Callable[[bytes], bytes] = zlib.compress,
    block_rows: int = 0,
) -> bytes:
    """Hadoop's file of BytesWritable pairs. With a codec, its values are compressed, or blocks of so many rows."""

    def count(number: int) -> bytes:
        return bytes([number]) if number < 128 else b"\x8c" + struct.pack(">i", number)

    def counted(content: bytes) -> bytes:
        return count(len(content)) + content

    marker = bytes(range(16))
    parts = [b"SEQ\6", 2 * counted(b"org.apache.hadoop.io.BytesWritable"), bytes([bool(codec), bool(block_rows)])]
    parts += [counted(f"org.apache.hadoop.io.compress.{codec}Codec".encode()) if codec else b"", bytes(4), marker]
    rows = [[struct.pack(">i", len(part)) + part for part in pair] for pair in pairs]
    for first in range(0, len(rows), block_rows or 1):
        if block_rows:
            keys, values = zip(*rows[first : first + block_rows], strict=True)
            buffers = (map(count, map(len, keys)), keys, map(count, map(len, values)), values)
            parts += [b"\xff" * 4, marker, count(len(keys)), *(counted(compress(b"".join(one))) for one in buffers)]
        else:
            key, value = rows[first][0], compress(rows[first][1]) if codec else rows[first][1]
            parts += [struct.pack(">ii", len(key) + len(value), len(key)), key, value]
    return b"".join(parts)
