if(NOT KRONIKA_CUDA)
  return()
endif()
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
find_path(CUTE_INCLUDE_DIR cute/layout.hpp REQUIRED)

# Compiles kernels for the host. The sanitizer's alignment checks call the simulator, and need no library.
add_library(kronika_simulated_language INTERFACE)
target_compile_options(kronika_simulated_language INTERFACE
  -iquote${CMAKE_CURRENT_SOURCE_DIR}/shadow -fsanitize=alignment -fno-sanitize-recover=alignment
  -fno-strict-aliasing -fno-math-errno -fno-plt -Wno-unknown-pragmas)
target_link_libraries(kronika_simulated_language INTERFACE kronika_cuda_headers Boost::headers)

# The stand-ins of CUDA's runtime and of cuBLASLt.
add_library(kronika_simulated_runtime OBJECT
  cublas_lt.cpp fragments.cpp grid.cpp instructions.cpp machine.cpp memory.cpp product.cpp runtime.cpp simulator.cpp)
target_include_directories(kronika_simulated_runtime SYSTEM PRIVATE ${CUTE_INCLUDE_DIR})
target_compile_options(kronika_simulated_runtime PRIVATE -O2)
set_source_files_properties(fragments.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(kronika_simulated_runtime PUBLIC kronika_tensor kronika_cuda_headers Boost::context)

file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cuda/*.cu ${PROJECT_SOURCE_DIR}/kernels/cuda/*.cpp)
list(FILTER kernels EXCLUDE REGEX "/cublas_lt.cpp$")
set_source_files_properties(${kernels} ../ptx/probes.cu PROPERTIES LANGUAGE CXX)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(kronika_simulated_kernels OBJECT ${kernels} ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_compile_options(kronika_simulated_kernels PRIVATE -O2)
target_link_libraries(kronika_simulated_kernels PRIVATE kronika_simulated_language kronika_kernels)

# What a program links in place of kronika_gpu.
add_library(kronika_simulator INTERFACE)
target_sources(kronika_simulator INTERFACE
  $<TARGET_OBJECTS:kronika_simulated_runtime> $<TARGET_OBJECTS:kronika_simulated_kernels>)
target_link_libraries(kronika_simulator INTERFACE kronika_kernels kronika_simulated_runtime)

add_executable(kronika_simulated ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(kronika_simulated PRIVATE kronika_apps kronika_simulator)

if(TARGET kronika_kernel_tests)
  add_executable(kernels_simulated_test simulated_device.cpp)
  target_link_libraries(kernels_simulated_test PRIVATE kronika_kernel_tests kronika_simulator GTest::gtest_main)
  add_test(NAME kernels_simulated COMMAND kernels_simulated_test)
endif()

add_executable(ptx_simulated_test ../ptx/probes.cu)
target_link_libraries(ptx_simulated_test PRIVATE kronika_ptx_tests kronika_simulated_language kronika_simulated_runtime)
add_test(NAME ptx_simulated COMMAND ptx_simulated_test)

kronika_test(simulator kronika_simulated_language kronika_simulated_runtime)
