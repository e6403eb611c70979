"""Metrics against their definitions in NumPy, and the best model."""

import h5py
import numpy as np
import pytest
from safetensors import safe_open

from small_job import BATCH_NORM, metrics, train, weights, write_job

LAYOUTS = [("--batch", 16), ("--batch", 5, "--workers", 3)]


def judge(convoy, loss, scores, labels, *flags, fields="", status=0):
    """Tests a net that is nothing but a loss."""
    np.save(convoy.folder / "scores.npy", scores.astype("f4"))
    np.save(convoy.folder / "labels.npy", labels.astype("f4"))
    (convoy.folder / "net.prototxt").write_text(f"""
layer {{ name: "in" type: "HDF5Data" top: "scores" top: "labels" hdf5_data_param {{ batch_size: 4 }} }}
layer {{ name: "loss" type: "{loss}" bottom: "scores" bottom: "labels" top: "loss" {fields} }}""")
    words = ("test", "--net", "net.prototxt", "--data", "scores.npy,labels.npy", "--threads", 1, *flags)
    return convoy(*words) if status == 0 else convoy.fails(*words)


def average_precision(truth, scores):
    return np.mean([truth[scores >= score].mean() for score in scores[truth]]) if truth.any() else None


def class_metrics(truth, predicted, scores=None):
    """Of one class: for samples if there are scores, else for pixels."""
    hits = (truth & predicted).sum()
    ratios = {"precision": (hits, predicted.sum()), "recall": (hits, truth.sum())}
    ratios["dice" if scores is None else "f1"] = (2 * hits, truth.sum() + predicted.sum())
    if scores is None:
        ratios["iou"] = (hits, (truth | predicted).sum())
    result = {name: part / whole if whole else None for name, (part, whole) in ratios.items()}
    ranked = {} if scores is None else {"average_precision": average_precision(truth, scores)}
    return {"support": truth.sum()} | result | ranked


