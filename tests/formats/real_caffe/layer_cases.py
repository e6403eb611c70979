"""Small nets that each try one configuration of a layer.

Inputs are Parameter layers, so that they have gradients too. A top is weighed by `probe`, whose weights are random,
so that each of its elements gets a gradient of its own.
"""

IMAGE = (2, 3, 5, 4)


def shape(dims):
    return "shape { " + "".join(f"dim: {dim} " for dim in dims) + "}"


def layer(name, kind, bottoms, tops, rest=""):
    blobs = [f"bottom: '{blob}'" for blob in bottoms.split()] + [f"top: '{blob}'" for blob in tops.split()]
    return " ".join(f"layer {{ name: '{name}' type: '{kind}' {' '.join(blobs)} {rest} }}".split())


def learned(name, dims):
    return layer(name, "Parameter", "", name, f"parameter_param {{ {shape(dims)} }}")


def labels(dims):
    """The recorder fills this input with classes 0 to 2."""
    return layer("label", "Input", "", "label", f"input_param {{ {shape(dims)} }}")


def probe(blob):
    rest = "param { lr_mult: 0 } scale_param { axis: 0 num_axes: -1 } loss_weight: 1"
    return layer(f"probe_{blob}", "Scale", blob, f"probe_{blob}", rest)


def single(kind, rest="", *inputs, tops="y"):
    """One layer on inputs of the given shapes."""
    inputs = inputs or (IMAGE,)
    names = "abc"[: len(inputs)]
    sources = [learned(names[i], dims) for i, dims in enumerate(inputs)]
    return [*sources, layer("it", kind, " ".join(names), tops, rest), *map(probe, tops.split())]


def with_param(kind, block):
    return lambda fields, *inputs, **more: single(kind, f"{block} {{ {fields} }}", *inputs, **more)


def softmax_loss(rest="", scores=(4, 3, 2, 2), label=(4, 1, 2, 2)):
    return [learned("a", scores), labels(label), layer("it", "SoftmaxWithLoss", "a label", "loss", rest)]


def accuracy(fields, scores, label):
    return [
        *softmax_loss("softmax_param { axis: -1 }" if "axis" in fields else "", scores, label),
        layer("accuracy", "Accuracy", "a label", "accuracy", f"accuracy_param {{ {fields} }}"),
    ]


def dense(name, bottom, top, rest=""):
    return layer(name, "InnerProduct", bottom, top, f"inner_product_param {{ num_output: 4 }} {rest}")


convolution = with_param("Convolution", "convolution_param")
pooling = with_param("Pooling", "pooling_param")
inner_product = with_param("InnerProduct", "inner_product_param")
batch_norm = with_param("BatchNorm", "batch_norm_param")
scale = with_param("Scale", "scale_param")
bias = with_param("Bias", "bias_param")
lrn = with_param("LRN", "lrn_param")
eltwise = with_param("Eltwise", "eltwise_param")
reshape = with_param("Reshape", "reshape_param")

SMALL = (2, 3, 2, 2)
PLANE = (1, 2, 7, 6)

