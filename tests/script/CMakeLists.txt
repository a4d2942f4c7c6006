nnp_pytest(script)
