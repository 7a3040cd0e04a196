find_package(LibArchive REQUIRED)

kronika_test(data kronika_data LibArchive::LibArchive)
add_dependencies(data_test kronika)
