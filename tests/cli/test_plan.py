"""`convoy plan`: its inputs, its cluster files, and its agreement with published tables."""

import json
import statistics

import pytest

from runner import ROOT
from scaling_tables import CALIBRATION, CLUSTERS, HELD_OUT
from small_job import train, write_job

RESNET = "--net", "resnet50", "--batch", 128, "--step-ms", 350
CLUSTER = """name = "mine"
nodes = 4

[node]
devices = 2

[network]
gbps = 10.0
"""


def test_published_tables_are_met_within_five_points(convoy):
    found = {}
    for row in CALIBRATION + HELD_OUT:
        found[row] = (
            100
            * convoy("plan", *row.flags, *(["--cluster", CLUSTERS / row.cluster] if row.cluster else []))["efficiency"]
        )
    assert statistics.mean(abs(found[row] - row.efficiency) for row in CALIBRATION) < 5
    assert statistics.mean(abs(found[row] - row.efficiency) for row in HELD_OUT) < 5
    dell = [row for row in CALIBRATION if row.source == "Dell"]
    for m, k in zip(dell[::2], dell[1::2], strict=True):
        assert found[m] - found[k] == pytest.approx(m.efficiency - k.efficiency, abs=4)


def test_own_pcie_links_gain_what_dell_measured_on_one_node(convoy):
    both = "--cluster", CLUSTERS / "c4140-k.toml", "--cluster", CLUSTERS / "c4140-m.toml"
    plan = convoy("plan", *RESNET, *both, "--nodes", 1)
    assert plan["speedup"] == pytest.approx(1.054, abs=0.01)
    assert "pcie" in [upgrade["name"] for upgrade in plan["clusters"][0]["upgrades"]]


