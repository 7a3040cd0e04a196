# Everything that builds and tests kronika on the CPU.
name: kronika
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx >=13,<15  # 13 only for CUDA before 12.8
  - gcc >=13,<15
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
  - libarchive * lgpl*  # the build without GPL parts, since the package carries it
  - libcurl
  - openssl
  - pugixml
  - cpp-httplib >=0.43
  - xxhash
  - libcrc32c
  - eigen
  - libboost-devel
  - gtest
  - gmock
  - benchmark
