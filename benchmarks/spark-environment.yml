# Spark with PyTorch, for benchmarks/spark.
name: convoy-spark-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python 3.13.*
  - pytorch-cpu 2.14.1
  - gxx >=14,<17 # For torch.compile.
  - openjdk =17
  - pyspark >=4,<5
  - pyarrow >=21
  - pandas >=2.2,<3
  - numpy >=2
  - pillow >=11
