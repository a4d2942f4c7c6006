nnp_test(array array)
