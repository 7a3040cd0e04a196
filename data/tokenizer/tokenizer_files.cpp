#include "data/tokenizer/tokenizer_files.h"

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <map>
#include <set>

#include "base/json.h"
#include "base/lines.h"
#include "data/tokenizer/file_terms.h"
#include "data/tokenizer/scored_pieces.h"
#include "data/tokenizer/sentencepiece.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace fs = std::filesystem;
namespace {

/// Null where the key is absent.
const Json& field(const Json& object, const char* key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found != object.end() ? *found : kNull;
}

bool is_set(const Json& value) {
  if (value.is_string()) return !value.get_ref<const std::string&>().empty();
  return !value.is_null() && value != false && value != 0;
}

/// A token is given as its text, or as an object with its text and switches.
std::string content_of(const Json& token) {
  return (token.is_object() ? token.at("content") : token).get<std::string>();
}

std::string type_of(const Json& step) { return step.at("type").get<std::string>(); }

/// The steps of a stage, whose sequences may nest.
void list_steps(const Json& stage, const char* steps_key, std::vector<const Json*>& steps) {
  if (stage.is_null()) return;
  if (type_of(stage) != "Sequence") return steps.push_back(&stage);
  for (const Json& step : stage.at(steps_key)) list_steps(step, steps_key, steps);
}

/// The vocabulary of an uncased model has no capitals but in its special tokens.
bool is_cased(const Vocabulary& vocabulary) {
  return std::ranges::any_of(vocabulary.entries(), [](const Vocabulary::Entry& entry) {
    if (entry.token.empty()) return false;
    const Character first = first_character(entry.token);
    return is_uppercase(first.code) && first.bytes < entry.token.size();
  });
}

class FolderReader {
 public:
  explicit FolderReader(Path folder) : folder_(std::move(folder)) {}

  TokenizerDefinition read() && {
    require(fs::exists(folder_), "{}: there is no such tokenizer folder", folder_.string());
    require(fs::is_directory(folder_), "{}: this is a file; give the tokenizer's folder", folder_.string());
    const bool whole = read_if_present(kTokenizerFile, &FolderReader::read_whole);
    if (!whole) read_older_form();
    read_if_present("added_tokens.json", &FolderReader::read_added_ids);
    read_if_present("special_tokens_map.json", &FolderReader::read_token_names);
    read_if_present(kTokenizerConfigFile, &FolderReader::read_config);
    for (const TokenRole& role : kTokenRoles) result_.special.*role.id = find_role(role);
    for (const AddedToken& token : further_special_) {
      require(mark_special(token).has_value(), "{}: the special token {:?} is not in the vocabulary", folder_.string(),
              token.content);
    }
    if (!whole && is_byte_level()) check_merges_are_complete();
    check_whole();
    std::ranges::stable_sort(result_.added_tokens, {}, &AddedToken::id);
    return std::move(result_);
  }

 private:
  bool read_if_present(std::string_view name, void (FolderReader::*interpret)(const Json&)) {
    file_ = folder_ / name;
    if (!fs::exists(fs::symlink_status(file_))) return false;
    std::string text = read_file(file_);
    if (name == kTokenizerFile) lift_scored_pieces(text, file_, result_.model);
    const Json root = parse_json(text, file_);
    require(root.is_object(), "{}: expected a JSON object", file_.string());
    try {
      (this->*interpret)(root);
    } catch (const Json::exception& failure) {
      const std::string_view what = failure.what();
      throw Error("{}: {}", file_.string(), what.substr(what.find("] ") + 2));
    }
    return true;
  }

  void refuse_unless(bool supported, std::string_view what, std::string_view name) const {
    require(supported, "{}: the {} {} is not supported", file_.string(), what, name);
  }

  template <class Kind>
  Kind kind_named(std::span<const std::string_view> names, std::string_view what, std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    refuse_unless(found != names.end(), what, name);
    return static_cast<Kind>(found - names.begin());
  }

  bool is_byte_level() const { return result_.model.kind == ModelKind::byte_bpe; }

  std::vector<const Json*> steps_of(const Json& root, const char* stage, const char* steps_key) const {
    constexpr size_t kMostSteps = 16;
    std::vector<const Json*> steps;
    list_steps(field(root, stage), steps_key, steps);
    require(steps.size() <= kMostSteps, "{}: the {} has more than {} steps", file_.string(), stage, kMostSteps);
    return steps;
  }

