nnp_test(array array)
nnp_pytest(array.numpy)
