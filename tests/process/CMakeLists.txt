nnp_pytest(process)
