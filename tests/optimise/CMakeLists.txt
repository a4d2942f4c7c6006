nnp_test(optimise optimise)
