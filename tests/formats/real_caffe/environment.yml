# Real Caffe, to compare with. Neither Convoy nor its ordinary tests need it.
name: convoy-caffe
channels:
  - conda-forge
  - nodefaults
dependencies:
  - caffe =1.0
  - python =3.6
  - opencv =4.5
