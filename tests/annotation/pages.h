#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "data/annotation/rendering.h"

namespace kronika::testing {

inline std::string page_xml(std::string_view content, std::string_view version = "2019-07-15") {
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/{}"><Metadata><Creator>a</Creator></Metadata>
<Page imageFilename="scan.jpg" imageWidth="800" imageHeight="900">{}</Page></PcGts>
)",
      version, content);
}

inline std::string text_equiv(std::string_view text, std::string_view attributes = "") {
  return fmt::format("<TextEquiv {}><Unicode>{}</Unicode></TextEquiv>", attributes, data::escaped(text));
}

/// Line N has the id `IDlN` and is at the height 10 N.
inline std::string page_region(std::string_view id, const std::vector<std::string>& lines,
                               std::string_view confidence = "") {
  std::string region = fmt::format(R"(<TextRegion id="{}">)", id);
  for (size_t index = 0; index < lines.size(); ++index) {
    region += fmt::format(R"(<TextLine id="{0}l{1}"><Coords points="5,{1}0 105,{1}0 105,{1}8 5,{1}8"/>{2}</TextLine>)",
                          id, index + 1,
                          text_equiv(lines[index], confidence.empty() ? "" : fmt::format(R"(conf="{}")", confidence)));
  }
  return region + "</TextRegion>\n";
}

inline std::string alto_xml(std::string_view blocks, std::string_view before_layout = "",
                            std::string_view attributes = R"(xmlns="http://www.loc.gov/standards/alto/ns-v4#")") {
  return fmt::format(
      R"(<alto {}>{}<Layout><Page WIDTH="800" HEIGHT="900"><PrintSpace>{}</PrintSpace></Page></Layout></alto>)",
      attributes, before_layout, blocks);
}

inline std::string alto_word(std::string_view text, int x, int y, std::string_view attributes = "") {
  return fmt::format(R"(<String CONTENT="{}" HPOS="{}" VPOS="{}" WIDTH="30" HEIGHT="8" {}/>)", data::escaped(text), x,
                     y, attributes);
}

/// From the content of each line.
inline std::string alto_block(const std::vector<std::string>& lines, std::string_view attributes = "") {
  std::string block = fmt::format("<TextBlock {}>", attributes);
  for (const std::string& line : lines) block += fmt::format("<TextLine>{}</TextLine>", line);
  return block + "</TextBlock>";
}

}  // namespace kronika::testing
