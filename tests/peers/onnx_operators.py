"""Holds each operator's import to ONNX Runtime; then its export, in ONNX Runtime and imported again."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx

from onnx_checks import expect_agreement, exported, in_convoy, in_runtime

RANDOM = np.random.default_rng(1)


@dataclass
class Case:
    """Nodes from x to y. A tuple is the shape of random weights, and anything else the numbers themselves."""

    nodes: str
    tensors: dict[str, object] = field(default_factory=dict)
    sample: tuple[int, ...] = (4, 7, 6)
    opset: int = 21

    def write(self, file: Path, batch: object) -> None:
        shape = ",".join(map(str, (batch, *self.sample)))
        head = f'<ir_version: 10, opset_import: ["" : {self.opset}]> net (float[{shape}] x) => (float[] y)'
        model = onnx.parser.parse_model(f"{head} {{ {self.nodes.replace(';', '\n')} }}")
        for name, given in self.tensors.items():
            array = RANDOM.uniform(0.2, 1, given) if isinstance(given, tuple) else np.array(given)
            array = array.astype(np.float32) if array.dtype == np.float64 else array
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        onnx.save(model, file)


def resize(attributes: str, scales: list[float]) -> Case:
    return Case(f"y = Resize <{attributes}> (x, , s)", {"s": [1, 1, *scales]}, (2, 5, 4, 3)[: len(scales) + 1])


UNARY = ["Abs", "Elu <alpha = 0.7>", "Erf", "Exp", "Gelu", 'Gelu <approximate = "tanh">', "HardSigmoid", "HardSwish"]
UNARY += ["LeakyRelu <alpha = 0.3>", "Mish", "Neg", "Relu", "Softplus", "Tanh"]
UNARY += ["LogSoftmax", "GlobalMaxPool", "GlobalAveragePool", "Flatten", "Dropout", "Transpose <perm = [0, 3, 1, 2]>"]
UNARY += ["LRN <size = 3, alpha = 0.5, beta = 0.6, bias = 2.0>"]
WINDOW = "kernel_shape = [2, 3], strides = [2, 2]"
NORM = {"w": (4,), "b": (4,)}

CASES = [
    *(Case(f"y = {op} (x)") for op in UNARY),
    *(Case(f"a = Exp (x); y = {op} (a)") for op in ("Log", "Sqrt", "Reciprocal", "Sigmoid", "Softmax <axis = 1>")),
    *(Case(f"y = {op} (x, w)", {"w": (4, 1, 6)}) for op in ("Add", "Sub", "Mul", "Div", "Max", "Min", "PRelu")),
    *(Case(f"a = Exp (x); b = {op} (k, a); y = {op} (b, k)", {"k": 0.7}) for op in ("Add", "Sub", "Mul", "Div")),
    Case("a = Tanh (x); y = Sum (x, a, w)", {"w": (6,)}),
    Case("y = Pow (x, k)", {"k": 3.0}),
    Case("y = Clip (x, , k)", {"k": 0.5}),
    Case("y = Clip <min = -0.5, max = 0.25> (x)", opset=9),
    Case("a = Greater (x, k); b = Cast <to = 1> (a); y = Mul (b, x)", {"k": 0.3}),
    Case("a = Add (x, t); b = Clip (a, z, s); c = Mul (x, b); y = Div (c, s)", {"t": 3.0, "z": 0.0, "s": 6.0}),
    Case(
        "a = Div (x, r); b = Erf (a); c = Add (b, o); d = Mul (h, c); y = Mul (d, x)", {"r": 2**0.5, "o": 1.0, "h": 0.5}
    ),
    Case("a = Div (x, r); b = Erf (a); c = Add (b, o); y = Mul (c, x)", {"r": 1.5, "o": 1.0}),
    Case("y = Softmax <axis = 2> (x)", opset=11),
    *(
        Case(f"y = {op} <{WINDOW}, {more}> (x)")
        for op in ("MaxPool", "AveragePool")
        for more in ("pads = [1, 0, 0, 1]", "ceil_mode = 1", 'auto_pad = "SAME_UPPER"', 'auto_pad = "SAME_LOWER"')
    ),
    Case("y = AveragePool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], count_include_pad = 1> (x)"),
    Case(
        "y = Conv <group = 2, dilations = [2, 1], pads = [2, 0, 1, 1], strides = [1, 2]> (x, w, b)",
        {"w": (6, 2, 2, 3), "b": (6,)},
    ),
    Case('y = Conv <auto_pad = "SAME_LOWER", strides = [2, 2]> (x, w)', {"w": (3, 4, 4, 3)}),
    Case("a = Conv (x, w); y = Add (a, b)", {"w": (3, 4, 2), "b": (1, 3, 1)}, (4, 9)),
    Case("a = Pad (x, p); y = Conv <strides = [2, 2]> (a, w)", {"p": [0, 0, 0, 1, 0, 0, 1, 2], "w": (3, 4, 3, 3)}),
    Case(
        "y = ConvTranspose <group = 2, strides = [2, 3], pads = [1, 0, 0, 1], output_padding = [1, 2]> (x, w, b)",
        {"w": (4, 3, 3, 2), "b": (6,)},
    ),
    Case('y = ConvTranspose <auto_pad = "SAME_UPPER", strides = [2, 2]> (x, w)', {"w": (4, 3, 3, 4)}),
    Case("y = Gemm <alpha = 0.5, beta = 2.0> (x, w, b)", {"w": (6, 3), "b": (1, 3)}, (6,)),
    Case("y = Gemm <transB = 1> (x, w, b)", {"w": (3, 6), "b": (3,)}, (6,)),
    Case("a = MatMul (x, w); y = Add (b, a)", {"w": (6, 3), "b": (3,)}),
    Case("a = Transpose <perm = [0, 1, 3, 2]> (x); y = MatMul (x, a)"),
    Case("y = BatchNormalization <epsilon = 0.1> (x, w, b, m, v)", NORM | {"m": (4,), "v": (4,)}),
    Case("y = InstanceNormalization (x, w, b)", NORM),
    Case("y = GroupNormalization <num_groups = 2> (x, w, b)", NORM),
    Case("y = LayerNormalization <axis = 2> (x, w, b)", {"w": (7, 6), "b": (7, 6)}),
    *(Case(f"y = Reduce{op} <keepdims = 0> (x, a)", {"a": [1, -1]}) for op in ("Sum", "Mean", "Max", "Min", "L2")),
    Case("y = ReduceMean <axes = [3, 2], keepdims = 0> (x)", opset=13),
    Case("a = ArgMax <axis = 1, keepdims = 0, select_last_index = 1> (x); y = Cast <to = 1> (a)"),
    Case("y, i = TopK <axis = 2> (x, k)", {"k": [3]}),
    *(
        Case(f'y = Pad <mode = "{mode}"> (x, p, , a)', {"p": [2, 1, 0, 3], "a": [2, -1]})
        for mode in ("reflect", "edge", "wrap")
    ),
    Case("y = Pad <pads = [0, 1, 0, -1, 0, 0, 2, 0], value = 1.5> (x)", opset=9),
    Case(
        "y = Slice (x, b, e, a, s)", {"b": [0, -1, 1], "e": [2**63 - 1, -(2**63), 5], "a": [0, 2, 3], "s": [1, -2, 3]}
    ),
    Case("y = Slice <starts = [1], ends = [-1], axes = [2]> (x)", opset=9),
    Case("a, b, c = Split <axis = 2, num_outputs = 3> (x); y = Concat <axis = -2> (c, a)"),
    Case("y = Gather <axis = 2> (x, i)", {"i": [[-1, 0], [3, 3]]}),
    Case("a = Abs (x); b = Greater (a, k); c = Cast <to = 7> (b); y = Gather (w, c)", {"k": 0.5, "w": (2, 3)}, (5,)),
    Case("y = Tile (x, r)", {"r": [1, 2, 1, 3]}),
    Case("a = GlobalMaxPool (x); s = Shape (x); y = Expand (a, s)"),
    Case("a = Unsqueeze (x, u); y = Squeeze (a, s)", {"u": [-1, 2], "s": [2]}),
    Case(
        "a = Reshape (x, r); b = Transpose <perm = [0, 2, 1, 3]> (a); s = Shape (x); y = Reshape (b, s)",
        {"r": [0, 2, 2, -1]},
    ),
    Case(
        "s = Shape <start = -1> (x); c = Equal (s, k); y = If (c) <then_branch = t () => (float[] p) { p = Relu (x) },"
        " else_branch = e () => (float[] q) { q = Neg (x) }>",
        {"k": [5]},
    ),
    resize('mode = "nearest"', [1.5, 0.6]),
    resize('mode = "nearest", nearest_mode = "floor", coordinate_transformation_mode = "asymmetric"', [2.0, 3.0, 2.0]),
    resize('mode = "linear"', [2.0, 1.7]),
    resize('mode = "linear", coordinate_transformation_mode = "align_corners"', [2.0, 2.0, 3.0]),
    Case('y = Resize <mode = "linear", axes = [3, 2]> (x, , , s)', {"s": [11, 4]}),
    Case('y = Upsample <mode = "linear"> (x, s)', {"s": [1, 1, 2.0, 2.0]}, opset=9),
]


def main(folder: Path) -> None:
    for case in CASES:
        x = RANDOM.normal(size=(3, *case.sample)).astype(np.float32)
        file = folder / "net.onnx"
        case.write(file, "batch")
        expected = in_runtime(file, {"x": x}).astype(np.float32)
        model = onnx.load(file)
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
        onnx.save(model, folder / "single.onnx")
        expect_agreement(in_convoy(folder / "single.onnx", x), expected, f"{case.nodes}: from a batch of 1")
        expect_agreement(in_convoy(file, x), expected, f"{case.nodes}: imported")
        again = exported(folder, "--model", file)
        expect_agreement(in_runtime(again, {"x": x}), expected, f"{case.nodes}: exported")
        expect_agreement(in_convoy(again, x), expected, f"{case.nodes}: imported again")
    print(f"{len(CASES)} cases agree")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
