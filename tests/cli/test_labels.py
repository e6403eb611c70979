"""Labels mean the same however the data write them."""

import pyarrow as pa
import pyarrow.parquet as pq

from deploy_nets import TINTS, write_net, write_photos


def train(convoy, data, *more):
    net = write_net(convoy.folder, (3, 8, 8), "dense")
    return convoy("train", "--net", net, "--data", data, "--epochs", 5, "--threads", 1, "--out", "run", *more)


def score(convoy, data):
    return convoy("test", "--model", "run", "--data", data, "--threads", 1)["test"]


def write_numbered(folder):
    write_photos(folder / "photos", dict(zip(("1", "2", "10"), TINTS.values(), strict=True)))
    return sorted(folder.glob("photos/*/*"))


def write_list(path, files, label):
    path.write_text("".join(f"{file} {label(file)}\n" for file in files))


def test_a_number_is_the_name_of_a_numbered_folder(convoy, tmp_path):
    files = write_numbered(tmp_path)
    write_list(tmp_path / "list.txt", files, lambda file: file.parent.name)
    validated = train(convoy, "photos", "--val", "list.txt")["test"]
    assert score(convoy, "list.txt") == score(convoy, "photos")
    assert abs(validated["loss"] - score(convoy, "photos")["loss"]) < 1e-5

    write_list(tmp_path / "list.txt", files, lambda _: 0)
    assert "list.txt:1: label 0 is not among the 3 classes" in convoy.fails(
        "test", "--model", "run", "--data", "list.txt"
    )


def test_splits_are_not_classes(convoy, tmp_path):
    write_photos(tmp_path / "photos/train", each=1)
    write_photos(tmp_path / "photos/val", each=1)
    assert "--data photos/train --val photos/val" in convoy.fails("train", "--net", "lenet", "--data", "photos")


def test_tags_stay_tags_if_every_row_has_as_many(convoy, tmp_path):
    files = write_numbered(tmp_path)
    tags = {"1": [1], "2": [2, 7], "10": [10]}
    pq.write_table(
        pa.table({"image": [file.read_bytes() for file in files], "tags": [tags[file.parent.name] for file in files]}),
        tmp_path / "ragged.parquet",
    )
    write_list(tmp_path / "ragged.txt", files, lambda file: " ".join(map(str, tags[file.parent.name])))
    train(convoy, "ragged.parquet")
    assert score(convoy, "ragged.parquet") == score(convoy, "ragged.txt")

    for name, numbers, flags in ("one", "10", "0,1,0,0"), ("two", "2 7", "0,0,1,1"):
        write_list(tmp_path / f"{name}.txt", files, lambda _, numbers=numbers: numbers)
        (tmp_path / "flags.csv").write_text("file,1,10,2,7\n" + "".join(f"{file},{flags}\n" for file in files))
        assert score(convoy, f"{name}.txt") == score(convoy, "flags.csv")


def test_a_class_is_one_tag(convoy, tmp_path):
    files = write_numbered(tmp_path)
    write_list(tmp_path / "train.txt", files, lambda file: "cat,dog" if file.parent.name == "1" else "cat")
    write_list(tmp_path / "val.txt", files, lambda _: "dog")
    (tmp_path / "flags.csv").write_text("file,cat,dog\n" + "".join(f"{file},0,1\n" for file in files))
    train(convoy, "train.txt", "--val", "val.txt")
    assert score(convoy, "val.txt") == score(convoy, "flags.csv")
