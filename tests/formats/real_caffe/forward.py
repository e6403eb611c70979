"""Runs a net once in real Caffe, and saves its outputs and, as LAYER/0, the first blob of each layer.

Usage: forward.py NET WEIGHTS TRAIN|TEST RESULT.npz [INPUT.npy]
"""

import sys

import caffe
import numpy as np


def main(net_file, weights, phase, result, input_file=None):
    net = caffe.Net(net_file, getattr(caffe, phase), weights=weights)
    if input_file:
        samples = np.load(input_file)
        net.blobs["data"].reshape(*samples.shape)
        net.blobs["data"].data[...] = samples
    first_blobs = {f"{name}/0": blobs[0].data.copy() for name, blobs in net.params.items()}
    np.savez(result, **net.forward(), **first_blobs)


if __name__ == "__main__":
    main(*sys.argv[1:])
