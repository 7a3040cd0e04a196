#include "data/tokenizer/tokenizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/checksum.h"
#include "base/lines.h"
#include "base/log.h"
#include "data/tokenizer/bpe.h"
#include "data/tokenizer/byte_alphabet.h"
#include "data/tokenizer/parts.h"
#include "data/tokenizer/text_encoder.h"
#include "data/tokenizer/tokenizer_files.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

/// Tables by id cost memory for ids without a token too.
constexpr size_t kMostHoles = 1 << 17;

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// A token as its decoder writes it, at the start of a text or after another.
std::string decoded(const TokenizerDefinition& definition, const std::string& token, bool is_first) {
  if (definition.has_metaspace()) {
    return replaced(token, kMetaspace, is_first && definition.pre_tokenizer.back().prepend ? "" : " ");
  }
  if (is_first) return token;
  if (definition.model.kind != ModelKind::wordpiece) return " " + token;
  const std::string& continuation = definition.model.continuation;
  if (token.starts_with(continuation)) return token.substr(continuation.size());
  const bool clings = token.find_first_of(".,?!") == 0;
  return clings ? token : " " + token;
}

}  // namespace

Tokenizer::Parts::Parts(TokenizerDefinition source) : definition(std::move(source)), normalizer(definition.normalizer) {
  list_tokens();
  std::vector<AddedToken> raw;
  std::vector<AddedToken> normalized;
  Normalizer::Buffers buffers;
  for (AddedToken token : definition.added_tokens) {
    if (token.normalized) token.content = std::string(normalizer.apply({token.content}, buffers).text);
    if (!token.content.empty()) (token.normalized ? normalized : raw).push_back(std::move(token));
  }
  for (const SpecialText special_text : {SpecialText::token, SpecialText::ordinary}) {
    readings_.push_back({{raw, special_text}, {normalized, special_text}, make_model(special_text)});
  }
}

void Tokenizer::Parts::list_tokens() {
  const size_t count = definition.model.vocabulary.entries().size() + definition.added_tokens.size();
  tokens.reserve(count);
  const auto define = [&](size_t id, Token token) {
    require(id < count + kMostHoles, "the id {} is far beyond the {} tokens of the vocabulary", id, count);
    if (id >= tokens.size()) tokens.resize(id + 1);
    tokens[id] = token;
  };
  for (const Vocabulary::Entry& entry : definition.model.vocabulary.entries()) {
    define(entry.id, {entry.replaced ? nullptr : &entry.token});
  }
  for (const AddedToken& token : definition.added_tokens) {
    const bool shares_special_id = std::cmp_less(token.id, tokens.size()) && tokens[token.id].special;
    if (token.special || !shares_special_id) define(token.id, {&token.content, true, token.special});
  }
}

std::shared_ptr<const WordModel> Tokenizer::Parts::make_model(SpecialText special_text) {
  const ModelDefinition& model = definition.model;
  const int32_t unknown = definition.special.unknown;
  std::vector<bool> barred(tokens.size());
  for (const AddedToken& token : definition.added_tokens) {
    if (token.special && special_text == SpecialText::ordinary) barred[token.id] = true;
  }
  if (model.kind == ModelKind::wordpiece) return make_wordpiece(model, unknown, std::move(barred));
  if (model.kind == ModelKind::unigram) return make_unigram(model, unknown, std::move(barred));
  if (!readings_.empty()) return readings_.front().model;
  const auto bpe = std::make_shared<BpeModel>(model, unknown);
  missing_bytes = bpe->missing_bytes();
  return bpe;
}

Tokenizer::Tokenizer(TokenizerDefinition definition)
    : parts_(std::make_shared<Parts>(std::move(definition))), add_prefix_space_(parts_->definition.add_prefix_space) {}

Tokenizer Tokenizer::load(const Path& folder) {
  TokenizerDefinition definition = read_tokenizer_files(folder);
  try {
    Tokenizer tokenizer(std::move(definition));
    if (const int missing = tokenizer.parts_->missing_bytes; missing > 0) {
      log_warning("{}: the vocabulary has no token for {} byte values; in a text they become the unknown token",
                  folder.string(), missing);
    }
    return tokenizer;
  } catch (const Error& failure) {
    throw Error("{}: {}", folder.string(), failure.what());
  }
}

void Tokenizer::save(const Path& folder, int max_length) const {
  TokenizerDefinition definition = parts_->definition;
  definition.add_prefix_space = add_prefix_space_;
  write_tokenizer_files(definition, folder, max_length);
}

