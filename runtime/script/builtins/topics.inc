// One line for each file of builtins, in the manual's order.
NNP_TOPIC(core)
NNP_TOPIC(networks)
NNP_TOPIC(files)
NNP_TOPIC(optimisation)
NNP_TOPIC(sampling)
NNP_TOPIC(probability)
NNP_TOPIC(expectation)
NNP_TOPIC(recommendation)
