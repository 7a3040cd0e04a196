#include "data/tokenizer/tokenizer_files.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/lines.h"

namespace kronika::data {
namespace fs = std::filesystem;
namespace {

struct Role {
  int32_t SpecialTokens::* id;
  std::array<const char*, 2> keys;         // in the configuration; the first counts
  std::array<const char*, 2> usual_names;  // where no file names the token
};
constexpr std::array<Role, 5> kRoles{{{&SpecialTokens::begin, {"cls_token", "bos_token"}, {"<s>", "[CLS]"}},
                                      {&SpecialTokens::end, {"sep_token", "eos_token"}, {"</s>", "[SEP]"}},
                                      {&SpecialTokens::padding, {"pad_token", "pad_token"}, {"<pad>", "[PAD]"}},
                                      {&SpecialTokens::unknown, {"unk_token", "unk_token"}, {"<unk>", "[UNK]"}},
                                      {&SpecialTokens::mask, {"mask_token", "mask_token"}, {"<mask>", "[MASK]"}}}};

constexpr std::array<std::pair<const char*, bool AddedToken::*>, 5> kSwitches{
    {{"special", &AddedToken::special},
     {"lstrip", &AddedToken::lstrip},
     {"rstrip", &AddedToken::rstrip},
     {"single_word", &AddedToken::single_word},
     {"normalized", &AddedToken::normalized}}};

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

/// A sequence of one step is that step, and an empty one is null.
Json only_step(const Json& stage, const char* steps_key) {
  const Json& steps = field(stage, steps_key);
  if (!steps.is_array() || steps.size() > 1) return stage;
  return steps.empty() ? Json() : steps.front();
}

class FolderReader {
 public:
  explicit FolderReader(Path folder) : folder_(std::move(folder)) {}

  TokenizerDefinition read() && {
    require(fs::exists(folder_), "{}: there is no such tokenizer folder", folder_.string());
    require(fs::is_directory(folder_), "{}: this is a file; give the tokenizer's folder", folder_.string());
    const bool whole = read_if_present(kTokenizerFile, &FolderReader::read_whole);
    if (!whole) read_vocabulary_and_merges();
    read_if_present("added_tokens.json", &FolderReader::read_added_ids);
    read_if_present("special_tokens_map.json", &FolderReader::read_token_names);
    read_if_present(kTokenizerConfigFile, &FolderReader::read_config);
    for (const Role& role : kRoles) result_.special.*role.id = find_role(role);
    for (const AddedToken& token : further_special_) {
      require(mark_special(token).has_value(), "{}: the special token {:?} is not in the vocabulary", folder_.string(),
              token.content);
    }
    if (!whole) check_merges_are_complete();
    return std::move(result_);
  }

 private:
  bool read_if_present(std::string_view name, void (FolderReader::*interpret)(const Json&)) {
    file_ = folder_ / name;
    if (!fs::exists(fs::symlink_status(file_))) return false;
    read_json(file_, [&](const Json& root) {
      require(root.is_object(), "{}: expected a JSON object", file_.string());
      (this->*interpret)(root);
    });
    return true;
  }

  void refuse_unless(bool supported, std::string_view what, std::string_view name) const {
    require(supported, "{}: the {} {} is not supported; kronika reads byte-level BPE", file_.string(), what, name);
  }

  int32_t checked_id(const Json& id, std::string_view token) const {
    if (id.is_number_unsigned() && id.get<uint64_t>() < kMaxVocabularySize) return id.get<int32_t>();
    throw Error("{}: the id of {:?} must be a whole number from 0 to {}", file_.string(), token,
                kMaxVocabularySize - 1);
  }

