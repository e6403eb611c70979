"""The command line: help, spellings, misuse, `check` and `bench`."""

import math
import os
import re
import shlex

import h5py
import pytest

from small_job import contents, edit, expected_scores, train, write_job

GROUPS = {"data": ["convert", "mean", "inspect"], "als": ["train", "evaluate", "recommend", "generate"]}
COMMANDS = [
    *("", "train", "test", "predict", "export", "check", "bench", "watch", "report", "tune", "plan"),
    *GROUPS,
    *(f"{group} {command}" for group, commands in GROUPS.items() for command in commands),
]
DEPLOY = """
input: "image" input_shape { dim: 10 dim: 3 dim: 8 dim: 8 }
layer { name: "conv" type: "Convolution" bottom: "image" top: "conv"
        convolution_param { num_output: 4 kernel_size: 3 } }
layer { name: "norm" type: "BatchNorm" bottom: "conv" top: "conv" batch_norm_param { use_global_stats: true } }
layer { name: "fc" type: "InnerProduct" bottom: "conv" top: "fc" inner_product_param { num_output: 5 } }
layer { name: "prob" type: "Softmax" bottom: "fc" top: "prob" }
"""


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_whose_flags_exist(convoy, command):
    done = convoy.run(*command.split(), "--help")
    assert done.returncode == 0
    example = done.stdout.partition("Example:")[2].strip()
    assert example.startswith(f"convoy {command}")
    words = shlex.split(example.partition(" -- ")[0])[1:]
    flags = convoy(*words[: 2 if words[0] in GROUPS else 1], "--help")["help"].partition("Example:")[0]
    assert all(word in flags for word in words if word.startswith("--"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give a command"),
        ("trian", "trian"),
        ("train", "no net"),
        ("train solver.prototxt --bogus", "--bogus"),
        ("train solver.prototxt extra", "extra"),
        ("trian solver.prototxt", "did you mean train?"),
        ("als evalute", "did you mean evaluate?"),
        ("train solver.prototxt --wrokers=2", "did you mean --workers?"),
        ("train solver.prototxt --data a.h5 b.h5", "put it in quotes"),
        ("watch sleep 1", "put the command after --"),
        ("train solver.prototxt --batch 0", "--batch"),
        ("train solver.prototxt --batch 1.5", "--batch"),
        ("train solver.prototxt --batch 99999999999999999999", "--batch"),
        ("train solver.prototxt --batch 2 --global-batch 4", "not both"),
        ("train solver.prototxt --batch 2000000000", "of memory"),
        ("train solver.prototxt --workers -1", "--workers"),
        ("train solver.prototxt --threads many", "--threads"),
        ("train solver.prototxt --epochs nan", "--epochs"),
        ("train solver.prototxt --seed -1", "--seed"),
        ("train solver.prototxt --shuffle maybe", "global, shard, none"),
        ("train solver.prototxt --set bogus=1", "bogus"),
        ("train solver.prototxt --set base_lr", "base_lr"),
        ("train solver.prototxt --set max_iter=0", "no length"),
        ("train solver.prototxt --device gpu --backend native", "a GPU needs --backend torch"),
        ("train -solver solver.prototxt -gpu 0,1 --device cpu", "not both"),
        ("train solver.prototxt -gpu 0,,1", "-gpu takes all, or"),
        ("train solver.prototxt -gpu -1", "-gpu takes all, or"),
        ("train solver.prototxt --precision half", "fp32, bf16, fp16"),
        ("train solver.prototxt --precision fp32,bf16", "only bench"),
        ("train -solver solver.prototxt -snapshot a.solverstate", "a.solverstate"),
        ("train solver.prototxt --data ''", "--data is empty"),
        ("train solver.prototxt --data absent.h5", "absent.h5"),
        ("train solver.prototxt --val net.prototxt", "net.prototxt"),
        ("train solver.prototxt --weights absent.caffemodel", "absent.caffemodel"),
        ("train solver.prototxt --weights a.solverstate", "give it as --snapshot"),
        ("train solver.prototxt --weights ,", "--weights: a path is empty"),
        ("train solver.prototxt --weights train.h5", "train.h5"),
        ("train solver.prototxt --out train.h5", "train.h5"),
        ("train solver.prototxt --out train.h5/run", "train.h5"),
        ("train solver.prototxt --out gs://bucket/run", "gs://"),
        ("train net.prototxt", "net.prototxt"),
        ("train train.h5", "train.h5"),
        ("train lenet", "--net lenet"),
        ("train net.onnx", "--net net.onnx"),
        ("train --net solver.prototxt", "a solver, not a net"),
        ("train --net lenet --epochs 1", "--data"),
        ("test --net net.prototxt", "no weights"),
        ("test --model .", "model.safetensors"),
        ("test --model train.h5", "train.h5"),
        ("bench --net resnet5", "resnet50"),
        ("bench --net vgg16 --batch 100000", "of memory"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(convoy, tmp_path, words, cause):
    write_job(tmp_path)
    before = set(tmp_path.iterdir()), contents(tmp_path)
    assert cause in convoy.fails(*shlex.split(words))
    assert (set(tmp_path.iterdir()), contents(tmp_path)) == before


def test_without_json_an_error_goes_only_to_standard_error(convoy):
    done = convoy.run("train", "absent.prototxt")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: absent.prototxt")


def test_the_summary_is_in_plain_figures(convoy, tmp_path):
    write_job(tmp_path)
    summary = convoy.run(*train(test_iter=1)).stdout
    assert re.search(r"^test +accuracy \d\.\d{3,4}, loss [\d.]+;(,? \w+ \d\.\d{3,4})+$", summary, re.MULTILINE)
    assert re.search(r"^speed +[\d.]+ samples/s$", summary, re.MULTILINE)


def test_names_need_not_be_utf8(convoy, tmp_path):
    name = os.fsdecode(b"caf\xe9 : x")
    assert "caf\ufffd" in convoy.fails("train", name)
    write_job(tmp_path)
    result = convoy(*train(name), "--workers", 2)
    assert "caf\ufffd" in result["out"]
    assert (tmp_path / name / "model.safetensors").exists()


def test_caffes_spellings(convoy, tmp_path):
    write_job(tmp_path)
    convoy("train", "-solver=solver.prototxt", "--out", "run")
    result = convoy("test", "-model", "net.prototxt", "-weights", "run/model.caffemodel", "-iterations", 2)
    assert result["samples"] == 14
    assert result["test"] == pytest.approx(expected_scores(tmp_path / "run", tmp_path / "test.h5", rows=14), rel=1e-4)
    assert convoy("time", "-model", "net.prototxt", "-iterations", 2)["parameters"] == 226


def test_a_run_directory_may_have_the_name_of_a_built_in_net(convoy, tmp_path):
    write_job(tmp_path)
    trained = convoy(*train("lenet"))
    assert convoy("test", "--model", "lenet")["test"] == pytest.approx(trained["test"], rel=1e-5)
    assert convoy("check", "--net", "lenet")["parameters"] == 431_080


def test_check_describes_a_sound_job_and_writes_nothing(convoy, tmp_path):
    write_job(tmp_path)
    before = set(tmp_path.iterdir())
    result = convoy("check", "solver.prototxt", "--workers", 2, "--out", "run")
    assert (result["ok"], result["problems"], result["parameters"]) == (True, [], 30 + 196)
    shapes = {"data": [6, 1, 6, 6], "label": [6], "conv": [6, 3, 4, 4], "score": [6, 4], "loss": [], "accuracy": []}
    assert result["blobs"] == shapes
    assert set(tmp_path.iterdir()) == before


def test_check_lists_every_problem(convoy, tmp_path):
    write_job(tmp_path)
    with h5py.File(tmp_path / "train.h5", "r+") as file:
        file["label"][41] = 7
    (tmp_path / "test.h5").unlink()
    result = convoy("check", "solver.prototxt", "--weights", "absent.caffemodel", "--out", "train.h5/run", status=2)
    assert not result["ok"]
    for problem, cause in zip(result["problems"], ["41", "absent.caffemodel", "test.h5", "train.h5"], strict=True):
        assert cause in problem


def test_check_knows_whether_a_run_would_resume(convoy, tmp_path):
    write_job(tmp_path)
    convoy(*train())
    assert convoy("check", "solver.prototxt", "--out", "run", "--workers", 3)["ok"]
    assert "seed" in convoy("check", "solver.prototxt", "--out", "run", "--seed", 1, status=2)["problems"][0]


def test_check_takes_the_flags_that_a_run_was_made_with(convoy, tmp_path):
    write_job(tmp_path)
    flags = "--compress", "fp16", "--bucket-mb", 1, "--loader-threads", 2, "--convolutions", "direct", "--workers", 2
    convoy(*train(), *flags)
    assert convoy("check", *train()[1:], *flags)["ok"]


def test_check_takes_deploy_nets_and_built_in_ones(convoy, tmp_path):
    (tmp_path / "deploy.prototxt").write_text(DEPLOY)
    shapes = {"image": [10, 3, 8, 8], "conv": [10, 4, 6, 6], "fc": [10, 5], "prob": [10, 5]}
    assert convoy("check", "deploy.prototxt")["blobs"] == shapes
    assert convoy("check", "lenet")["parameters"] == 431_080
    assert "of memory" in convoy("check", "vgg16", "--batch", 100_000, status=2)["problems"][0]
    assert "absent" in convoy("check", "absent", status=2)["problems"][0]


@pytest.mark.parametrize("file", ["solver.prototxt", "net.prototxt"])
def test_check_gives_shapes_without_the_mean_file_or_the_data(convoy, tmp_path, file):
    write_job(tmp_path, transform='transform_param { crop_size: 5 mean_file: "absent.binaryproto" }')
    result = convoy("check", file, status=2)
    assert ["absent.binaryproto" in problem for problem in result["problems"]] == [True, True]
    assert (result["blobs"]["data"], result["parameters"]) == ([6, 1, 5, 5], 30 + 112)

    (tmp_path / "train.h5").unlink()
    result = convoy("check", file, status=2)
    assert ["train.h5" in problem for problem in result["problems"]] == [False, False, True]
    assert (result["blobs"]["data"], result["parameters"]) == ([6, 3, 5, 5], 84 + 112)


def test_only_bench_runs_without_the_mean_file_or_the_data(convoy, tmp_path):
    write_job(tmp_path, transform='transform_param { crop_size: 5 mean_file: "absent.binaryproto" }')
    assert "absent.binaryproto" in convoy.fails(*train())
    (tmp_path / "train.h5").unlink()
    bench = ("bench", "--net", "net.prototxt", "--steps", 1)
    assert convoy(*bench)["parameters"] == 84 + 112
    assert 'assumed that "data" is [6, 3, 5, 5]' in convoy.run(*bench).stderr
    edit(tmp_path / "net.prototxt", "crop_size: 5", "")
    assert "--data" in convoy.fails(*bench)


def test_bench_reports_the_whole_job(convoy):
    result = convoy("bench", "--net", "lenet", "--batch", 4, "--steps", 3, "--workers", 2)
    assert result["parameters"] == 431_080
    assert result["samples_per_s"] == pytest.approx(8 * 1000 / result["step_ms"])
    assert result["peak_rss_mb"] > 3 * 4 * 431_080 / 2**20
    assert result["first_step_s"] > 0


def test_bench_times_each_op_with_the_kernels_asked_for(convoy):
    bench = ("bench", "--net", "lenet", "--batch", 16, "--steps", 1, "--threads", 1, "--layers")
    losses = []
    for choice in ("direct", "winograd", "onednn"):
        result = convoy(*bench, "--convolutions", choice)
        (op,) = (op for op in result["layers"] if (op["layer"], op["op"]) == ("conv2", "Convolution"))
        assert op["kernel"].split()[0] == choice
        assert op["gflop_per_s"] * op["ms"] * 1e6 == pytest.approx(2 * 16 * 8 * 8 * 50 * 20 * 25)
        roof = result["roofline"]
        shares = (op["gflop_per_s"] / roof["gflop_per_s"], op["gb_per_s"] / roof["gb_per_s"])
        assert op["roofline_share"] == pytest.approx(max(shares))
        losses.append(result["loss"])
    assert losses == pytest.approx([losses[0]] * 3, rel=1e-5)
    assert "ConvolutionWeightGradient" in convoy.run(*bench).stdout
    assert "fastest, direct, winograd, onednn" in convoy.fails(*bench, "--convolutions", "fft")


@pytest.mark.parametrize("head", ["Softmax", "TanH"])
def test_bench_gives_a_deploy_net_a_loss_and_weights(convoy, tmp_path, head):
    (tmp_path / "deploy.prototxt").write_text(DEPLOY.replace("Softmax", head))
    loss = convoy("bench", "--net", "deploy.prototxt", "--steps", 2)["loss"]
    assert 0 < loss < 5
    assert loss != pytest.approx(math.log(5)), "as with weights that are all zero"


def test_bench_gives_frozen_statistics_that_keep_the_loss_ordinary(convoy, tmp_path):
    loud = DEPLOY.replace("kernel_size: 3", 'kernel_size: 3 weight_filler { type: "gaussian" std: 1000 }')
    (tmp_path / "deploy.prototxt").write_text(loud)
    assert 0 < convoy("bench", "--net", "deploy.prototxt", "--steps", 2)["loss"] < 5


def test_the_thread_budget_follows_the_affinity(convoy):
    one_cpu = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    bench = ("bench", "--net", "lenet", "--batch", 1, "--steps", 1)
    assert convoy(*bench, under=one_cpu)["threads"] == 1
    assert convoy(*bench, "--threads", 2, under=one_cpu)["threads"] == 2
