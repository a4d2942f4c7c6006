nnp_test(search search)
