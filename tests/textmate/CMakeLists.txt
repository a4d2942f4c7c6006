nnp_pytest(textmate)
