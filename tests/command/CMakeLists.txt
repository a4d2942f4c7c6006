nnp_pytest(command)