CASES = {
    "convolution": convolution("num_output: 2 kernel_size: 3"),
    "convolution_padded_strided": convolution("num_output: 4 kernel_size: 3 pad: 1 stride: 2"),
    "convolution_pointwise_without_bias": convolution("num_output: 2 kernel_size: 1 bias_term: false"),
    "convolution_rectangular": convolution(
        "num_output: 2 kernel_h: 3 kernel_w: 2 stride_h: 2 stride_w: 1 pad_h: 0 pad_w: 1"
    ),
    "convolution_lists": convolution("num_output: 2 kernel_size: [1, 3] stride: [1, 2] pad: [0, 2]"),
    "convolution_grouped": convolution("num_output: 6 kernel_size: 2 group: 2", (2, 4, 3, 3)),
    "convolution_depthwise": convolution("num_output: 3 kernel_size: 3 pad: 1 group: 3"),
    "convolution_dilated": convolution("num_output: 2 kernel_size: 3 dilation: [2, 1] pad: 1", PLANE),
    "convolution_stride_beyond_kernel": convolution("num_output: 2 kernel_size: 1 stride: 3", PLANE),
    "convolution_1d": convolution("num_output: 2 kernel_size: 3 pad: 1 stride: 2", (2, 3, 8)),
    "convolution_3d": convolution("num_output: 2 kernel_size: 3 pad: 1", (2, 2, 3, 4, 3)),
    "convolution_3d_uneven": convolution(
        "num_output: 4 group: 2 kernel_size: [2, 3, 2] stride: [1, 2, 1] pad: [1, 0, 0] dilation: [1, 1, 2]",
        (1, 4, 3, 5, 4),
    ),
    "convolution_two_bottoms": convolution("num_output: 2 kernel_size: 2", SMALL, SMALL, tops="y z"),
    "max_pooling": pooling("pool: MAX kernel_size: 2 stride: 2", (2, 2, 4, 6)),
    "max_pooling_overhang": pooling("pool: MAX kernel_size: 3 stride: 2", PLANE),
    "max_pooling_padded": pooling("pool: MAX kernel_size: 3 stride: 2 pad: 1", PLANE),
    "max_pooling_last_window_dropped": pooling("pool: MAX kernel_size: 2 stride: 2 pad: 1", PLANE),
    "max_pooling_one_axis_padded": pooling("kernel_h: 1 kernel_w: 3 stride: 4 pad_h: 0 pad_w: 1", PLANE),
    "max_pooling_kernel_beyond_input": pooling("pool: MAX kernel_size: 3 stride: 2", SMALL),
    "max_pooling_global": pooling("pool: MAX global_pooling: true"),
    "average_pooling": pooling("pool: AVE kernel_size: 2 stride: 2", (2, 2, 4, 6)),
    "average_pooling_overhang": pooling("pool: AVE kernel_size: 3 stride: 2", PLANE),
    "average_pooling_padded": pooling("pool: AVE kernel_size: 3 pad: 1", PLANE),
    "average_pooling_padded_overhang": pooling("pool: AVE kernel_size: 3 stride: 2 pad: 1", PLANE),
    "average_pooling_last_window_dropped": pooling("pool: AVE kernel_size: 3 stride: 3 pad: 2", PLANE),
    "average_pooling_rectangular": pooling("pool: AVE kernel_h: 4 kernel_w: 2 stride_h: 2 stride_w: 3", (1, 2, 7, 5)),
    "average_pooling_global": pooling("pool: AVE global_pooling: true"),
    "inner_product": inner_product("num_output: 3"),
    "inner_product_without_bias": inner_product("num_output: 1 bias_term: false", (3, 5)),
    "inner_product_transposed": inner_product("num_output: 5 transpose: true", SMALL),
    "inner_product_axis": inner_product("num_output: 3 axis: -2", SMALL),
    "batch_norm": batch_norm(""),
    "batch_norm_settings": batch_norm("moving_average_fraction: 0.8 eps: 0.1", SMALL),
    "batch_norm_global": batch_norm("use_global_stats: true", SMALL),
    "batch_norm_test_phase": single("BatchNorm", "phase: TEST", SMALL),
    "batch_norm_matrix": batch_norm("", (5, 3)),
    "batch_norm_3d": batch_norm("", (2, 2, 2, 3, 2)),
    "scale": scale("", SMALL),
    "scale_with_bias": scale("bias_term: true", SMALL),
    "scale_two_axes": scale("axis: 1 num_axes: 2 bias_term: true", SMALL),
    "scale_last_axes": scale("axis: -2 num_axes: -1", SMALL),
    "scale_scalar": scale("num_axes: 0 bias_term: true", SMALL),
    "scale_by_bottom": scale("axis: 0", SMALL, (2, 3)),
    "scale_by_bottom_with_bias": scale("bias_term: true", SMALL, (3,)),
    "bias": bias("", SMALL),
    "bias_all_axes": bias("axis: 0 num_axes: -1", SMALL),
    "bias_by_bottom": bias("axis: 2", SMALL, (2, 2)),
    "relu": single("ReLU", "", SMALL),
    "relu_leaky": single("ReLU", "relu_param { negative_slope: 0.3 }", SMALL),
    "relu_negative_slope": single("ReLU", "relu_param { negative_slope: -0.5 }", SMALL),
    "tanh": single("TanH", "", SMALL),
    "sigmoid": single("Sigmoid", "", SMALL),
    "power_scale": single("Power", "power_param { scale: -1.5 }", SMALL),
    "power_shift": single("Power", "power_param { scale: 2 shift: 0.25 }", SMALL),
    "dropout_test_phase": single("Dropout", "phase: TEST", SMALL),
    "lrn": lrn("", (2, 7, 2, 2)),
    "lrn_settings": lrn("local_size: 3 alpha: 0.5 beta: 0.6 k: 2", (2, 4, 2, 2)),
    "lrn_wider_than_channels": lrn("local_size: 7", SMALL),
    "lrn_within_channel": lrn("norm_region: WITHIN_CHANNEL local_size: 3 alpha: 2 k: 3", (1, 2, 5, 4)),
    "concat": single("Concat", "", SMALL, (2, 1, 2, 2), (2, 2, 2, 2)),
    "concat_batch": single("Concat", "concat_param { concat_dim: 0 }", SMALL, (1, 3, 2, 2)),
    "concat_last_axis": single("Concat", "concat_param { axis: -1 }", SMALL, (2, 3, 2, 1)),
    "slice_evenly": single("Slice", "", SMALL, tops="y z w"),
    "slice_at_points": single("Slice", "slice_param { axis: 2 slice_point: [1, 4] }", (2, 2, 5), tops="y z w"),
    "slice_batch": single("Slice", "slice_param { slice_dim: 0 }", SMALL, tops="y z"),
    "eltwise_sum": eltwise("", SMALL, SMALL),
    "eltwise_coefficients": eltwise("coeff: [1, -2, 0.5]", SMALL, SMALL, SMALL),
    "eltwise_product": eltwise("operation: PROD", SMALL, SMALL, SMALL),
    "eltwise_max": eltwise("operation: MAX", SMALL, SMALL, SMALL),
    "eltwise_max_of_ties": [
        learned("a", SMALL),
        *[
            layer(name, "Bias", "a", name, "bias_param { num_axes: 0 } param { lr_mult: 0 name: 's' }")
            for name in "pqr"
        ],
        *[layer(name + name, "Scale", name, name + name, "param { name: 't' }") for name in "pqr"],
        layer("it", "Eltwise", "pp qq rr", "y", "eltwise_param { operation: MAX } propagate_down: [0, 1, 0]"),
        probe("y"),
    ],
    "flatten": single("Flatten", "", SMALL),
    "flatten_middle": single("Flatten", "flatten_param { axis: 1 end_axis: -2 }", SMALL),
    "reshape": reshape(shape([0, -1, 2]), SMALL),
    "reshape_some_axes": reshape(shape([2, 0, -1]) + " axis: 1 num_axes: 2", (2, 4, 3, 2)),
    "reshape_append": reshape(shape([1]) + " axis: -1 num_axes: 0", SMALL),
    "split": single("Split", "", SMALL, tops="y z"),
    "softmax": single("Softmax", "", SMALL),
    "softmax_last_axis": single("Softmax", "softmax_param { axis: -1 }", (2, 2, 5)),
    "softmax_loss": softmax_loss("", (5, 3), (5,)),
    "softmax_loss_per_pixel": softmax_loss("loss_weight: 0.3"),
    "softmax_loss_valid": softmax_loss("loss_param { ignore_label: 1 }"),
    "softmax_loss_full": softmax_loss("loss_param { ignore_label: 1 normalization: FULL }"),
    "softmax_loss_batch": softmax_loss("loss_param { ignore_label: 1 normalization: BATCH_SIZE }"),
    "softmax_loss_none": softmax_loss("loss_param { normalization: NONE }"),
    "softmax_loss_normalize_false": softmax_loss("loss_param { normalize: false }"),
    "softmax_loss_normalize_true": softmax_loss("loss_param { normalize: true ignore_label: 0 }"),
    "softmax_loss_axis": softmax_loss(
        "softmax_param { axis: 2 } loss_param { normalization: BATCH_SIZE }", (2, 2, 3, 2), (2, 2, 2)
    ),
    "euclidean_loss": [learned("a", SMALL), learned("b", (2, 12)), layer("it", "EuclideanLoss", "a b", "loss")],
    "accuracy": accuracy("", (16, 3), (16,)),
    "accuracy_top_k": accuracy("top_k: 2", (16, 5), (16,)),
    "accuracy_ignoring": accuracy("ignore_label: 2", (4, 3, 2, 2), (4, 2, 2)),
    "accuracy_axis": accuracy("axis: 2", (4, 4, 3), (4, 4)),
    "shared_parameters": [
        learned("a", (3, 4)),
        dense("first", "a", "h", "param { name: 'w' } param { name: 'b' }"),
        layer("tanh", "TanH", "h", "h"),
        dense("second", "h", "y", "param { name: 'w' }"),
        probe("y"),
    ],
    "propagate_down": [
        learned("a", (3, 4)),
        dense("first", "a", "h"),
        dense("second", "h", "g", "propagate_down: false"),
        layer("it", "Eltwise", "g a", "y"),
        probe("y"),
    ],
    "loss_on_inner_blob": [
        learned("a", (3, 4)),
        dense("first", "a", "h", "loss_weight: 0.5"),
        dense("it", "h", "y"),
        probe("y"),
    ],
    "residual_block_in_place": [
        learned("a", (2, 3, 4, 4)),
        layer(
            "conv", "Convolution", "a", "h", "convolution_param { num_output: 3 kernel_size: 3 pad: 1 bias_term: 0 }"
        ),
        layer("norm", "BatchNorm", "h", "h"),
        layer("scale", "Scale", "h", "h", "scale_param { bias_term: true }"),
        layer("relu", "ReLU", "h", "h"),
        layer("sum", "Eltwise", "a h", "s"),
        layer("relu2", "ReLU", "s", "s"),
        layer("pool", "Pooling", "s", "y", "pooling_param { kernel_size: 3 stride: 2 }"),
        probe("y"),
    ],
}
