nnp_test(sampler engine)
