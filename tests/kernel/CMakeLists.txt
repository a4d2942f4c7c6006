nnp_test(kernel execute)
