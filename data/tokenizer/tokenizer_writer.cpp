#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>

#include "base/json.h"
#include "data/tokenizer/file_terms.h"
#include "data/tokenizer/tokenizer_files.h"

namespace kronika::data {
namespace {

std::string to_base64(std::string_view bytes) {
  namespace base64 = boost::beast::detail::base64;
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

Json typed(std::string_view type) {
  Json step;
  step["type"] = type;
  return step;
}

Json description_of(const AddedToken& token) {
  Json description;
  description["content"] = token.content;
  for (const auto& [key, member] : kTokenSwitches) description[key] = token.*member;
  return description;
}

Json description_of(const NormalizerStep& step) {
  using enum NormalizerStep::Kind;
  Json description = typed(kNormalizerNames[static_cast<size_t>(step.kind)]);
  if (step.kind == bert) {
    description["clean_text"] = step.clean_text;
    description["handle_chinese_chars"] = step.pad_chinese;
    description["strip_accents"] = step.strip_accents;
    description["lowercase"] = step.lowercase;
  }
  if (step.kind == strip) {
    description["strip_left"] = step.left;
    description["strip_right"] = step.right;
  }
  if (step.kind == replace) description["pattern"]["String"] = step.pattern;
  if (step.kind == replace_spaces) description["pattern"]["Regex"] = kSpacesExpression;
  if (step.kind == replace || step.kind == replace_spaces) description["content"] = step.content;
  if (step.kind == precompiled) description["precompiled_charsmap"] = to_base64(step.content);
  return description;
}

Json description_of(const SplitStep& step) {
  Json description = typed(kSplitNames[static_cast<size_t>(step.kind)]);
  if (step.kind == SplitStep::Kind::metaspace) {
    description["replacement"] = kMetaspace;
    description["add_prefix_space"] = step.prepend;  // for older versions of the tokenizers library
    description["prepend_scheme"] = step.prepend ? "always" : "never";
    description["split"] = step.split;
  }
  return description;
}

Json sequence_of(const Json& steps, const char* key) {
  if (steps.size() <= 1) return steps.empty() ? Json() : steps.front();
  Json sequence = typed("Sequence");
  sequence[key] = steps;
  return sequence;
}

class FolderWriter {
 public:
  FolderWriter(const TokenizerDefinition& definition, Path folder)
      : definition_(definition), model_(definition.model), folder_(std::move(folder)) {}

  void write(int max_length) const {
    Json whole = pipeline();
    Json config = configuration(max_length);
    for (const AddedToken& token : definition_.added_tokens) {
      config["added_tokens_decoder"][std::to_string(token.id)] = description_of(token);
      whole["added_tokens"].emplace_back(description_of(token))["id"] = token.id;
    }
    const Json& model = whole["model"] = model_description();
    write_json(folder_ / kTokenizerFile, whole);
    write_json(folder_ / kTokenizerConfigFile, config);
    if (is_roberta()) write_vocabulary_and_merges(model);
    if (is_bert()) write_word_list();
  }

 private:
  /// Transformers 5 takes only the vocabulary from tokenizer.json and builds the rest by the class that is named. So
  /// a class is named only if it builds this very tokenizer.
  bool is_roberta() const {
    return model_.kind == ModelKind::byte_bpe && definition_.normalizer.empty() && definition_.pre_tokenizer.empty();
  }
  bool is_bert() const {
    const ModelDefinition usual;
    return model_.kind == ModelKind::wordpiece && model_.continuation == usual.continuation &&
           model_.longest_word == usual.longest_word && definition_.normalizer.size() == 1 &&
           definition_.normalizer[0].kind == NormalizerStep::Kind::bert && definition_.normalizer[0].clean_text &&
           definition_.pre_tokenizer.size() == 1 && definition_.pre_tokenizer[0].kind == SplitStep::Kind::bert;
  }

  const std::string& name_of(int32_t id) const {
    const auto is_it = [id](const AddedToken& token) { return token.special && token.id == id; };
    return std::ranges::find_if(definition_.added_tokens, is_it)->content;
  }

  Json configuration(int max_length) const {
    Json config;
    config["tokenizer_class"] = is_roberta() ? "RobertaTokenizer"
                                : is_bert()  ? "BertTokenizer"
                                             : "PreTrainedTokenizerFast";
    config["model_max_length"] = max_length;
    config["clean_up_tokenization_spaces"] = false;
    if (model_.kind == ModelKind::byte_bpe) config["add_prefix_space"] = definition_.add_prefix_space;
    if (model_.kind == ModelKind::byte_bpe) config["trim_offsets"] = definition_.trim_offsets;
    if (is_bert()) {
      config["do_lower_case"] = definition_.normalizer[0].lowercase;
      config["strip_accents"] = definition_.normalizer[0].strip_accents;
      config["tokenize_chinese_chars"] = definition_.normalizer[0].pad_chinese;
    }
    for (const TokenRole& role : kTokenRoles) {
      for (const char* key : role.keys) config[key] = name_of(definition_.special.*role.id);
    }
    return config;
  }

  Json byte_level_step(const char* type) const {
    Json step = typed(type);
    step["add_prefix_space"] = definition_.add_prefix_space;
    step["trim_offsets"] = definition_.trim_offsets;
    return step;
  }

  Json pipeline() const {
    Json whole;
    whole["version"] = "1.0";
    whole["truncation"] = whole["padding"] = whole["decoder"] = nullptr;
    Json normalizers;
    for (const NormalizerStep& step : definition_.normalizer) normalizers.push_back(description_of(step));
    Json splitters;
    for (const SplitStep& step : definition_.pre_tokenizer) splitters.push_back(description_of(step));

    Json& decoder = whole["decoder"];
    if (model_.kind == ModelKind::byte_bpe) splitters.push_back(byte_level_step("ByteLevel"));
    if (model_.kind == ModelKind::byte_bpe || definition_.has_metaspace()) {
      decoder = splitters.back();
    } else if (model_.kind == ModelKind::wordpiece) {
      decoder = typed("WordPiece");
      decoder["prefix"] = model_.continuation;
      decoder["cleanup"] = true;
    }
    whole["normalizer"] = sequence_of(normalizers, "normalizers");
    whole["pre_tokenizer"] = sequence_of(splitters, "pretokenizers");

    Json& frame = whole["post_processor"] = byte_level_step("RobertaProcessing");
    if (model_.kind != ModelKind::byte_bpe) frame["trim_offsets"] = false;
    if (model_.kind == ModelKind::wordpiece) frame = typed("BertProcessing");
    frame["cls"] = Json::array({name_of(definition_.special.begin), definition_.special.begin});
    frame["sep"] = Json::array({name_of(definition_.special.end), definition_.special.end});
    return whole;
  }

  Json model_description() const {
    Json model = typed(kModelNames[static_cast<size_t>(model_.kind)]);
    Json& vocabulary = model["vocab"];
    if (model_.kind == ModelKind::unigram) {
      for (const auto& entry : model_.vocabulary.entries()) {
        vocabulary.push_back(Json::array({entry.token, model_.scores[entry.id]}));
      }
      model["unk_id"] = definition_.special.unknown;
      return model;
    }
    for (const auto& entry : model_.vocabulary.entries()) vocabulary[entry.token] = entry.id;
    const std::string& unknown = name_of(definition_.special.unknown);
    if (model_.kind == ModelKind::wordpiece || model_.vocabulary.contains(unknown)) model["unk_token"] = unknown;
    if (model_.kind == ModelKind::wordpiece) {
      model["continuing_subword_prefix"] = model_.continuation;
      model["max_input_chars_per_word"] = model_.longest_word;
      return model;
    }
    if (model_.fuse_unknown) model["fuse_unk"] = true;
    // Every version of the tokenizers library reads merges as strings, but those cannot hold a space.
    const bool as_pairs = std::ranges::any_of(
        model_.merges, [](const auto& merge) { return (merge.first + merge.second).find(' ') != std::string::npos; });
    Json& merges = model["merges"] = Json::array();
    for (const auto& [left, right] : model_.merges) {
      merges.push_back(as_pairs ? Json::array({left, right}) : Json(std::string(left).append(" ").append(right)));
    }
    return model;
  }

  void write_vocabulary_and_merges(const Json& model) const {
    std::string lines = "#version: 0.2\n";
    for (const auto& [left, right] : model_.merges) lines.append(left).append(" ").append(right).append("\n");
    write_json(folder_ / kVocabularyFile, model["vocab"]);
    write_file_atomically(folder_ / kMergesFile, lines);
  }

  /// A token's id is its line, so a vocabulary with holes or shared ids has no such file.
  void write_word_list() const {
    std::vector<const std::string*> tokens(model_.vocabulary.entries().size());
    for (const auto& entry : model_.vocabulary.entries()) {
      if (std::cmp_greater_equal(entry.id, tokens.size()) || tokens[entry.id] != nullptr) return;
      if (entry.token.find('\n') != std::string::npos) return;
      tokens[entry.id] = &entry.token;
    }
    std::string lines;
    for (const std::string* token : tokens) lines.append(*token).append("\n");
    write_file_atomically(folder_ / kWordListFile, lines);
  }

  const TokenizerDefinition& definition_;
  const ModelDefinition& model_;
  Path folder_;
};

}  // namespace

void write_tokenizer_files(const TokenizerDefinition& definition, const Path& folder, int max_length) {
  FolderWriter(definition, folder).write(max_length);
}

}  // namespace kronika::data