std::vector<int32_t> Tokenizer::encode(std::string_view text) const {
  require(is_utf8(text), "the text is not UTF-8");
  std::vector<int32_t> ids;
  TextEncoder(*this, SpecialText::token, /*cache_bits=*/6).append(text, ids);
  return ids;
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  std::string bytes;
  bool is_first = true;
  for (const int32_t id : ids) {
    if (id < 0 || id >= size() || parts_->tokens[id].text == nullptr) continue;
    const Parts::Token& token = parts_->tokens[id];
    if (is_byte_level()) {
      bytes += token.added ? *token.text : bytes_of_spelling(*token.text);
    } else {
      bytes += decoded(parts_->definition, *token.text, std::exchange(is_first, false));
    }
  }
  return repaired_utf8(bytes);
}

int32_t Tokenizer::size() const { return static_cast<int32_t>(parts_->tokens.size()); }

const SpecialTokens& Tokenizer::special() const { return parts_->definition.special; }

std::vector<int32_t> Tokenizer::ordinary_ids() const {
  std::vector<int32_t> ids;
  for (int32_t id = 0; id < size(); ++id) {
    if (parts_->tokens[id].text != nullptr && !parts_->tokens[id].special) ids.push_back(id);
  }
  return ids;
}

std::vector<bool> Tokenizer::continues_word() const {
  std::vector<bool> continues(size());
  for (int32_t id = 0; id < size(); ++id) {
    const Parts::Token& token = parts_->tokens[id];
    if (token.text == nullptr || token.text->empty() || token.added) continue;
    if (is_wordpiece()) {
      continues[id] = token.text->starts_with(parts_->definition.model.continuation);
    } else {
      const char32_t first = first_character(is_byte_level() ? bytes_of_spelling(*token.text) : *token.text).code;
      continues[id] = is_word_character(first) || first == U'\uFFFD';  // or a part of a character
    }
  }
  return continues;
}

bool Tokenizer::is_wordpiece() const { return parts_->definition.model.kind == ModelKind::wordpiece; }

bool Tokenizer::is_byte_level() const { return parts_->definition.model.kind == ModelKind::byte_bpe; }

Tokenizer Tokenizer::with_prefix_space() const {
  Tokenizer copy = *this;
  copy.add_prefix_space_ = is_byte_level();
  return copy;
}

std::string Tokenizer::fingerprint() const {
  const TokenizerDefinition& definition = parts_->definition;
  const ModelDefinition& model = definition.model;
  Checksum checksum;
  const auto add = [&](std::string_view text, int32_t number) {
    checksum.add(fmt::format("{} {} {}\n", text.size(), text, number));
  };
  // Files differ in whether they list an added token in the vocabulary too, and in the order of the tokens.
  std::map<std::string_view, const AddedToken*> added;
  for (const AddedToken& token : definition.added_tokens) added[token.content] = &token;
  std::vector<std::pair<std::string_view, int32_t>> listed;
  for (const Vocabulary::Entry& entry : model.vocabulary.entries()) {
    if (!entry.replaced && !added.contains(entry.token)) listed.emplace_back(entry.token, entry.id);
  }
  std::ranges::sort(listed);
  for (const auto& [spelling, id] : listed) add(spelling, id);
  for (const auto& [content, token] : added) {
    add(fmt::format("{} {} {} {} {}", content, token->special, token->lstrip, token->rstrip, token->single_word),
        token->id);
    if (token->normalized && !definition.normalizer.empty()) add("normalized", token->id);
  }
  for (const auto& [left, right] : model.merges) add(left + right, static_cast<int32_t>(left.size()));
  const SpecialTokens& roles = definition.special;
  for (const int32_t id : {roles.begin, roles.end, roles.padding, roles.unknown, roles.mask}) add("role", id);
  add("prefix space", add_prefix_space_ ? 1 : 0);

  for (const NormalizerStep& step : definition.normalizer) {
    add(fmt::format("{} {} {} {} {} {} {:?} {}", step.clean_text, step.pad_chinese, step.strip_accents, step.lowercase,
                    step.left, step.right, step.pattern, step.content),
        static_cast<int32_t>(step.kind));
  }
  for (const SplitStep& step : definition.pre_tokenizer) {
    add(fmt::format("{} {}", step.prepend, step.split), static_cast<int32_t>(step.kind));
  }
  if (!is_byte_level()) {
    add(fmt::format("{} {} {}", model.fuse_unknown, model.longest_word, model.continuation),
        static_cast<int32_t>(model.kind));
    checksum.add(std::as_bytes(std::span(model.scores)));
  }
  return checksum.hex();
}

}  // namespace kronika::data
