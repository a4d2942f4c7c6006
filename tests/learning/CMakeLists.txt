nnp_test(learning learning)
