#include "tests/fuzz/annotated_text.h"
#include "tests/fuzz/target.h"

namespace kronika::fuzz {

std::vector<std::string> seeds() {
  return {"<P<pf Jan> <ps Žižka>> &amp; C<n_ 4>\n<s PP> .\n",
          "<doc>\n<ne type=\"P\"><ne type=\"pf\">Jan</ne> &#382;</ne> &lt;\n</doc>\n"};
}

void read(std::string_view input, const Path& /*scratch*/) {
  check_segments(data::parse_documents(input, "input", {}));
}

}  // namespace kronika::fuzz