  int32_t checked_id(const Json& id, std::string_view token) const {
    if (id.is_number_unsigned() && id.get<uint64_t>() < kMaxVocabularySize) return id.get<int32_t>();
    throw Error("{}: the id of {:?} must be a whole number from 0 to {}", file_.string(), token,
                kMaxVocabularySize - 1);
  }

  void read_whole(const Json& root) {
    const Json& model = root.at("model");
    const char* implied = model.contains("merges") ? "BPE" : model.at("vocab").is_array() ? "Unigram" : "WordPiece";
    result_.model.kind = kind_named<ModelKind>(kModelNames, "model", model.value("type", implied));
    for (const Json* step : steps_of(root, "normalizer", "normalizers")) read_normalizer(*step);
    read_pre_tokenizer(steps_of(root, "pre_tokenizer", "pretokenizers"));
    for (const Json* step : steps_of(root, "decoder", "decoders")) {
      const std::string type = type_of(*step);
      refuse_unless(type == "ByteLevel" || type == "WordPiece" || type == "Metaspace", "decoder", type);
    }
    result_.trim_offsets = false;
    for (const Json* step : steps_of(root, "post_processor", "processors")) read_post_processor(*step);
    read_model(model);
    for (const Json& token : field(root, "added_tokens")) {
      add_token(described(token, {.special = false}), token.at("id"));
    }
  }

  void read_normalizer(const Json& description) {
    using enum NormalizerStep::Kind;
    NormalizerStep step{.kind = kind_named<NormalizerStep::Kind>(kNormalizerNames, "normalizer", type_of(description))};
    if (step.kind == bert) {
      step.clean_text = description.value("clean_text", true);
      step.pad_chinese = description.value("handle_chinese_chars", true);
      step.lowercase = description.value("lowercase", true);
      const Json& strips = field(description, "strip_accents");
      step.strip_accents = strips.is_null() ? step.lowercase : strips.get<bool>();
    } else if (step.kind == strip) {
      step.left = description.at("strip_left").get<bool>();
      step.right = description.at("strip_right").get<bool>();
    } else if (step.kind == replace) {
      step.content = description.at("content").get<std::string>();
      if (const Json& expression = field(description.at("pattern"), "Regex"); !expression.is_null()) {
        refuse_unless(expression.get<std::string>() == kSpacesExpression, "regular expression", expression.dump());
        step.kind = replace_spaces;
      } else {
        step.pattern = description.at("pattern").at("String").get<std::string>();
      }
    } else if (step.kind == precompiled) {
      if (!is_set(field(description, "precompiled_charsmap"))) return;
      const auto& text = description.at("precompiled_charsmap").get_ref<const std::string&>();
      step.content.resize(text.size());
      const auto [written, read] = boost::beast::detail::base64::decode(step.content.data(), text.data(), text.size());
      require(text.find_first_not_of('=', read) == std::string::npos, "{}: the precompiled_charsmap is not base64",
              file_.string());
      step.content.resize(written);
    }
    result_.normalizer.push_back(std::move(step));
  }

  void read_pre_tokenizer(std::vector<const Json*> steps) {
    if (is_byte_level() && !steps.empty() && type_of(*steps.back()) == "ByteLevel") {
      refuse_unless(steps.back()->value("use_regex", true), "setting", "use_regex=false");
      result_.add_prefix_space = steps.back()->value("add_prefix_space", true);
      steps.pop_back();
    } else if (is_byte_level()) {
      result_.model.kind = ModelKind::character_bpe;
    }
    for (const Json* description : steps) {
      const std::string type = type_of(*description);
      refuse_unless(type != "ByteLevel", "pre-tokenizer", "ByteLevel, but as the last step before BPE,");
      SplitStep step{.kind = kind_named<SplitStep::Kind>(kSplitNames, "pre-tokenizer", type)};
      if (step.kind == SplitStep::Kind::metaspace) {
        const std::string replacement = description->at("replacement").get<std::string>();
        refuse_unless(replacement == kMetaspace, "Metaspace replacement", replacement);
        const std::string scheme = description->value("prepend_scheme", "always");
        refuse_unless(scheme == "always" || scheme == "never", "prepend_scheme", scheme);
        step.prepend = scheme == "always" && description->value("add_prefix_space", true);
        step.split = description->value("split", true);
      }
      result_.pre_tokenizer.push_back(step);
    }
  }

