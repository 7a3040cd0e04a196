#include "data/tokenizer/character_map.h"

#include <cstring>

#include "base/error.h"
#include "base/lines.h"

namespace kronika::data {
namespace {

constexpr uint32_t kIsLeaf = 1U << 31;
constexpr uint32_t kHasLeaf = 1U << 8;
constexpr uint32_t kLongOffset = 1U << 9;

uint32_t children_of(uint32_t unit) { return unit >> 10 << ((unit & kLongOffset) != 0 ? 8 : 0); }

void require_intact(bool intact) { require(intact, "the normalizer's precompiled character map is damaged"); }

}  // namespace

CharacterMap::CharacterMap(std::string_view precompiled) {
  uint32_t trie_bytes = 0;
  require_intact(precompiled.size() >= sizeof trie_bytes);
  std::memcpy(&trie_bytes, precompiled.data(), sizeof trie_bytes);
  precompiled.remove_prefix(sizeof trie_bytes);
  require_intact(trie_bytes > 0 && trie_bytes % sizeof(uint32_t) == 0 && trie_bytes <= precompiled.size());
  units_.resize(trie_bytes / sizeof(uint32_t));
  std::memcpy(units_.data(), precompiled.data(), trie_bytes);
  replacements_ = precompiled.substr(trie_bytes);
  require_intact(is_utf8(replacements_));
}

std::optional<std::string_view> CharacterMap::find(std::string_view text) const {
  uint32_t node = children_of(unit_at(0));
  for (const unsigned char byte : text) {
    node ^= byte;
    const uint32_t unit = unit_at(node);
    if (byte == 0 || (unit & (kIsLeaf | 0xFF)) != byte) break;
    node ^= children_of(unit);
    if ((unit & kHasLeaf) == 0) continue;
    const uint32_t start = unit_at(node) & ~kIsLeaf;
    require_intact(start < replacements_.size() && (replacements_[start] & 0xC0) != 0x80);
    return replacements_.c_str() + start;
  }
  return std::nullopt;
}

}  // namespace kronika::data
