kronika_test(ner kronika_ner kronika_gpu)
add_dependencies(ner_test kronika)
