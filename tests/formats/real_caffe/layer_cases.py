"""Small nets that each try one configuration of a layer.

Inputs are Parameter layers, so that they have gradients too. A top is weighed by `probe`, whose weights are random,
so that each of its elements gets a gradient of its own.
"""

IMAGE = (2, 3, 5, 4)
FROZEN = "param { lr_mult: 0 }"


def shape(dims):
    return "shape { " + "".join(f"dim: {dim} " for dim in dims) + "}"


def layer(name, kind, bottoms, tops, rest=""):
    blobs = [f"bottom: '{blob}'" for blob in bottoms.split()] + [f"top: '{blob}'" for blob in tops.split()]
    return " ".join(f"layer {{ name: '{name}' type: '{kind}' {' '.join(blobs)} {rest} }}".split())


def learned(name, dims, rest=""):
    return layer(name, "Parameter", "", name, f"parameter_param {{ {shape(dims)} }} {rest}")


def labels(dims, name="label"):
    """The recorder fills "label" with classes 0 to 2, and "flag" with 0 and 1."""
    return layer(name, "Input", "", name, f"input_param {{ {shape(dims)} }}")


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


def without_gradient(kind, rest, dims=IMAGE):
    return [learned("a", dims), layer("it", kind, "a", "y", rest), probe("a")]


def indexed(kind, bottoms, rest, dims):
    return [labels(dims), layer("it", kind, bottoms, "y", rest), probe("y")]


def loss(kind, rest="", scores=(4, 3, 2, 2), label=(4, 1, 2, 2), target="label"):
    return [learned("a", scores), labels(label, target), layer("it", kind, f"a {target}", "loss", rest)]


def softmax_loss(*arguments):
    return loss("SoftmaxWithLoss", *arguments)


def sigmoid_loss(fields, target="label"):
    return loss("SigmoidCrossEntropyLoss", f"loss_param {{ {fields} }}", (4, 5), (4, 5), target)


def infogain_loss(rest, scores=(4, 3, 2, 2), label=(4, 2, 2)):
    matrix = learned("gains", (3, 3), FROZEN)
    return [learned("a", scores), labels(label), matrix, layer("it", "InfogainLoss", "a label gains", "loss", rest)]


def contrastive_loss(fields):
    pair = layer("it", "ContrastiveLoss", "a b flag", "loss", f"contrastive_loss_param {{ {fields} }}")
    return [learned("a", (8, 3)), learned("b", (8, 3)), labels((8,), "flag"), pair]


def recurrent(kind, x=(4, 2, 3), static=None, states=0):
    """Four steps of two streams by default. `states` is the number of those that are exposed."""
    inputs = {"a": x, "b": static} if static else {"a": x}
    inputs.update(dict.fromkeys("hc"[:states], (1, x[1], 2)))
    tops = "yzw"[: 1 + states]
    bottoms = " ".join(["a", "flag", *list(inputs)[1:]])
    fields = f"recurrent_param {{ num_output: 2 expose_hidden: {int(states > 0)} }}"
    # Caffe passes no gradient through the exposed states.
    sources = [learned(name, dims, FROZEN if name in "hc" else "") for name, dims in inputs.items()]
    return [*sources, labels(x[:2], "flag"), layer("it", kind, bottoms, " ".join(tops), fields), probe("y")]


