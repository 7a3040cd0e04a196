# Adds the CUDA back end to kronika_gpu, as an object library.
