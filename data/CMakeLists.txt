find_package(ICU REQUIRED COMPONENTS uc)
find_package(Boost 1.81 CONFIG REQUIRED)

kronika_library(data SOURCES tokenizer/*.cpp corpus/*.cpp PUBLIC kronika_base PRIVATE ICU::uc Boost::headers)

find_package(pugixml REQUIRED)
kronika_library(annotation SOURCES annotation/*.cpp PUBLIC kronika_data PRIVATE ICU::uc pugixml::pugixml)
