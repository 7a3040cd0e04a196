#include "tests/fuzz/annotated_text.h"
#include "tests/fuzz/target.h"

namespace kronika::fuzz {

std::vector<std::string> seeds() {
  return {"-DOCSTART- O\nJan B-P|B-pf\nŽižka I-P\n. . O\n\n# O\n", "#\turl\n1\tv\tO\tO\n2\tBrně\tS-LOC\tU-ORG\n",
          "TOKEN\tNE-COARSE-LIT\tMISC\n# document_id = a\nDr\tB-p\tNoSpaceAfter\n.\tI-p\tEndOfSentence\n",
          "# newdoc\n1\tJan\t_\t_\t_\t_\t_\t_\t_\tNE=P_1-pf_2|SpaceAfter=No\n"};
}

void read(std::string_view input, const Path& /*scratch*/) {
  const auto treatment = input.size() % 2 == 0 ? data::MalformedTags::error : data::MalformedTags::outside;
  check_segments(data::parse_documents(input, "input.conll", {.malformed_tags = treatment}));
}

}  // namespace kronika::fuzz
