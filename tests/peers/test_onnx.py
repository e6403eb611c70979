"""ONNX files in and out, against PyTorch, ONNX Runtime and real Caffe's recorded results."""

from pathlib import Path

import pytest

from runner import ROOT

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _name_the_program(program, monkeypatch):
    monkeypatch.setenv("CONVOY_PROGRAM", str(program))


@pytest.mark.parametrize(
    ("exporters", "nets"),
    [
        ("torchscript,torchscript-opset13,torchscript-eval", ""),
        ("dynamo", "resnet18.a1_in1k mobilenet_v3_small convnext_tiny unet2d_bilinear"),
        ("dynamo-eval", "efficientnet_b0 convnext_tiny unet3d"),
    ],
)
def test_miniatures_agree_with_pytorch_and_their_exports_with_onnx_runtime(peer, exporters, nets):
    report = peer(
        ROOT / "benchmarks/agreement_onnx.py", "--small", "--threads", 1, "--exporters", exporters, *nets.split()
    )
    assert "gradients   agrees" in report


@pytest.mark.parametrize("script", ["onnx_operators.py", "onnx_from_caffe.py", "onnx_exporter_habits.py"])
def test_script(peer, script, tmp_path):
    assert "agree" in peer(HERE / script, tmp_path)
