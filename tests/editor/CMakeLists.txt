nnp_pytest(editor)
