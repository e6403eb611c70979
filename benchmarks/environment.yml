# What Convoy is measured and tested against.
name: convoy-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python 3.13.*
  - pytorch-cpu 2.14.1
  - gxx >=14,<17 # For torch.compile.
  - numpy >=2
  - pillow >=11 # For benchmarks/images.
  - safetensors >=0.4
  - pip
  # conda-forge's builds of these would pull in an older PyTorch or Python.
  - pip:
      - onnx >=1.22,<2
      - onnxruntime >=1.24,<2
      - onnxscript >=0.7,<1
      - tensorboard >=2.20,<3
      - timm >=1.0.20,<2
      - torchvision ==0.29.*
