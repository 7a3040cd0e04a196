kronika_library(fixed_task SOURCES fixed_task.cpp PUBLIC kronika_train)
target_compile_options(kronika_fixed_task PRIVATE -O1)
kronika_test(train kronika_fixed_task kronika_gpu)

add_executable(gradient_probe gradient_probe.cpp)
target_compile_options(gradient_probe PRIVATE -O0)
target_link_libraries(gradient_probe PRIVATE kronika_fixed_task kronika_gpu)
