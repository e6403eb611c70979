# An ssh server for the tests. The system's package would start one on port 22.
name: convoy-ssh
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openssh >=9.6
