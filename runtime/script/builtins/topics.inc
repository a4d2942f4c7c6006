// One line for each file of builtins, in the manual's order.
NNP_TOPIC(files)
