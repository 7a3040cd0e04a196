find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(CURL 7.85 REQUIRED)  # only its header: the library is loaded when a model is downloaded

kronika_library(workflow PUBLIC kronika_train PRIVATE OpenSSL::Crypto)
target_include_directories(kronika_workflow SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})

# The body of the job script is a shell file of its own, so that it is linted.
file(READ job_body.sh JOB_BODY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS job_body.sh)
file(CONFIGURE OUTPUT job_body.inc CONTENT "R\"script(@JOB_BODY@)script\"\n" @ONLY)
target_include_directories(kronika_workflow PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
