find_package(OpenMP REQUIRED COMPONENTS CXX)

# The tables of cases, which the benchmarks share.
kronika_library(kernel_cases SOURCES cases/*.cpp PUBLIC kronika_kernels PRIVATE OpenMP::OpenMP_CXX)
target_compile_options(kronika_kernel_cases PRIVATE -O1)

# The tests of a back end. A program that links them defines device_under_test().
add_library(kronika_kernel_tests OBJECT verify.cpp small_cases.cpp)
target_link_libraries(kronika_kernel_tests PUBLIC kronika_kernel_cases kronika_reference kronika_test_support)
set_target_properties(kronika_kernel_cases kronika_kernel_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

find_package(hwy CONFIG REQUIRED)
kronika_test(kernels kronika_kernel_tests kronika_gpu hwy::hwy)
set_tests_properties(kernels PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

if(KRONIKA_CUDA)
  add_executable(kernels_gpu_test gpu_main.cpp)
  target_link_libraries(kernels_gpu_test PRIVATE kronika_kernel_tests kronika_gpu)
  add_test(NAME kernels_gpu COMMAND kernels_gpu_test)
  set_tests_properties(kernels_gpu PROPERTIES SKIP_RETURN_CODE 77)
endif()
