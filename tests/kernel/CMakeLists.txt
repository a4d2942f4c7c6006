nnp_test(kernel backend)
