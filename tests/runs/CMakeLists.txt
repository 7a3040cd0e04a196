# Tests that start the real program.
kronika_library(workspace SOURCES *workspace.cpp PUBLIC kronika_train kronika_test_support)
kronika_test(runs kronika_workspace kronika_annotation kronika_gpu)
target_compile_options(runs_test PRIVATE -O0)
find_package(MPI REQUIRED COMPONENTS C)
target_compile_definitions(runs_test PRIVATE KRONIKA_MPIEXEC="${MPIEXEC_EXECUTABLE}")
add_dependencies(runs_test kronika)
