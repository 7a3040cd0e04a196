#include "data/corpus/encode_lines.h"

#include <fmt/format.h>

#include <charconv>
#include <cstring>

#include "data/corpus/text_batches.h"
#include "data/tokenizer/text_encoder.h"

namespace kronika::data {
namespace {

/// An id's digits, with their count in the last byte. Copying them whole is several times as fast as formatting.
using Digits = std::array<char, 8>;
static_assert(kMaxVocabularySize <= 10'000'000);

std::vector<Digits> digits_of_ids(int32_t size) {
  std::vector<Digits> table(size);
  for (int32_t id = 0; id < size; ++id) {
    Digits& digits = table[id];
    digits.back() = static_cast<char>(std::to_chars(digits.data(), &digits.back(), id).ptr - digits.data());
  }
  return table;
}

class LineEncoder : public BatchWorker {
 public:
  LineEncoder(const Tokenizer& tokenizer, std::span<const Digits> digits, bool with_offsets,
              const std::function<void(std::string_view)>& write)
      : encoder_(tokenizer, SpecialText::token), digits_(digits), with_offsets_(with_offsets), write_(write) {}

  void process(const TextBatch& batch) override {
    output_.clear();
    for (const TextBatch::Line& line : batch.lines) {
      with_offsets_ ? print_offsets(batch.text_of(line)) : print_ids(batch.text_of(line));
    }
  }

  void commit() override { write_(output_); }

 private:
  void print_offsets(std::string_view text) {
    const char* gap = "";
    for (const auto [id, begin, end] : encoder_.place(text)) {
      fmt::format_to(std::back_inserter(output_), "{}{}:{}:{}", std::exchange(gap, " "), id, begin, end);
    }
    output_ += '\n';
  }

  void print_ids(std::string_view text) {
    ids_.clear();
    encoder_.append(text, ids_);
    const size_t before = output_.size();
    output_.resize(before + ids_.size() * sizeof(Digits) + 1);
    char* end = output_.data() + before;
    for (const int32_t id : ids_) {
      const Digits digits = digits_[id];
      std::memcpy(end, digits.data(), sizeof digits);
      end += digits.back();
      *end++ = ' ';
    }
    if (!ids_.empty()) --end;
    *end++ = '\n';
    output_.resize(end - output_.data());
  }

  TextEncoder encoder_;
  std::span<const Digits> digits_;
  bool with_offsets_;
  const std::function<void(std::string_view)>& write_;
  std::vector<int32_t> ids_;
  std::string output_;
};

}  // namespace

void encode_lines(const Tokenizer& tokenizer, std::span<const InputFile> files, bool with_offsets, int threads,
                  const std::function<void(std::string_view)>& write) {
  const std::vector<Digits> digits = digits_of_ids(tokenizer.size());
  process_text(files, TextLayout::lines, threads, "encoding",
               [&] { return std::make_unique<LineEncoder>(tokenizer, digits, with_offsets, write); });
}

}  // namespace kronika::data
