# Everything that builds and tests kronika on the CPU.
name: kronika
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx 14.*
  - gcc 14.*
  - sysroot_linux-64 2.28.*
  - cmake >=3.28
  - ninja
  - pkg-config
  - patchelf
  - onednn * *omp*
  - libhwy
  - mpich
  - nlohmann_json
  - yaml-cpp
  - cli11
  - fmt
  - icu
  - libarchive
  - xxhash
  - libcrc32c
  - eigen
  - libboost-devel
  - gtest
  - gmock
  - benchmark
