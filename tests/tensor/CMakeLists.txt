kronika_test(tensor kronika_tensor kronika_gpu)
