kronika_library(kernels PUBLIC kronika_tensor)
add_subdirectory(cpu)
if(KRONIKA_CUDA)
  target_link_libraries(kronika_kernels PRIVATE kronika_cuda_headers ${CMAKE_DL_LIBS})  # NVTX loads its tool
  add_subdirectory(cuda)
endif()