def assert_metrics(result, classes, **overall):
    for index, (ours, theirs) in enumerate(zip(result["per_class"], classes, strict=True)):
        assert ours == pytest.approx({"class": index, "name": str(index)} | theirs)
    occurring = [one for one in classes if one["support"] or one["precision"] is not None]
    for name in classes[0].keys() - {"support"}:
        counted = [one for one in occurring if one["support"] or name != "average_precision"]
        overall[name] = np.mean([one[name] or 0 for one in counted])
    assert result["metrics"] == pytest.approx(overall)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_classes_that_are_rare_absent_or_ignored(convoy, layout):
    random = np.random.default_rng(0)
    labels = random.choice([0, 1, 2, 3, 4, 9], p=[0.7, 0.1, 0.05, 0.03, 0.02, 0.1], size=151)
    scores = random.normal(size=(151, 7)) + 1.5 * (labels[:, None] == np.arange(7)) - [0, 0, 0, 0, 9, 0, 9]
    scores[100:120] = scores[:20]  # Ties, of other labels.
    result = judge(
        convoy, "SoftmaxWithLoss", scores, labels, "--top-k", 3, *layout, fields="loss_param { ignore_label: 9 }"
    )

    scores, labels = scores[labels != 9], labels[labels != 9]
    probabilities = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    order = np.argsort(-scores, axis=1)
    classes = [class_metrics(labels == i, order[:, 0] == i, probabilities[:, i]) for i in range(7)]
    found = order == labels[:, None]
    assert_metrics(result, classes, top1=found[:, 0].mean(), top3=found[:, :3].any(axis=1).mean())
    assert list(result["test"]) == ["loss"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tags(convoy, layout):
    random = np.random.default_rng(1)
    labels = random.choice([0, 1, -1], p=[0.8, 0.1, 0.1], size=(91, 4))
    scores = np.round(random.normal(size=labels.shape) + 2 * labels - 1, 1)
    result = judge(convoy, "SigmoidCrossEntropyLoss", scores, labels, *layout, fields="loss_param { ignore_label: -1 }")
    pairs = [(labels[labels[:, i] != -1, i], scores[labels[:, i] != -1, i]) for i in range(4)]
    assert_metrics(result, [class_metrics(truth == 1, score > 0, score) for truth, score in pairs])


def test_a_tag_beyond_one_is_refused(convoy):
    labels = np.zeros((6, 3))
    labels[4, 1] = 255
    message = judge(convoy, "SigmoidCrossEntropyLoss", np.ones((6, 3)), labels, "--skip-bad", 5, status=2)
    assert "labels.npy: row 4: label 255 is not valid" in message
    assert "from 0 to 1" in message


@pytest.mark.parametrize("layout", LAYOUTS)
def test_voxels(convoy, layout):
    random = np.random.default_rng(2)
    labels = random.choice([0, 1, 2, 255], p=[0.8, 0.1, 0.02, 0.08], size=(17, 5, 6, 7))
    scores = random.normal(size=(17, 3, 5, 6, 7)) + 2 * np.stack([labels == i for i in range(3)], axis=1)
    result = judge(convoy, "SoftmaxWithLoss", scores, labels, *layout, fields="loss_param { ignore_label: 255 }")
    predicted, labels = scores.argmax(axis=1)[labels != 255], labels[labels != 255]
    classes = [class_metrics(labels == i, predicted == i) for i in range(3)]
    assert_metrics(result, classes, top1=(predicted == labels).mean())


def test_values_on_more_ranks_than_samples(convoy):
    values, labels = np.random.default_rng(3).normal(size=(2, 2, 5))
    result = judge(convoy, "EuclideanLoss", values, labels, "--workers", 3)
    errors = values - labels
    assert result["metrics"] == pytest.approx({"mae": np.abs(errors).mean(), "rmse": np.sqrt((errors**2).mean())})
    assert (result["samples"], result["per_class"]) == (2, [])


def write_noisy_job(folder):
    """A third of the test's labels are wrong, so its loss falls and then rises, and the rest stops improving."""
    write_job(folder, middle=BATCH_NORM)
    with h5py.File(folder / "test.h5", "r+") as file:
        file["label"][::3] = (file["label"][::3] + 1) % 4
    return {"base_lr": 0.01, "test_interval": 2, "snapshot": 2}


@pytest.mark.parametrize(("flags", "metric", "choose"), [((), "f1", max), (("--best", "loss"), "loss", min)])
def test_the_best_model_outlasts_resuming_and_pruning(convoy, tmp_path, flags, metric, choose):
    fields = write_noisy_job(tmp_path)
    convoy(*train(max_iter=30, **fields), *flags, "--workers", 2)
    result = convoy(*train(max_iter=60, **fields), *flags, "--workers", 2)

    tests = [line for line in metrics(tmp_path / "run") if "test" in line and line["iteration"] > 0]
    values = {line["iteration"]: (line["test"] | line["metrics"])[metric] for line in tests}
    iteration = choose(values, key=values.get)
    assert 2 < iteration <= 30, "the test needs a best model that comes neither first nor after the resumption"
    model = "run/best.safetensors"
    assert result["best"] == {"model": model, "metric": metric, "value": values[iteration], "iteration": iteration}
    scored = convoy("test", "--model", model, "--threads", 1)
    assert (scored["test"] | scored["metrics"])[metric] == pytest.approx(values[iteration], rel=1e-5)


def test_a_damaged_best_model_is_set_aside(convoy, tmp_path):
    write_job(tmp_path)
    convoy(*train())
    best = tmp_path / "run/best.safetensors"
    damaged = best.read_bytes()[:-4] + b"oops"
    best.write_bytes(damaged)
    assert convoy(*train())["best"]["iteration"] == 12
    assert (tmp_path / "run/best.safetensors.1").read_bytes() == damaged
    with safe_open(best, "np") as file:
        assert np.array_equal(file.get_tensor("score.weight"), weights(tmp_path / "run")["score.weight"])


def test_an_unknown_criterion_is_refused_before_training(convoy, tmp_path):
    write_job(tmp_path)
    assert "accuracy, loss, top1, precision, recall, f1, average_precision" in convoy.fails(*train(), "--best", "dice")
    assert not (tmp_path / "run").exists()
