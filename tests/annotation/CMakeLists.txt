kronika_test(annotation kronika_ner)
