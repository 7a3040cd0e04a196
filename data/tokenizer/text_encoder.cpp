#include "data/tokenizer/text_encoder.h"

#include <algorithm>
#include <cstring>

#include "data/tokenizer/parts.h"
#include "data/tokenizer/unicode.h"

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
      reading_(&tokenizer_.parts_->reading(special_text)),
      words_(tokenizer_.parts_->definition.pre_tokenizer),
      byte_words_(tokenizer_.add_prefix_space_),
      hash_shift_(64 - cache_bits),
      cache_(size_t{1} << cache_bits) {}

/// Calls `on_words` whenever `words_` holds the words of a stretch, and `on_token` for the added tokens between.
template <class OnWords, class OnToken>
void TextEncoder::split(AlignedView text, OnWords on_words, OnToken on_token) {
  AlignedView normal;
  const auto on_normal_text = [&](std::string_view stretch) {
    words_.split(normal.part(stretch));
    on_words();
  };
  const auto on_normal_token = [&](int32_t id, std::string_view token) { on_token(id, normal.part(token)); };
  const auto on_raw_text = [&](std::string_view stretch) {
    normal = tokenizer_.parts_->normalizer.apply(text.part(stretch), normalized_);
    reading_->in_normalized_text.split(normal.text, std::ref(on_normal_text), std::ref(on_normal_token));
  };
  const auto on_raw_token = [&](int32_t id, std::string_view token) { on_token(id, text.part(token)); };
  reading_->in_raw_text.split(text.text, std::ref(on_raw_text), std::ref(on_raw_token));
}

void TextEncoder::append(std::string_view text, std::vector<int32_t>& ids) {
  const auto on_words = [&] {
    if (!tokenizer_.is_byte_level()) return append_words(words_, ids);
    for (size_t i = 0; i < words_.size(); ++i) {
      byte_words_.split(words_[i]);
      append_words(byte_words_, ids);
    }
  };
  split({text}, on_words, [&](int32_t id, AlignedView) { ids.push_back(id); });
}

std::vector<PlacedToken> TextEncoder::place(std::string_view text) {
  std::vector<uint32_t> origins;
  for (uint32_t number = 0; origins.size() < text.size(); ++number) {
    origins.insert(origins.end(), first_character(text.substr(origins.size())).bytes, number);
  }
  std::vector<PlacedToken> tokens;
  const auto place_byte_words = [&](AlignedView word) {
    byte_words_.split(word.text);
    AlignedText spaced;
    if (byte_words_[0].front() != word.text.front()) spaced.append(" ", word, 0);
    spaced.append(word);
    for (size_t i = 0, begin = 0; i < byte_words_.size(); begin += byte_words_[i++].size()) {
      place_word(spaced.view().part(begin, begin + byte_words_[i].size()), tokens);
    }
  };
  const auto on_words = [&] {
    for (size_t i = 0; i < words_.size(); ++i) {
      tokenizer_.is_byte_level() ? place_byte_words(words_.aligned(i)) : place_word(words_.aligned(i), tokens);
    }
  };
  split({text, origins}, on_words, [&](int32_t id, AlignedView token) { add_placed(id, token, tokens); });
  return tokens;
}

void TextEncoder::place_word(AlignedView word, std::vector<PlacedToken>& tokens) const {
  std::vector<int32_t> ids(word.text.size());
  std::vector<uint32_t> ends(word.text.size());
  const size_t count = reading_->model->encode(word.text, ids, ends);
  for (size_t i = 0; i < count; ++i) add_placed(ids[i], word.part(i > 0 ? ends[i - 1] : 0, ends[i]), tokens);
}

void TextEncoder::add_placed(int32_t id, AlignedView token, std::vector<PlacedToken>& tokens) const {
  PlacedToken placed{id, token.origins.front(), token.origins.back() + 1};
  if (tokenizer_.is_byte_level() && tokenizer_.parts_->definition.trim_offsets) {
    // An added token gives up all white space, any other only U+0020, and a first token keeps a prefix space.
    const std::string_view text = token.text;
    const bool added = tokenizer_.parts_->tokens[id].added;
    const size_t first = added ? text.size() - without_leading_space(text).size() : text.find_first_not_of(' ');
    const size_t last = added ? without_trailing_space(text).size() : text.find_last_not_of(' ') + 1;
    const size_t leading = count_characters(text.substr(0, first));
    const size_t trailing = count_characters(text.substr(last));
    const bool is_prefix = leading == 1 && tokenizer_.add_prefix_space_ && (tokens.empty() || placed.begin == 0);
    if (!is_prefix) placed.begin = std::min<size_t>(placed.begin + leading, placed.end);
    if (trailing <= placed.end) placed.end = std::max<size_t>(placed.end - trailing, placed.begin);
  }
  tokens.push_back(placed);
}

template <class Words>
void TextEncoder::append_words(const Words& words, std::vector<int32_t>& ids) {
  for (size_t first = 0; first < words.size(); first += kGroupWords) {
    append_group(words, first, std::min(kGroupWords, words.size() - first), ids);
  }
}

template <class Words>
void TextEncoder::append_group(const Words& words, size_t first, size_t count, std::vector<int32_t>& ids) {
  std::array<Key, kGroupWords> keys;
  std::array<Entry*, kGroupWords> entries;
  size_t bytes = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view word = words[first + i];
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
    const std::string_view word = words[first + i];
    const size_t size = reading_->model->encode(word, {output, word.size()}, {});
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
