#include "tensor/safetensors.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/tensor_files.h"

namespace kronika::fuzz {

std::vector<std::string> seeds() { return {read_file("tests/tensor/samples/sample.safetensors")}; }

void read(std::string_view input, const Path& /*scratch*/) { touch(parse_safetensors(bytes_of(input))); }

}  // namespace kronika::fuzz
