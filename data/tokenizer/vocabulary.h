#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kronika::data {

/// Ids are below this, and so is the number of tokens.
constexpr int32_t kMaxVocabularySize = 1 << 21;

/// Tokens and their ids. Ids may be shared, and may leave holes. It is a hash table with a filter of the tokens'
/// prefixes, which searches as a trie does and is built many times as fast.
class Vocabulary {
 public:
  struct Entry {
    std::string token;
    int32_t id = 0;
    bool replaced = false;  // by a later entry for the same token
  };

  Vocabulary() { reserve(1); }
  void reserve(size_t count);
  void add(std::string token, int32_t id);

  std::optional<int32_t> find(std::string_view token) const;
  bool contains(std::string_view token) const { return find(token).has_value(); }
  /// In the order in which they were added.
  std::span<const Entry> entries() const { return entries_; }

  /// Calls `visit(bytes, id)`, shortest first, wherever `lead` and the first whole characters of `text` make a token.
  template <class Visit>
  void for_each_prefix(std::string_view lead, std::string_view text, Visit visit) const {
    uint64_t hash = hash_of(lead);
    for (size_t bytes = 1; bytes <= text.size(); ++bytes) {
      hash = extended(hash, text[bytes - 1]);
      if (!ends_character(text, bytes)) continue;
      if (!may_be_prefix_[hash >> filter_shift_]) return;
      const uint32_t slot = slots_[slot_of(hash, lead, text.substr(0, bytes))];
      if (slot != kEmptySlot) visit(bytes, entries_[slot % kMaxVocabularySize].id);
    }
  }

 private:
  static constexpr uint32_t kEmptySlot = ~uint32_t{0};

  static uint64_t extended(uint64_t hash, char byte) {
    return ((hash ^ hash >> 32) + static_cast<uint8_t>(byte) + 1) * 0x9e3779b97f4a7c15ULL;
  }
  static bool ends_character(std::string_view text, size_t bytes) {
    return bytes == text.size() || (text[bytes] & 0xC0) != 0x80;
  }
  static uint64_t hash_of(std::string_view text);
  size_t slot_of(uint64_t hash, std::string_view lead, std::string_view rest) const;
  void enter(size_t index);

  std::vector<Entry> entries_;
  std::vector<uint32_t> slots_;      // some bits of the hash above an index into `entries_`
  std::vector<bool> may_be_prefix_;  // by hash
  int filter_shift_ = 0;
};

}  // namespace kronika::data
