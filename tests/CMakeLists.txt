find_package(GTest REQUIRED)

kronika_library(test_support SOURCES support/*.cpp PUBLIC kronika_base GTest::gtest GTest::gmock)
target_compile_options(kronika_test_support PUBLIC -O1)
target_compile_definitions(kronika_test_support PRIVATE
  KRONIKA_SOURCE_DIR="${PROJECT_SOURCE_DIR}" KRONIKA_PROGRAM="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kronika")

# kronika_test(NAME [library...]): the program NAME_test, from the *_test.cpp files of the current folder.
function(kronika_test name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} kronika_test_support GTest::gtest_main)
  kronika_unity(${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
