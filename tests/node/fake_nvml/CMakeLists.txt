# A stand-in for NVIDIA's management library, since few test machines have a GPU.
add_library(fake_nvml MODULE fake_nvml.cc)
