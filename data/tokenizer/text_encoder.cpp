#include "data/tokenizer/text_encoder.h"

#include <algorithm>
#include <cstring>

#include "data/tokenizer/parts.h"

namespace kronika::data {
namespace {

/// Words are looked up in groups, so that their entries come from memory together.
constexpr size_t kGroupWords = 64;
constexpr size_t kLongestCachedWord = 23;
static_assert(kLongestCachedWord < WordSplitter::kReadableBytes);

constexpr auto kKeyMasks = [] {
  std::array<std::array<uint64_t, 3>, kLongestCachedWord + 2> masks{};
  for (size_t size = 0; size < masks.size(); ++size) {
    for (size_t byte = 0; byte < std::min(size, kLongestCachedWord); ++byte) {
      masks[size][byte / 8] |= uint64_t{0xFF} << (byte % 8 * 8);
    }
  }
  return masks;
}();

/// A word that is too long gets a key that is never stored.
std::array<uint64_t, 3> key_of(std::string_view word) {
  const uint64_t size = std::min(word.size(), kLongestCachedWord + 1);
  const auto part = [&](size_t index) {
    uint64_t bytes = 0;
    std::memcpy(&bytes, word.data() + index * sizeof bytes, sizeof bytes);
    return bytes & kKeyMasks[size][index];
  };
  return {part(0), part(1), part(2) | size << 56};
}

uint64_t hash_of(const std::array<uint64_t, 3>& key) {
  return key[0] * 0x9e3779b97f4a7c15ULL + key[1] * 0xbf58476d1ce4e5b9ULL + key[2] * 0x94d049bb133111ebULL;
}

}  // namespace

TextEncoder::TextEncoder(Tokenizer tokenizer, SpecialText special_text, int cache_bits)
    : tokenizer_(std::move(tokenizer)),
      special_text_(special_text),
      words_(tokenizer_.parts_->definition.add_prefix_space),
      hash_shift_(64 - cache_bits),
      cache_(size_t{1} << cache_bits) {}

void TextEncoder::append(std::string_view text, std::vector<int32_t>& ids) {
  const auto on_text = [&](std::string_view stretch) {
    words_.split(stretch);
    for (size_t first = 0; first < words_.size(); first += kGroupWords) {
      append_words(first, std::min(kGroupWords, words_.size() - first), ids);
    }
  };
  tokenizer_.parts_->finder(special_text_).split(text, on_text, [&](int32_t id) { ids.push_back(id); });
}

void TextEncoder::append_words(size_t first, size_t count, std::vector<int32_t>& ids) {
  std::array<Key, kGroupWords> keys;
  std::array<Entry*, kGroupWords> entries;
  size_t bytes = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view word = words_[first + i];
    keys[i] = key_of(word);
    entries[i] = &cache_[hash_of(keys[i]) >> hash_shift_];
    __builtin_prefetch(entries[i]);
    bytes += word.size();
  }

  const size_t before = ids.size();
  ids.resize(before + bytes + Entry().ids.size());  // an entry's ids are always copied whole
  int32_t* output = ids.data() + before;
  for (size_t i = 0; i < count; ++i) {
    Entry& entry = *entries[i];
    const Key& key = keys[i];
    if (((entry.key[0] ^ key[0]) | (entry.key[1] ^ key[1]) | (entry.key[2] ^ key[2])) == 0) [[likely]] {
      std::memcpy(output, entry.ids.data(), sizeof entry.ids);
      output += entry.count;
      entry.used_again = true;
      continue;
    }
    const std::string_view word = words_[first + i];
    const size_t size = tokenizer_.parts_->model.encode(word, {output, word.size()});
    // An entry that has served gets a second chance, so that rare words do not drive out common ones.
    if (word.size() <= kLongestCachedWord && size <= entry.ids.size() && !std::exchange(entry.used_again, false)) {
      entry.key = key;
      entry.count = size;
      std::memcpy(entry.ids.data(), output, sizeof entry.ids);
    }
    output += size;
  }
  ids.resize(output - ids.data());
}

}  // namespace kronika::data
