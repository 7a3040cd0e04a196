# The linters that `make lint` runs.
name: kronika-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-format 20.*
  - clang-tools 20.*
  - shellcheck
