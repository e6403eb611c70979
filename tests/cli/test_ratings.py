"""Ratings in files that Arrow and Python wrote, as `als evaluate --output` gives them back."""

import csv
import decimal
import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 1000
USERS = [2**62 + row // 3 for row in range(ROWS)]
ITEMS = [f"=é,{row * 7 % 50}" for row in range(ROWS)]
RATINGS = [row % 9 / 2 for row in range(ROWS)]


def write_ipc(path, table, new, **options):
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as file:
        file.write_table(table, max_chunksize=300)


def test_every_format_and_type_gives_the_same_rows(convoy, tmp_path):
    table = pa.table({"rating": RATINGS, "item": ITEMS, "at": pa.nulls(ROWS, pa.timestamp("s")), "user": USERS})
    other_types = {
        "user": pa.array(map(decimal.Decimal, USERS), pa.decimal128(38, 10)),
        "item": pa.DictionaryArray.from_arrays(
            [row % 50 for row in range(ROWS)], pa.array(ITEMS[:50], pa.large_utf8())
        ),
        "rating": pa.array(np.array(RATINGS, np.float16)),
    }
    parts = tmp_path / "parts"
    parts.mkdir()
    pq.write_table(table, parts / "0.parquet", row_group_size=300)
    pq.write_table(
        pa.table({"user": pa.array(USERS, pa.uint64()), "item": ITEMS, "rating": [*map(str, RATINGS)]}), parts / "1"
    )
    write_ipc(parts / "2.arrow", pa.table(other_types), pa.ipc.new_file, compression="zstd")
    write_ipc(parts / "3.arrows", table, pa.ipc.new_stream)
    with gzip.open(parts / "4.csv.gz", "wt", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [("user", "item", "rating"), *zip(USERS, ITEMS, RATINGS, strict=True)]
        )
    assert convoy("als", "train", "--data", parts, "--iterations", 1, "--out", "run")["ratings"] == 5 * ROWS

    expected = list(zip(USERS, ITEMS, RATINGS, strict=True))
    for data, copies in ((parts, 5), (parts / "0.parquet", 1), (parts / "2.arrow", 1), (parts / "3.arrows", 1)):
        convoy("als", "evaluate", "--model", "run", "--data", data, "--output", "out.parquet", "--workers", 3)
        written = pq.read_table(tmp_path / "out.parquet").to_pydict()
        assert sorted(zip(written["user"], written["item"], written["rating"], strict=True)) == sorted(
            expected * copies
        )


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("item", [*range(700), None, *range(299)], "t.parquet: row 701: the item is null"),
        ("rating", [*range(999), float("nan")], "t.parquet: row 1000: the rating is nan, not a finite"),
        ("user", [0.0, 0.5] * 500, "row 2: the user is 0.5, but an id must be an integer or a text"),
        ("user", [decimal.Decimal("0.0000000"), decimal.Decimal("10.50")] * 500, "row 2: the user is 10.5, but an id"),
        ("user", [2.0**60] * 1000, "too large for a double to keep ids apart"),
        ("user", [[1]] * 1000, 'the column "user" holds list'),
        ("user", pa.array(range(1000), pa.timestamp("ms")), "a column holds timestamp"),
    ],
)
def test_a_bad_value_is_named_by_its_row(convoy, tmp_path, column, values, message):
    table = pa.table({"user": USERS, "item": ITEMS, "rating": RATINGS} | {column: values})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=300)
    workers = 2 if column == "item" else 1
    assert message in convoy.fails("als", "train", "--data", "t.parquet", "--workers", workers)


@pytest.mark.parametrize("exists", [False, True])
def test_the_generator_needs_two_files(convoy, tmp_path, exists):
    if exists:
        (tmp_path / "same.csv").touch()
    message = convoy.fails("als", "generate", "--output", "same.csv", "--val", "./same.csv")
    assert message == "--val and --output name the same file"
