# The servers and clients of tests/cluster. Hadoop's own jars come through Maven: see hadoop.py.
name: convoy-cluster
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk =17
  - maven >=3.9,<4
  - krb5 >=1.21,<2
  - seaweedfs >=3.80
  - python >=3.12,<3.14
  - pyspark >=4,<5
  - pyarrow >=21
  - pandas >=2.2,<3
  - numpy >=2
  - pillow >=11
  - pytest >=8
