nnp_test(inference learning)