def test_a_burst_buffer_feeds_what_lustre_stalls(convoy):
    job = "--net", "cosmoflow-sc18", "--batch", 1, "--step-ms", 250, "--sample-kb", 8192, "--nodes", 1024
    both = "--cluster", CLUSTERS / "cori-lustre.toml", "--cluster", CLUSTERS / "cori-burst-buffer.toml"
    lustre, buffer = convoy("plan", *job, *both)["clusters"]
    assert (lustre["bottleneck"], lustre["upgrades"][0]["name"]) == ("storage", "storage")
    assert buffer["step_split_ms"]["storage"] < 5


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/clusters/*.toml")), ids=lambda file: file.stem)
def test_the_curve_is_whole_and_consistent(convoy, file):
    plan = convoy("plan", *RESNET, "--cluster", file, "--samples", 10**6)
    assert [point["nodes"] for point in plan["scaling"]] == [2**power for power in range(14)]
    assert plan["assumed"]
    for point in plan["scaling"]:
        assert point["samples_per_s"] == pytest.approx(128 * point["workers"] / point["step_ms"] * 1000)
        assert point["efficiency"] == pytest.approx(350 / point["step_ms"], rel=0.002)  # A lone rank stalls too.
        assert point["epoch_s"] == pytest.approx(10**6 / point["samples_per_s"])
        assert sum(point["step_split_ms"].values()) == pytest.approx(point["step_ms"])
        assert point["range"]["step_ms"][0] < point["step_ms"] < point["range"]["step_ms"][1]


def test_a_slow_link_is_the_bottleneck_and_the_upgrade(convoy):
    job = "--gradient-mb", 500, "--step-ms", 100, "--nodes", 2, "--link-gbps", 1
    plan = convoy("plan", *job)
    assert plan["step_ms"] == pytest.approx(500 * 2**20 * 8 / 0.945e6, rel=0.02)
    assert (plan["bottleneck"], plan["samples_per_s"]) == ("network", None)
    assert {upgrade["name"] for upgrade in plan["upgrades"][:2]} == {"network", "compress"}
    assert convoy("plan", *job, "--compress", "fp16")["step_ms"] == pytest.approx(plan["step_ms"] / 2, rel=0.02)


def test_a_fixed_global_batch_ends_where_ranks_have_one_sample(convoy):
    plan = convoy("plan", *RESNET, "--global-batch", 256, "--nodes", 8, "--link-gbps", 100)
    assert (plan["batch"], plan["scaling"][-1]["nodes"]) == (32, 256)
    assert plan["samples_per_s"] == pytest.approx(256_000 / plan["step_ms"])
    assert plan["scaling"][-1]["efficiency"] < 0.15 < 0.6 < plan["efficiency"]


def test_prices_rank_upgrades_by_value(convoy, tmp_path):
    (tmp_path / "c.toml").write_text(CLUSTER + "[prices]\ndevice = 3\nport = 0.1\n")
    plan = convoy("plan", *RESNET, "--cluster", "c.toml")
    assert plan["price_per_million"] == pytest.approx(24.4 / 3600 * 1e6 / plan["samples_per_s"])
    names = [upgrade["name"] for upgrade in plan["upgrades"]]
    assert names.index("network") < names.index("nodes")


def test_a_run_is_planned_from_its_record(convoy, tmp_path):
    write_job(tmp_path)
    run = convoy(*train(max_iter=30))
    plan = convoy("plan", "run", "--link-gbps", 0.001)
    assert (plan["nodes"], plan["batch"], plan["bottleneck"]) == (2, run["global_batch"], "network")
    assert plan["gradient_mb"] == 4 * convoy("check", "net.prototxt")["parameters"] / 2**20
    assert plan["scaling"][0]["efficiency"] == pytest.approx(1)
    assert plan["epoch_s"] > 0
    assert (tmp_path / plan["page"]).exists()

    convoy.run("watch", "--out", "idle", "--", "true")
    assert "idle: " in convoy.fails("plan", "idle", "--link-gbps", 1)


def test_what_misleads_in_a_record_is_noted(convoy, tmp_path):
    write_job(tmp_path)
    for name in "runs/old", "runs/new":
        convoy(*train(name, max_iter=30, test_interval=0))
    assert "runs/old is passed over" in convoy.run("plan", "runs").stderr

    file = tmp_path / "runs/new/traces/from-0-rank-0.json"
    trace = json.loads(file.read_text())
    samples = trace["rank"]["usage"]["samples"]
    throttled = {"begin": 0, "end": trace["end"], "cpu": 0.1, "throttled": 0.9, "throttled_periods": 1}
    samples["rows"] = [[throttled.get(column) for column in samples["columns"]]]
    file.write_text(json.dumps(trace))
    verdict = convoy("report", "runs/new")["findings"]
    summary = next(finding["summary"] for finding in verdict if finding["cause"] == "quota")
    assert summary in convoy.run("plan", "runs/new").stderr


@pytest.mark.parametrize(
    "saved",
    [
        ("\ufeff" + CLUSTER.replace("\n", "\r\n")).encode(),
        CLUSTER.encode("utf-16"),
        CLUSTER.replace("10.0", "10").replace("= 4", "= 4.0").strip().encode(),
    ],
)
def test_a_cluster_file_may_be_saved_in_any_way(convoy, tmp_path, saved):
    (tmp_path / "clean.toml").write_text(CLUSTER)
    (tmp_path / "saved.toml").write_bytes(saved)
    assert convoy("plan", *RESNET, "--cluster", "saved.toml") == convoy("plan", *RESNET, "--cluster", "clean.toml")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("gbps", "gpbs", "c.toml:8: network.gpbs is not one of"),
        ("10.0", '"10G"', "c.toml:8: network.gbps takes a number"),
        ("10.0", "nan", "c.toml:8: network.gbps takes a number"),
        ("= 2", "= 2.5", "c.toml:5: node.devices takes a whole number"),
        ('"mine"', "\u201cmine\u201d", "c.toml:1: the line has a typographic quotation mark"),
        ("nodes = 4", 'assumed = ["gbps"]', "c.toml:2: assumed has"),
        (CLUSTER, "", "c.toml: it is empty"),
        ("gbps = 10.0", "", "need a network"),
        ("nodes", "a." * 50_000 + "a", "c.toml:2: the line is beyond the limit"),
        ("= 4", "= " + "[" * 2000, "c.toml:2: "),
    ],
    ids=range(10),
)
def test_a_wrong_cluster_file_is_told_by_line(convoy, tmp_path, old, new, cause):
    (tmp_path / "c.toml").write_text(CLUSTER.replace(old, new))
    assert cause in convoy.fails("plan", *RESNET, "--cluster", "c.toml")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "--step-ms"),
        ("--net lenet --batch 8", "--step-ms"),
        ("--net lenet --step-ms 5", "--batch"),
        ("--gradient-mb 5 --step-ms 5 --global-batch 8", "--batch"),
        ("--gradient-mb 5 --step-ms 5 --nodes 2", "--link-gbps"),
        ("--gradient-mb 5 --step-ms 5 --batch 1 --global-batch 2 --devices-per-node 4", "without a sample"),
        ("nowhere", "nowhere"),
    ],
)
def test_misuse(convoy, words, cause):
    assert cause in convoy.fails("plan", *words.split())
