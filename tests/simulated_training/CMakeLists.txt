if(NOT KRONIKA_CUDA)
  return()
endif()

# Takes NCCL's name, so that a program that has it preloaded never looks for the real one.
add_library(kronika_nccl_stand_in SHARED nccl_stand_in.cpp)
target_include_directories(kronika_nccl_stand_in SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
target_link_libraries(kronika_nccl_stand_in PRIVATE kronika_options kronika_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(kronika_nccl_stand_in PROPERTIES OUTPUT_NAME nccl SOVERSION 2)

kronika_test(simulated_training kronika_fixed_task kronika_workspace kronika_simulator)
target_compile_options(simulated_training_test PRIVATE -O0)
target_compile_definitions(simulated_training_test PRIVATE
  KRONIKA_SIMULATED_PROGRAM="$<TARGET_FILE:kronika_simulated>" KRONIKA_NCCL_STAND_IN="$<TARGET_FILE:kronika_nccl_stand_in>")
add_dependencies(simulated_training_test kronika kronika_simulated kronika_nccl_stand_in)
