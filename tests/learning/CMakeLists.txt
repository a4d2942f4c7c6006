nnp_test(learning learning)
nnp_driver_test(learning Driver)
nnp_driver_test(learning Nvrtc)
nnp_race_test(learning)
