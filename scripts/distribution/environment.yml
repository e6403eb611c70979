# What convoy.tar.gz takes from beyond the main environment. Its Python must resolve to the same release as that one's.
name: convoy-dist
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.12,<3.14
  - pandas >=2.2,<3 # PySpark's Arrow functions demand it.
  - setuptools >=70 # For the distutils that PySpark 3.5 imports.
