"""What the scripts that try ONNX files share. They run in the peers' environment."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from program import convoy

onnxruntime.set_default_logger_severity(3)


def in_runtime(file: Path, inputs: dict[str, np.ndarray]) -> np.ndarray:
    """The first output."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return session.run(None, {port.name: inputs[port.name] for port in session.get_inputs()})[0]


def in_convoy(file: Path, x: np.ndarray) -> np.ndarray:
    np.save(file.parent / "x.npy", x)
    output = file.parent / "y.npy"
    convoy(
        "predict",
        "--model",
        file,
        "--data",
        file.parent / "x.npy",
        "--output",
        output,
        "--batch",
        len(x),
        "--threads",
        1,
    )
    return np.load(output)


def exported(folder: Path, *flags: object) -> Path:
    file = folder / "exported.onnx"
    convoy("export", *flags, "--output", file)
    onnx.checker.check_model(file, full_check=True)
    return file


def expect_agreement(actual: np.ndarray, expected: np.ndarray, what: str) -> None:
    assert actual.shape == expected.shape, f"{what}: shape {actual.shape}, not {expected.shape}"
    error = np.abs(actual - expected).max()
    assert error <= 1e-4 * np.abs(expected).max(), f"{what}: differs by {error} of {np.abs(expected).max()}"
