kronika_library(optim PUBLIC kronika_nn)
