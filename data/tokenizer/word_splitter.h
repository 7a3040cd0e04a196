#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace kronika::data {

/// Cuts text into the words within which BPE merges, exactly as GPT-2's pattern does:
///   's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
class WordSplitter {
 public:
  /// This many bytes may be read from the start of any word.
  static constexpr size_t kReadableBytes = 32;

  /// With `add_prefix_space`, a text that does not start with a space is given one.
  explicit WordSplitter(bool add_prefix_space) : add_prefix_space_(add_prefix_space) {}

  /// Replaces the words by those of `text`, which is UTF-8 and under 2 GiB.
  void split(std::string_view text);

  size_t size() const { return size_; }
  std::string_view operator[](size_t index) const {
    return {text_.data() + starts_[index], starts_[index + 1] - starts_[index]};
  }

 private:
  bool add_prefix_space_;
  std::string text_;                    // a padded copy
  std::unique_ptr<uint32_t[]> starts_;  // size_ + 1 offsets; the room for a word per byte is never touched
  size_t capacity_ = 0;
  size_t size_ = 0;
};

}  // namespace kronika::data
