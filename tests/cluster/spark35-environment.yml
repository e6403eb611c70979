# The oldest Spark and Python that convoy.spark supports.
name: convoy-spark35
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk =17
  - python =3.10
  - pyspark =3.5
  - pyarrow >=14
  - pandas >=2,<3
  - numpy
  - pillow
  - pytest >=8
