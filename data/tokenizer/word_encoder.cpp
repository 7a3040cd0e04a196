#include "data/tokenizer/word_encoder.h"

#include "data/tokenizer/text_encoder.h"

namespace kronika::data {

WordEncoder::WordEncoder(const Tokenizer& tokenizer)
    : encoder_(std::make_unique<TextEncoder>(tokenizer.with_prefix_space(), SpecialText::ordinary, /*cache_bits=*/15)),
      unknown_(tokenizer.special().unknown) {}

WordEncoder::~WordEncoder() = default;
WordEncoder::WordEncoder(WordEncoder&&) noexcept = default;
WordEncoder& WordEncoder::operator=(WordEncoder&&) noexcept = default;

void WordEncoder::encode(std::string_view word, std::vector<int32_t>& ids) {
  const size_t before = ids.size();
  encoder_->append(word, ids);
  if (ids.size() == before) ids.push_back(unknown_);
}

}  // namespace kronika::data
