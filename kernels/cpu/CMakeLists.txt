# Adds the CPU back end to kronika_kernels.
