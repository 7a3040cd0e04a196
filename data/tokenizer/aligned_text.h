#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kronika::data {

/// UTF-8 text and, where offsets are wanted, the number of the original character that each byte comes from.
struct AlignedView {
  std::string_view text;
  std::span<const uint32_t> origins;

  AlignedView part(size_t begin, size_t end) const {
    return {text.substr(begin, end - begin), origins.empty() ? origins : origins.subspan(begin, end - begin)};
  }
  /// `within` lies in `text`.
  AlignedView part(std::string_view within) const {
    const size_t begin = within.data() - text.data();
    return part(begin, begin + within.size());
  }
};

struct AlignedText {
  std::string text;
  std::vector<uint32_t> origins;

  AlignedView view() const { return {text, origins}; }
  void clear() {
    text.clear();
    origins.clear();
  }
  void append(AlignedView more) {
    text += more.text;
    if (!more.origins.empty()) origins.insert(origins.end(), more.origins.begin(), more.origins.end());
  }
  /// Appends text that comes from the byte of `source` at `position`.
  void append(std::string_view more, AlignedView source, size_t position) {
    text += more;
    if (!source.origins.empty()) origins.insert(origins.end(), more.size(), source.origins[position]);
  }
};

}  // namespace kronika::data