  void read_post_processor(const Json& step) {
    result_.trim_offsets |= is_set(field(step, "trim_offsets"));
    if (step.contains("cls")) named_["cls_token"] = {.content = content_of(step.at("cls").at(0))};
    if (step.contains("sep")) named_["sep_token"] = {.content = content_of(step.at("sep").at(0))};
    if (const Json& frame = field(step, "single"); frame.size() == 3) {
      named_["cls_token"] = {.content = content_of(frame.at(0).at("SpecialToken").at("id"))};
      named_["sep_token"] = {.content = content_of(frame.at(2).at("SpecialToken").at("id"))};
    }
  }

  void read_model(const Json& model) {
    for (const char* key : {"dropout", "end_of_word_suffix", "byte_fallback", "ignore_merges"}) {
      refuse_unless(!is_set(field(model, key)), "setting", key);
    }
    ModelDefinition& result = result_.model;
    if (result.kind == ModelKind::unigram) return read_unigram(model);
    require(result.scores.empty(), "{}: only Unigram's vocabulary is a list", file_.string());
    read_vocabulary(model.at("vocab"));
    if (is_set(field(model, "unk_token"))) named_["unk_token"] = {.content = content_of(model.at("unk_token"))};
    if (result.kind == ModelKind::wordpiece) {
      result.continuation = model.value("continuing_subword_prefix", result.continuation);
      if (const Json& longest = field(model, "max_input_chars_per_word"); !longest.is_null()) {
        require(longest.is_number_unsigned(), "{}: max_input_chars_per_word must be a whole number", file_.string());
        result.longest_word = longest.get<size_t>();
      }
      return;
    }
    refuse_unless(!is_set(field(model, "continuing_subword_prefix")), "BPE setting", "continuing_subword_prefix");
    result.fuse_unknown = is_set(field(model, "fuse_unk"));
    refuse_unless(!result.fuse_unknown || !is_byte_level(), "byte-level setting", "fuse_unk");
    require(model.at("merges").is_array(), "{}: the merges must be a list", file_.string());
    for (const Json& merge : model.at("merges")) {
      if (merge.is_array() && merge.size() == 2) {
        result_.model.merges.emplace_back(merge[0].get<std::string>(), merge[1].get<std::string>());
      } else if (!merge.is_string() || !add_merge(merge.get_ref<const std::string&>())) {
        throw Error("{}: merge {} is not two tokens", file_.string(), result_.model.merges.size() + 1);
      }
    }
  }

  void read_unigram(const Json& model) {
    const std::span pieces = result_.model.vocabulary.entries();
    require(!pieces.empty(), "{}: the vocabulary is empty", file_.string());
    if (field(model, "unk_id").is_null()) return;
    const size_t unknown = checked_id(model.at("unk_id"), "unk_id");
    require(unknown < pieces.size(), "{}: unk_id is beyond the vocabulary", file_.string());
    named_["unk_token"] = {.content = pieces[unknown].token};
    unknown_piece_ = {pieces[unknown].token, static_cast<int32_t>(unknown)};
  }

  void read_older_form() {
    const auto has = [&](std::string_view name) { return fs::exists(file_ = folder_ / name); };
    if (has(kVocabularyFile) || has(kMergesFile)) return read_vocabulary_and_merges();
    if (has(kWordListFile)) return read_word_list();
    if (has(kSentencePieceFile)) return read_pieces();
    throw Error("{}: there is no tokenizer: it needs {}, {} with {}, {} or {}", folder_.string(), kTokenizerFile,
                kVocabularyFile, kMergesFile, kWordListFile, kSentencePieceFile);
  }

  void read_word_list() {
    Vocabulary& vocabulary = result_.model.vocabulary;
    LineReader lines(list_input_files(std::array{file_}).front());
    for (int32_t id = 0; const auto line = lines.next(); ++id) vocabulary.add(std::string(*line), id);
    const bool uncased = !is_cased(vocabulary);
    result_.model.kind = ModelKind::wordpiece;
    result_.normalizer = {{.kind = NormalizerStep::Kind::bert, .strip_accents = uncased, .lowercase = uncased}};
    result_.pre_tokenizer = {{.kind = SplitStep::Kind::bert}};
  }

