# The linters that `make lint` runs.
name: kronika-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-format 20.*
  - clang-tools 20.*
  - clang-20  # the built-in headers, without which clang-tidy parses nothing
  - llvm-openmp 20.*
  - shellcheck
