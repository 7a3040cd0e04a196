# Added to base.yml for the CUDA back end, its simulator and its benchmarks.
name: kronika
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-nvcc
  - cuda-cudart-static
  - cuda-cuobjdump
  - cuda-nvdisasm
  - cuda-nvtx-dev
  - libcublas-dev
  - nccl
  - cutlass
