#include <algorithm>

#include "data/corpus/ocr/ocr_file.h"
#include "tests/fuzz/annotated_text.h"
#include "tests/fuzz/target.h"

namespace kronika::fuzz {

std::vector<std::string> seeds() {
  return {R"(<PcGts xmlns="/2019-"><Page><ReadingOrder><OrderedGroup><RegionRefIndexed index="1" regionRef="r"/>
</OrderedGroup></ReadingOrder><TextRegion id="r"><TextLine custom="p {offset:1; length:4; continued:true;}">
<Coords points="1,2 3,4"/><Word><TextEquiv><Unicode>Pra-</Unicode></TextEquiv></Word><TextEquiv conf="0.5">
<Unicode> Pra-</Unicode></TextEquiv></TextLine><TextLine custom="p\u0020 {offset:0; length:2; kronika:1;}"><TextEquiv>
<Unicode>že a</Unicode></TextEquiv></TextLine></TextRegion></Page></PcGts>)",
          R"(<PcGts xmlns="/2010-"><Metadata><Comments>
Entities in text 1 (r): p {offset:0; length:2; kronika:1;}</Comments></Metadata><Page><TextRegion><TextEquiv>
<Unicode>ab-&#10;c</Unicode></TextEquiv></TextRegion></Page></PcGts>)",
          R"(<alto><Tags><NamedEntityTag ID="t" TYPE="g"/></Tags><Layout><Page><TextBlock ID="b" IDNEXT="b"><TextLine>
<String CONTENT="Pž-" SUBS_TYPE="HypPart1" SUBS_CONTENT="Pžá" TAGREFS="t"/><HYP/></TextLine><TextLine>
<String CONTENT="á," SUBS_TYPE="HypPart2"><ALTERNATIVE PURPOSE="p {offset:0; length:1; kronika:1;}"/></String><SP/>
<String CONTENT="x" HPOS="1" VPOS="1" WIDTH="2" HEIGHT="3"/></TextLine></TextBlock></Page></Layout></alto>)"};
}

/// Whatever is read must take an entity over all its text, and give it back.
void read(std::string_view input, const Path& /*scratch*/) {
  std::vector<data::Document> pages = data::parse_documents(input, "input.xml", {.input_format = data::Format::xml});
  check_segments(pages);
  for (data::Document& page : pages) {
    if (page.text.empty()) continue;
    page.entities = {{{0, page.text.size()}, "whole"}};
    const data::Document back = data::parse_documents(data::render_ocr(page), "output.xml", {}).at(0);
    if (std::ranges::count(back.entities, page.entities.front()) == 0) std::abort();
  }
}

}  // namespace kronika::fuzz
