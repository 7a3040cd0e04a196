#pragma once

// The names that Hugging Face's files give to things, for reading and for writing them.
#include <array>
#include <string_view>
#include <utility>

#include "data/tokenizer/definition.h"

namespace kronika::data {

struct TokenRole {
  int32_t SpecialTokens::* id;
  std::array<const char*, 2> keys;         // in the configuration; the first counts
  std::array<const char*, 2> usual_names;  // where no file names the token
};
constexpr std::array<TokenRole, 5> kTokenRoles{
    {{&SpecialTokens::begin, {"cls_token", "bos_token"}, {"<s>", "[CLS]"}},
     {&SpecialTokens::end, {"sep_token", "eos_token"}, {"</s>", "[SEP]"}},
     {&SpecialTokens::padding, {"pad_token", "pad_token"}, {"<pad>", "[PAD]"}},
     {&SpecialTokens::unknown, {"unk_token", "unk_token"}, {"<unk>", "[UNK]"}},
     {&SpecialTokens::mask, {"mask_token", "mask_token"}, {"<mask>", "[MASK]"}}}};

constexpr std::array<std::pair<const char*, bool AddedToken::*>, 5> kTokenSwitches{
    {{"special", &AddedToken::special},
     {"lstrip", &AddedToken::lstrip},
     {"rstrip", &AddedToken::rstrip},
     {"single_word", &AddedToken::single_word},
     {"normalized", &AddedToken::normalized}}};

/// These follow the order of the kinds.
constexpr std::array<std::string_view, 11> kNormalizerNames{"BertNormalizer", "NFC",       "NFD",          "NFKC",
                                                            "NFKD",           "Lowercase", "StripAccents", "Strip",
                                                            "Replace",        "Replace",   "Precompiled"};
constexpr std::array<std::string_view, 4> kSplitNames{"BertPreTokenizer", "Whitespace", "WhitespaceSplit", "Metaspace"};
constexpr std::array<std::string_view, 4> kModelNames{"BPE", "BPE", "WordPiece", "Unigram"};

/// The expression of `NormalizerStep::Kind::replace_spaces`.
constexpr std::string_view kSpacesExpression = " {2,}";

}  // namespace kronika::data
