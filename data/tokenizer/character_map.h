#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kronika::data {

/// SentencePiece's precompiled normalisation rules: a double-array trie whose leaves point into a list of texts.
class CharacterMap {
 public:
  explicit CharacterMap(std::string_view precompiled);

  /// What the shortest rule that starts `text` puts in its place.
  std::optional<std::string_view> find(std::string_view text) const;

 private:
  uint32_t unit_at(size_t node) const { return node < units_.size() ? units_[node] : 0; }

  std::vector<uint32_t> units_;
  std::string replacements_;  // each ends with a zero byte
};

}  // namespace kronika::data