  /// The ids depend on the model that the pieces serve. Its tokenizer's class counts before its own type.
  void read_pieces() {
    read_if_present("config.json", &FolderReader::read_layout);
    read_if_present(kTokenizerConfigFile, &FolderReader::read_layout);
    file_ = folder_ / kSentencePieceFile;
    if (!layout_) {
      throw Error("{}: a SentencePiece model needs a config.json whose model_type is xlm-roberta or camembert",
                  file_.string());
    }
    const std::string bytes = read_file(file_);
    try {
      result_ = read_sentencepiece(bytes, *layout_);
    } catch (const Error& failure) {
      throw Error("{}: {}", file_.string(), failure.what());
    }
    for (const AddedToken& token : std::exchange(result_.added_tokens, {})) add_token(token, token.id);
  }

  void read_layout(const Json& config) {
    for (const char* key : {"model_type", "tokenizer_class"}) {
      if (!is_set(field(config, key))) continue;
      const auto name = config.at(key).get<std::string>();
      if (name == "xlm-roberta" || name.starts_with("XLMRobertaTokenizer")) layout_ = PieceLayout::xlm_roberta;
      if (name == "camembert" || name.starts_with("CamembertTokenizer")) layout_ = PieceLayout::camembert;
    }
  }

  void read_vocabulary_and_merges() {
    for (const std::string_view name : {kVocabularyFile, kMergesFile}) {
      require(fs::exists(folder_ / name), "{}: {} is missing; a tokenizer needs {}, or {} with {}", folder_.string(),
              name, kTokenizerFile, kVocabularyFile, kMergesFile);
    }
    read_if_present(kVocabularyFile, &FolderReader::read_vocabulary);
    LineReader lines(list_input_files(std::array{folder_ / kMergesFile}).front());
    while (const auto line = lines.next()) {
      if (line->empty() || line->starts_with("#version") || add_merge(*line)) continue;
      throw Error("{}: expected two tokens with a space between them", lines.place());
    }
  }

  /// Unlike JSON, a list of lines still parses when it is cut short. The sign is a token that no merge makes, though
  /// it is two tokens joined.
  void check_merges_are_complete() const {
    const auto& vocabulary = result_.model.vocabulary;
    std::set<std::string> made;
    for (const auto& [left, right] : result_.model.merges) made.insert(left + right);
    for (const auto& [token, id, replaced] : vocabulary.entries()) {
      if (made.contains(token) || place_of_added_.contains(token)) continue;
      for (size_t cut = 1; cut < std::min<size_t>(token.size(), 256); ++cut) {
        if (!vocabulary.contains(token.substr(0, cut)) || !vocabulary.contains(token.substr(cut))) continue;
        throw Error("{}: the file is cut short or is another vocabulary's: no merge makes {:?}",
                    (folder_ / kMergesFile).string(), token);
      }
    }
  }

  void check_whole() const {
    // Transformers makes such a tokenizer from a folder that lacks its files, and it turns every text into nothing.
    const auto is_added = [&](const Vocabulary::Entry& entry) { return place_of_added_.contains(entry.token); };
    require(!std::ranges::all_of(result_.model.vocabulary.entries(), is_added),
            "{}: the vocabulary is empty but for its special tokens", folder_.string());
    const std::vector<double>& scores = result_.model.scores;
    require(scores.empty() || std::cmp_less(result_.special.unknown, scores.size()),
            "{}: the unknown token is not among the pieces", folder_.string());
  }

  void read_vocabulary(const Json& vocabulary) {
    require(vocabulary.is_object() && !vocabulary.empty(), "{}: the vocabulary is empty", file_.string());
    result_.model.vocabulary.reserve(vocabulary.size());
    for (const auto& [token, id] : vocabulary.get_ref<const Json::object_t&>()) {
      result_.model.vocabulary.add(token, checked_id(id, token));
    }
  }

  bool add_merge(std::string_view text) {
    const size_t space = text.find(' ');
    if (space == std::string_view::npos || space != text.rfind(' ')) return false;
    result_.model.merges.emplace_back(text.substr(0, space), text.substr(space + 1));
    return true;
  }

  void read_added_ids(const Json& ids) {
    for (const auto& [content, id] : ids.get_ref<const Json::object_t&>()) {
      if (find_added(content) == nullptr) add_token({.content = content, .special = false, .normalized = true}, id);
    }
  }

