nnp_pytest(repl)
