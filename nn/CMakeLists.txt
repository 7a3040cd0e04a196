kronika_library(nn PUBLIC kronika_kernels kronika_data)
