"""timm and torchvision, whose nets are the ones that users bring. Import them from here.

PyPI's torchvision loads its detection ops only beside a CUDA build of PyTorch, yet cannot be imported unless two of
them are declared. No net here calls them.
"""

import importlib

import torch

for name in ("nms", "qnms"):
    torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")

torchvision = importlib.import_module("torchvision")
timm = importlib.import_module("timm")
