kronika_test(annotation kronika_ner kronika_gpu)
target_compile_definitions(annotation_test PRIVATE KRONIKA_CMAKE="${CMAKE_COMMAND}")
add_dependencies(annotation_test kronika)