  void read_whole(const Json& root) {
    const Json& model = root.at("model");
    const char* implied = model.contains("merges") ? "BPE" : model.at("vocab").is_array() ? "Unigram" : "WordPiece";
    const std::string type = model.value("type", implied);
    refuse_unless(type == "BPE", "model", type);
    const auto name_of = [](const Json& step) { return step.is_null() ? "null" : step.at("type").get<std::string>(); };
    const Json normalizer = only_step(field(root, "normalizer"), "normalizers");
    refuse_unless(normalizer.is_null(), "normalizer", name_of(normalizer));
    const Json splitter = only_step(field(root, "pre_tokenizer"), "pretokenizers");
    refuse_unless(name_of(splitter) == "ByteLevel", "pre-tokenizer", name_of(splitter));
    refuse_unless(splitter.value("use_regex", true), "setting", "use_regex=false");
    for (const char* key :
         {"dropout", "continuing_subword_prefix", "end_of_word_suffix", "byte_fallback", "ignore_merges", "fuse_unk"}) {
      refuse_unless(!is_set(field(model, key)), "setting", key);
    }
    result_.add_prefix_space = splitter.value("add_prefix_space", true);

    read_vocabulary(model.at("vocab"));
    require(model.at("merges").is_array(), "{}: the merges must be a list", file_.string());
    for (const Json& merge : model.at("merges")) {
      if (merge.is_array() && merge.size() == 2) {
        result_.model.merges.emplace_back(merge[0].get<std::string>(), merge[1].get<std::string>());
      } else if (!merge.is_string() || !add_merge(merge.get_ref<const std::string&>())) {
        throw Error("{}: merge {} is not two tokens", file_.string(), result_.model.merges.size() + 1);
      }
    }
    for (const Json& token : field(root, "added_tokens"))
      add_token(described(token, {.special = false}), token.at("id"));
    for (const auto& [key, name] : {std::pair{"cls", "cls_token"}, {"sep", "sep_token"}}) {
      const Json& frame = field(field(root, "post_processor"), key);
      if (frame.is_array()) named_[name] = {.content = content_of(frame.at(0))};
    }
    if (is_set(field(model, "unk_token"))) named_["unk_token"] = {.content = content_of(model.at("unk_token"))};
  }

  void read_vocabulary_and_merges() {
    for (const auto& [name, model] :
         {std::pair{"vocab.txt", "WordPiece"}, {"sentencepiece.bpe.model", "SentencePiece"}}) {
      file_ = folder_ / name;
      refuse_unless(fs::exists(folder_ / kVocabularyFile) || !fs::exists(file_), "model", model);
    }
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
    for (const auto& [token, id] : vocabulary) {
      if (made.contains(token) || place_of_added_.contains(token)) continue;
      for (size_t cut = 1; cut < std::min<size_t>(token.size(), 256); ++cut) {
        if (!vocabulary.contains(token.substr(0, cut)) || !vocabulary.contains(token.substr(cut))) continue;
        throw Error("{}: the file is cut short or is another vocabulary's: no merge makes {:?}",
                    (folder_ / kMergesFile).string(), token);
      }
    }
  }

