#include "tests/fuzz/annotated_text.h"
#include "tests/fuzz/target.h"

namespace kronika::fuzz {

std::vector<std::string> seeds() {
  return {R"({"id":1,"text":"v Brně","entities":[{"start":2,"end":6,"label":"g"}],"sentences":[[0,1,2,6]]})",
          R"([{"data":{"text":"v Brně"},"annotations":[{"result":[{"value":{"start":1,"end":6,"labels":["g"]}}]}]}])",
          R"([{"id":3,"text":"Dr. A. Hus","ner":[{"start":0,"end":6,"text":"Dr. A.","labels":["p"]}]}])",
          R"({"documents":[{"sentences":[{"words":[{"word":"Tartu","ner_1":"B-ORG","ner_2":"B-GPE"}]}]}]})"};
}

void read(std::string_view input, const Path& /*scratch*/) {
  check_segments(data::parse_documents(input, "input", {}));
}

}  // namespace kronika::fuzz
