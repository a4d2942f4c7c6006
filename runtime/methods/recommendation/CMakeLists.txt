nnp_library(recommendation USES learning)
