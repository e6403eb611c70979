# What Convoy is measured against. torchvision is absent on purpose: it would pull in an older PyTorch.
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
