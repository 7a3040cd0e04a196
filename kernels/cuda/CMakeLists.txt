file(GLOB sources CONFIGURE_DEPENDS *.cu *.cpp)
add_library(kronika_cuda_kernels OBJECT ${sources})
target_link_libraries(kronika_cuda_kernels PRIVATE kronika_tensor kronika_cuda_headers)
# A kernel that spills registers or keeps an array in local memory fails the build.
target_compile_options(kronika_cuda_kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xptxas=--warn-on-spills,--warn-on-local-memory-usage,--warning-as-error>")

target_sources(kronika_gpu INTERFACE $<TARGET_OBJECTS:kronika_cuda_kernels>)
add_dependencies(kronika_gpu kronika_cuda_kernels)
