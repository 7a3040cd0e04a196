#include <algorithm>

#include "tests/fuzz/annotated_text.h"
#include "tests/fuzz/target.h"

namespace kronika::fuzz {

std::vector<std::string> seeds() {
  return {"Žil dne 10. června Jan\nHus.\fT1\tPER 19 22;23 26\tJan Hus\nT2\tt 8 18\nA1\tSure T1\n"};
}

void read(std::string_view input, const Path& /*scratch*/) {
  const size_t end = std::min(input.find('\f'), input.size());  // of the text, which the annotations follow
  check_segments(data::parse_documents(input.substr(end), "input.ann", {}, input.substr(0, end)));
}

}  // namespace kronika::fuzz