  void read_vocabulary(const Json& vocabulary) {
    require(vocabulary.is_object() && !vocabulary.empty(), "{}: the vocabulary is empty", file_.string());
    auto& ids = result_.model.vocabulary;
    for (const auto& [token, id] : vocabulary.get_ref<const Json::object_t&>()) {
      ids.emplace_hint(ids.end(), token, checked_id(id, token));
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
    for (const Role& role : kRoles) {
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
    if (const Json& prefix = field(config, "add_prefix_space"); !prefix.is_null()) {
      result_.add_prefix_space = prefix.get<bool>();
    }
    for (const auto& entry : field(config, "added_tokens_decoder").items()) {
      add_token(described(entry.value(), {.special = false}), Json::parse(entry.key(), nullptr, false));
    }
  }

  static AddedToken described(const Json& description, AddedToken token) {
    token.content = content_of(description);
    for (const auto& [key, member] : kSwitches) {
      if (description.contains(key)) token.*member = description.at(key).get<bool>();
    }
    return token;
  }

  /// As in RoBERTa, the mask stands for a word together with the space before it.
  static AddedToken usual_token(const Role& role, const char* name) {
    return {.content = name, .lstrip = role.id == &SpecialTokens::mask};
  }

  AddedToken* find_added(const std::string& content) {
    const auto found = place_of_added_.find(content);
    return found != place_of_added_.end() ? &result_.added_tokens[found->second] : nullptr;
  }

  /// A later description replaces an earlier one. An id in the vocabulary wins.
  void add_token(AddedToken token, const Json& id) {
    require(!token.content.empty(), "{}: an added token is empty", file_.string());
    const auto listed = result_.model.vocabulary.find(token.content);
    token.id = listed != result_.model.vocabulary.end() ? listed->second : checked_id(id, token.content);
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

  int32_t find_role(const Role& role) {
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
};

Json description_of(const AddedToken& token) {
  Json description;
  description["content"] = token.content;
  for (const auto& [key, member] : kSwitches) description[key] = token.*member;
  return description;
}

Json byte_level_step(const char* type, bool add_prefix_space) {
  return {{"type", type}, {"add_prefix_space", add_prefix_space}, {"trim_offsets", true}};
}

}  // namespace

TokenizerDefinition read_tokenizer_files(const Path& folder) {
  TokenizerDefinition definition = FolderReader(folder).read();
  // Transformers makes such a tokenizer from a folder that lacks its files, and it turns every text into nothing.
  const auto is_added = [&](const auto& entry) {
    return std::ranges::count(definition.added_tokens, entry.first, &AddedToken::content) > 0;
  };
  require(!std::ranges::all_of(definition.model.vocabulary, is_added),
          "{}: the vocabulary is empty but for its special tokens", folder.string());
  std::ranges::stable_sort(definition.added_tokens, {}, &AddedToken::id);
  return definition;
}

void write_tokenizer_files(const TokenizerDefinition& definition, const Path& folder, int max_length) {
  const auto name_of = [&](int32_t id) {
    const auto is_it = [id](const AddedToken& token) { return token.special && token.id == id; };
    return std::ranges::find_if(definition.added_tokens, is_it)->content;
  };
  Json whole;
  Json config;
  config["tokenizer_class"] = "RobertaTokenizer";
  config["model_max_length"] = max_length;
  config["add_prefix_space"] = definition.add_prefix_space;
  config["clean_up_tokenization_spaces"] = false;
  for (const Role& role : kRoles) {
    for (const char* key : role.keys) config[key] = name_of(definition.special.*role.id);
  }
  for (const AddedToken& token : definition.added_tokens) {
    config["added_tokens_decoder"][std::to_string(token.id)] = description_of(token);
    whole["added_tokens"].emplace_back(description_of(token))["id"] = token.id;
  }

  whole["version"] = "1.0";
  whole["truncation"] = whole["padding"] = whole["normalizer"] = nullptr;
  whole["pre_tokenizer"] = whole["decoder"] = byte_level_step("ByteLevel", definition.add_prefix_space);
  Json& frame = whole["post_processor"] = byte_level_step("RobertaProcessing", definition.add_prefix_space);
  frame["cls"] = Json::array({name_of(definition.special.begin), definition.special.begin});
  frame["sep"] = Json::array({name_of(definition.special.end), definition.special.end});

  Json& model = whole["model"];
  model["type"] = "BPE";
  model["vocab"] = definition.model.vocabulary;
  if (const std::string unknown = name_of(definition.special.unknown); definition.model.vocabulary.contains(unknown)) {
    model["unk_token"] = unknown;
  }
  // Merges are written as strings, which every version of the tokenizers library reads.
  Json& merges = model["merges"] = Json::array();
  std::string merge_lines = "#version: 0.2\n";
  for (const auto& [left, right] : definition.model.merges) {
    const std::string merge = std::string(left).append(" ").append(right);
    merges.emplace_back(merge);
    merge_lines.append(merge).append("\n");
  }

  write_json(folder / kTokenizerFile, whole);
  write_json(folder / kTokenizerConfigFile, config);
  write_json(folder / kVocabularyFile, model["vocab"]);
  write_file_atomically(folder / kMergesFile, merge_lines);
}

}  // namespace kronika::data
