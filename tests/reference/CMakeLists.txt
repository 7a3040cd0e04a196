find_package(Eigen3 REQUIRED NO_MODULE)

kronika_library(reference PUBLIC kronika_kernels Eigen3::Eigen)
set_target_properties(kronika_reference PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)  # Eigen is parsed once
target_compile_options(kronika_reference PRIVATE -O1)
