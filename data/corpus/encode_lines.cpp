#include "data/corpus/encode_lines.h"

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
  LineEncoder(const Tokenizer& tokenizer, std::span<const Digits> digits,
              const std::function<void(std::string_view)>& write)
      : encoder_(tokenizer, SpecialText::token), digits_(digits), write_(write) {}

  void process(const TextBatch& batch) override {
    output_.clear();
    for (const TextBatch::Line& line : batch.lines) {
      ids_.clear();
      encoder_.append(batch.text_of(line), ids_);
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
  }

  void commit() override { write_(output_); }

 private:
  TextEncoder encoder_;
  std::span<const Digits> digits_;
  const std::function<void(std::string_view)>& write_;
  std::vector<int32_t> ids_;
  std::string output_;
};

}  // namespace

void encode_lines(const Tokenizer& tokenizer, std::span<const InputFile> files, int threads,
                  const std::function<void(std::string_view)>& write) {
  const std::vector<Digits> digits = digits_of_ids(tokenizer.size());
  process_text(files, TextLayout::lines, threads, "encoding",
               [&] { return std::make_unique<LineEncoder>(tokenizer, digits, write); });
}

}  // namespace kronika::data
