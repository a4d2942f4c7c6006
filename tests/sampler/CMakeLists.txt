nnp_test(sampler engine)
nnp_driver_test(sampler Driver)
nnp_driver_test(sampler Nvrtc)
nnp_race_test(sampler)
