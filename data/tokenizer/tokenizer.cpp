#include "data/tokenizer/tokenizer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/checksum.h"
#include "base/lines.h"
#include "base/log.h"
#include "data/tokenizer/byte_alphabet.h"
#include "data/tokenizer/parts.h"
#include "data/tokenizer/text_encoder.h"
#include "data/tokenizer/tokenizer_files.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {

Tokenizer::Parts::Parts(TokenizerDefinition source)
    : definition(std::move(source)),
      model(definition.model, definition.special.unknown),
      all_added_(definition.added_tokens, SpecialText::token),
      ordinary_added_(definition.added_tokens, SpecialText::ordinary) {
  const auto define = [this](size_t id, std::string bytes) {
    if (id >= bytes_of_id.size()) bytes_of_id.resize(id + 1);
    bytes_of_id[id] = std::move(bytes);
  };
  for (const auto& [spelling, id] : definition.model.vocabulary) define(id, bytes_of_spelling(spelling));
  for (const AddedToken& token : definition.added_tokens) define(token.id, token.content);
}

Tokenizer::Tokenizer(TokenizerDefinition definition) : parts_(std::make_shared<Parts>(std::move(definition))) {}

Tokenizer Tokenizer::load(const Path& folder) {
  TokenizerDefinition definition = read_tokenizer_files(folder);
  try {
    Tokenizer tokenizer(std::move(definition));
    if (const int missing = tokenizer.parts_->model.missing_bytes(); missing > 0) {
      log_warning("{}: the vocabulary has no token for {} byte values; in a text they become the unknown token",
                  folder.string(), missing);
    }
    return tokenizer;
  } catch (const Error& failure) {
    throw Error("{}: {}", folder.string(), failure.what());
  }
}

void Tokenizer::save(const Path& folder, int max_length) const {
  write_tokenizer_files(parts_->definition, folder, max_length);
}

std::vector<int32_t> Tokenizer::encode(std::string_view text) const {
  require(is_utf8(text), "the text is not UTF-8");
  std::vector<int32_t> ids;
  TextEncoder(*this, SpecialText::token, /*cache_bits=*/6).append(text, ids);
  return ids;
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  std::string bytes;
  for (const int32_t id : ids) {
    if (id >= 0 && id < size()) bytes += parts_->bytes_of_id[id].value_or("");
  }
  return repaired_utf8(bytes);
}

int32_t Tokenizer::size() const { return static_cast<int32_t>(parts_->bytes_of_id.size()); }

const SpecialTokens& Tokenizer::special() const { return parts_->definition.special; }

std::vector<int32_t> Tokenizer::ordinary_ids() const {
  std::vector<bool> is_special(size());
  for (const AddedToken& token : parts_->definition.added_tokens) {
    if (token.special) is_special[token.id] = true;
  }
  std::vector<int32_t> ids;
  for (int32_t id = 0; id < size(); ++id) {
    if (parts_->bytes_of_id[id] && !is_special[id]) ids.push_back(id);
  }
  return ids;
}

std::string Tokenizer::fingerprint() const {
  const TokenizerDefinition& definition = parts_->definition;
  Checksum checksum;
  const auto add = [&](std::string_view text, int32_t number) {
    checksum.add(fmt::format("{} {} {}\n", text.size(), text, number));
  };
  // Files differ in whether they list an added token in the vocabulary too.
  std::map<std::string_view, const AddedToken*> added;
  for (const AddedToken& token : definition.added_tokens) added[token.content] = &token;
  for (const auto& [spelling, id] : definition.model.vocabulary) {
    if (!added.contains(spelling)) add(spelling, id);
  }
  for (const auto& [content, token] : added) {
    add(fmt::format("{} {} {} {} {}", content, token->special, token->lstrip, token->rstrip, token->single_word),
        token->id);
  }
  for (const auto& [left, right] : definition.model.merges) add(left + right, static_cast<int32_t>(left.size()));
  const SpecialTokens& roles = definition.special;
  for (const int32_t id : {roles.begin, roles.end, roles.padding, roles.unknown, roles.mask}) add("role", id);
  add("prefix space", definition.add_prefix_space ? 1 : 0);
  return checksum.hex();
}

}  // namespace kronika::data
