kronika_test(base kronika_base)
