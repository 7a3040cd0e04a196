#include "tensor/pytorch_file.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/tensor_files.h"

namespace kronika::fuzz {

std::vector<std::string> seeds() {
  const Path samples = "tests/tensor/samples";
  return {read_file(samples / "zip.bin"), read_file(samples / "legacy.bin"), read_file(samples / "protocol4.bin")};
}

void read(std::string_view input, const Path& /*scratch*/) { touch(parse_pytorch_file(bytes_of(input))); }

}  // namespace kronika::fuzz