  void read_token_names(const Json& names) {
    for (const TokenRole& role : kTokenRoles) {
      for (const char* key : role.keys) {
        if (is_set(field(names, key))) named_[key] = described(names.at(key), usual_token(role, ""));
      }
    }
    for (const char* key : {"additional_special_tokens", "extra_special_tokens"}) {
      for (const Json& token : field(names, key)) further_special_.push_back(described(token, {}));
    }
  }

  void read_config(const Json& config) {
    read_token_names(config);
    if (const Json& prefix = field(config, "add_prefix_space"); !prefix.is_null() && is_byte_level()) {
      result_.add_prefix_space = prefix.get<bool>();
    }
    if (result_.normalizer.size() == 1 && result_.normalizer[0].kind == NormalizerStep::Kind::bert) {
      read_bert_settings(config, result_.normalizer[0]);
    }
    for (const auto& entry : field(config, "added_tokens_decoder").items()) {
      add_token(described(entry.value(), {.special = false}), Json::parse(entry.key(), nullptr, false));
    }
  }

  static void read_bert_settings(const Json& config, NormalizerStep& step) {
    const auto update = [&](const char* key, bool& setting) {
      if (!field(config, key).is_null()) setting = config.at(key).get<bool>();
    };
    const bool follows_case = step.strip_accents == step.lowercase;
    update("do_lower_case", step.lowercase);
    if (follows_case) step.strip_accents = step.lowercase;
    update("strip_accents", step.strip_accents);
    update("tokenize_chinese_chars", step.pad_chinese);
  }

  static AddedToken described(const Json& description, AddedToken token) {
    token.content = content_of(description);
    for (const auto& [key, member] : kTokenSwitches) {
      if (description.contains(key)) token.*member = description.at(key).get<bool>();
    }
    return token;
  }

  /// As in RoBERTa, the mask stands for a word together with the space before it.
  AddedToken usual_token(const TokenRole& role, const char* name) const {
    return {.content = name, .lstrip = role.id == &SpecialTokens::mask && is_byte_level()};
  }

  AddedToken* find_added(const std::string& content) {
    const auto found = place_of_added_.find(content);
    return found != place_of_added_.end() ? &result_.added_tokens[found->second] : nullptr;
  }

  /// A later description replaces an earlier one. An id in the vocabulary wins.
  void add_token(AddedToken token, const Json& id) {
    require(!token.content.empty(), "{}: an added token is empty", file_.string());
    const std::optional<int32_t> listed = result_.model.vocabulary.find(token.content);
    token.id = listed ? *listed : checked_id(id, token.content);
    if (token.content == unknown_piece_.token) token.id = unknown_piece_.id;
    const auto [place, is_new] = place_of_added_.emplace(token.content, result_.added_tokens.size());
    if (is_new) result_.added_tokens.emplace_back();
    result_.added_tokens[place->second] = std::move(token);
  }

  /// The token's id, if the files have it.
  std::optional<int32_t> mark_special(const AddedToken& token) {
    if (find_added(token.content) == nullptr) {
      if (!result_.model.vocabulary.contains(token.content)) return std::nullopt;
      add_token(token, {});
    }
    AddedToken& added = *find_added(token.content);
    added.special = true;
    return added.id;
  }

  int32_t find_role(const TokenRole& role) {
    for (const char* key : role.keys) {
      const auto named = named_.find(key);
      if (named == named_.end()) continue;
      if (const auto id = mark_special(named->second)) return *id;
      throw Error("{}: the {} {:?} is not in the vocabulary", folder_.string(), key, named->second.content);
    }
    for (const char* name : role.usual_names) {
      if (const auto id = mark_special(usual_token(role, name))) return *id;
    }
    throw Error("{}: the vocabulary has neither {} nor {}; name the {} in {}", folder_.string(), role.usual_names[0],
                role.usual_names[1], role.keys[0], kTokenizerConfigFile);
  }

  Path folder_;
  Path file_;  // the one being read
  TokenizerDefinition result_;
  std::map<std::string, size_t> place_of_added_;
  std::map<std::string, AddedToken> named_;  // by the key of a role
  std::vector<AddedToken> further_special_;
  std::optional<PieceLayout> layout_;
  Vocabulary::Entry unknown_piece_;  // CamemBERT's older files list it twice, and unk_id tells which counts
};

}  // namespace

TokenizerDefinition read_tokenizer_files(const Path& folder) { return FolderReader(folder).read(); }

}  // namespace kronika::data
