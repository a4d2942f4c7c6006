nnp_pytest(plot)
