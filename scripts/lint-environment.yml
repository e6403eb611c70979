# The tools of scripts/lint. They have an environment of their own so that users never download them.
name: convoy-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  # A new release of a linter brings new findings, so each is held to one.
  - clang-tools 22.1.*
  - clang-22 # For the compiler's own headers, which clang-tidy needs.
  - ruff 0.16.*
  - mypy 1.20.*
  - shellcheck 0.11.*
  - python 3.13.*
  - numpy >=2
