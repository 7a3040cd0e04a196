find_package(benchmark REQUIRED)

add_executable(kernels_bench kernels_bench.cpp)
target_link_libraries(kernels_bench PRIVATE kronika_kernel_cases kronika_gpu benchmark::benchmark)
target_compile_options(kernels_bench PRIVATE -O1)
add_test(NAME kernels_bench_runs COMMAND kernels_bench --device cpu --benchmark_filter=^Gelu_tiny)
set_tests_properties(kernels_bench_runs PROPERTIES PASS_REGULAR_EXPRESSION "Gelu_tiny_bf16.* GB/s")

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_executable(multiplier_bench multiplier_bench.cpp)
  target_link_libraries(multiplier_bench PRIVATE kronika_base benchmark::benchmark)
endif()