def accuracy(fields, scores, label, tops="accuracy"):
    return [
        *softmax_loss("softmax_param { axis: -1 }" if "axis" in fields else "", scores, label),
        layer("accuracy", "Accuracy", "a label", tops, f"accuracy_param {{ {fields} }}"),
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
deconvolution = with_param("Deconvolution", "convolution_param")
im2col = with_param("Im2col", "convolution_param")
crop = with_param("Crop", "crop_param")
power = with_param("Power", "power_param")
prelu = with_param("PReLU", "prelu_param")
reduction = with_param("Reduction", "reduction_param")
mvn = with_param("MVN", "mvn_param")
spp = with_param("SPP", "spp_param")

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
    "accuracy_of_each_class": accuracy("top_k: 2", (8, 4, 2), (8, 2), "accuracy z"),
    "deconvolution": deconvolution("num_output: 2 kernel_size: 4 stride: 2 pad: 1", SMALL),
    "deconvolution_grouped": deconvolution("num_output: 6 group: 3 kernel_size: 2 stride: 3 bias_term: false", SMALL),
    "deconvolution_dilated": deconvolution("num_output: 2 kernel_h: 2 kernel_w: 3 dilation: 2", SMALL),
    "deconvolution_3d": deconvolution("num_output: 2 kernel_size: 2 stride: 2", (1, 3, 2, 1, 2)),
    "im2col": im2col("kernel_size: 2", (2, 2, 3, 3)),
    "im2col_padded_strided": im2col("kernel_h: 3 kernel_w: 2 pad: 1 stride: 2 dilation: [1, 2]", (1, 2, 5, 4)),
    "spp": spp("pyramid_height: 3", PLANE),
    "spp_average": spp("pyramid_height: 2 pool: AVE", PLANE),
    "spp_one_level": spp("pyramid_height: 1", SMALL),
    "crop": crop("offset: 1", IMAGE, SMALL),
    "crop_channels": crop("axis: 1 offset: [1, 2, 0]", IMAGE, (1, 2, 2, 3)),
    "crop_3d": crop("axis: -3", (1, 2, 3, 3, 3), (1, 1, 2, 1, 2)),
    "tile": single("Tile", "tile_param { tiles: 2 }", SMALL),
    "tile_last_axis": single("Tile", "tile_param { axis: -1 tiles: 3 }", (2, 3)),
    "batch_reindex": [learned("a", (3, 2, 2)), *indexed("BatchReindex", "a label", "", (5,))],
    "embed": indexed("Embed", "label", "embed_param { input_dim: 4 num_output: 3 }", (3, 2)),
    "embed_without_bias": indexed("Embed", "label", "embed_param { input_dim: 3 num_output: 2 bias_term: 0 }", (5,)),
    "prelu": prelu("", SMALL),
    "prelu_shared": prelu("channel_shared: true", SMALL),
    "prelu_matrix": prelu("", (4, 3)),
    "elu": single("ELU", "elu_param { alpha: 0.7 }", SMALL),
    "abs_val": single("AbsVal", "", SMALL),
    "bnll": single("BNLL", "", SMALL),
    "exp": single("Exp", "", SMALL),
    "exp_settings": single("Exp", "exp_param { base: 3 scale: -0.5 shift: 1 }", SMALL),
    "log": single("Log", "log_param { shift: 2 }", SMALL),
    "log_settings": single("Log", "log_param { base: 10 scale: -0.5 shift: 1 }", SMALL),
    "power_square": power("power: 2 scale: 0.5 shift: -0.25", SMALL),
    "power_cube": power("power: 3", SMALL),
    "power_inverse_root": power("power: -0.5 shift: 2", SMALL),
    "power_zero": power("power: 0", SMALL),
    "threshold": without_gradient("Threshold", "threshold_param { threshold: 0.3 }", SMALL),
    "arg_max": without_gradient("ArgMax", ""),
    "arg_max_with_values": without_gradient("ArgMax", "argmax_param { top_k: 3 out_max_val: true }", (2, 400)),
    "arg_max_axis": without_gradient("ArgMax", "argmax_param { axis: 1 top_k: 2 }", SMALL),
    "arg_max_axis_values": without_gradient("ArgMax", "argmax_param { axis: -1 out_max_val: true }", SMALL),
    "reduction_sum": [learned("a", SMALL), layer("it", "Reduction", "a", "y", "loss_weight: 0.5")],
    "reduction_mean": reduction("operation: MEAN axis: 2 coeff: -2", SMALL),
    "reduction_asum": reduction("operation: ASUM axis: 1", SMALL),
    "reduction_sumsq": reduction("operation: SUMSQ axis: -1 coeff: 0.5", SMALL),
    "mvn": mvn("", (2, 2, 3, 2)),
    "mvn_across_channels": mvn("across_channels: true", SMALL),
    "mvn_mean_only": mvn("normalize_variance: false", SMALL),
    "sigmoid_loss": sigmoid_loss("", "flag"),
    "sigmoid_loss_valid": sigmoid_loss("ignore_label: 2 normalization: VALID"),
    "sigmoid_loss_full": sigmoid_loss("ignore_label: 2 normalization: FULL"),
    "sigmoid_loss_normalize_true": sigmoid_loss("ignore_label: 2 normalize: true"),
    "hinge_loss": loss("HingeLoss", "", (5, 3), (5,)),
    "hinge_loss_l2": loss("HingeLoss", "hinge_loss_param { norm: L2 } loss_weight: 2", (5, 4, 1, 1), (5, 1, 1, 1)),
    "multinomial_logistic_loss": [
        learned("a", (5, 3)),
        labels((5,)),
        layer("softmax", "Softmax", "a", "y"),
        layer("it", "MultinomialLogisticLoss", "y label", "loss"),
    ],
    "infogain_loss": infogain_loss("", (5, 3), (5,)),
    "infogain_loss_valid": infogain_loss("loss_param { ignore_label: 1 }"),
    "infogain_loss_full": infogain_loss("loss_param { ignore_label: 1 normalization: FULL }"),
    "infogain_loss_none": infogain_loss("loss_param { normalization: NONE }"),
    "infogain_loss_axis": infogain_loss(
        "infogain_loss_param { axis: 2 } loss_param { normalization: BATCH_SIZE }", (2, 2, 3, 2), (2, 2, 2)
    ),
    "contrastive_loss": contrastive_loss("margin: 2.2"),
    "contrastive_loss_legacy": contrastive_loss("margin: 5 legacy_version: true"),
    "lstm": recurrent("LSTM"),
    "lstm_one_step": recurrent("LSTM", (1, 3, 2, 2)),
    "lstm_static_input": recurrent("LSTM", static=(2, 2, 2)),
    "lstm_exposed": recurrent("LSTM", static=(2, 3), states=2),
    "rnn": recurrent("RNN"),
    "rnn_static_input": recurrent("RNN", static=(2, 4)),
    "rnn_exposed": recurrent("RNN", states=1),
    "lstm_unit": [
        learned("a", (1, 3, 2)),
        learned("b", (1, 3, 8)),
        labels((1, 3), "flag"),
        layer("it", "LSTMUnit", "a b flag", "y z"),
        *map(probe, "yz"),
    ],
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
