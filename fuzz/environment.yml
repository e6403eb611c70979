# The compiler of fuzz/run: libFuzzer comes only with clang.
name: convoy-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang 22.1.*
  - clangxx 22.1.*
  - compiler-rt 22.1.*
