// Most text is normal already, so each pass only looks for what it must change, by a table of the characters of one
// and two bytes, and copies nothing until it finds some.
#include "data/tokenizer/normalizer.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/normalizer2.h>
#include <unicode/ubrk.h>
#include <unicode/uchar.h>

#include <algorithm>

#include "base/error.h"
#include "data/tokenizer/character_map.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {

/// Replaces parts of a text, from left to right.
class Rewriter {
 public:
  /// Old and new characters pair off in order, and the `first` or `last` old one makes up for a difference in their
  /// numbers. With `only_last`, all new ones come from the last.
  enum class Slack { first, last, only_last };

  Rewriter(AlignedView source, AlignedText& target, size_t most_bytes)
      : source_(source), target_(target), most_bytes_(most_bytes) {
    target.clear();
  }

  std::string_view text() const { return source_.text; }

  void replace(size_t begin, size_t end, std::string_view replacement, Slack slack = Slack::last) {
    target_.append(source_.part(copied_, begin));
    copied_ = end;
    require(target_.text.size() + replacement.size() <= most_bytes_,
            "the tokenizer's normalizer makes the text many times longer");
    if (source_.origins.empty()) {
      target_.text += replacement;
      return;
    }
    const size_t last = end - last_character(text().substr(0, end)).bytes;
    size_t position = slack == Slack::only_last ? last : begin;
    const auto count = [](std::string_view part) { return static_cast<ptrdiff_t>(count_characters(part)); };
    ptrdiff_t surplus = slack == Slack::first ? count(replacement) - count(text().substr(begin, end - begin)) : 0;
    while (!replacement.empty()) {
      const size_t bytes = first_character(replacement).bytes;
      target_.append(replacement.substr(0, bytes), source_, position);
      replacement.remove_prefix(bytes);
      for (--surplus; surplus < 0; ++surplus) {
        position = std::min(last, position + first_character(text().substr(position)).bytes);
      }
    }
  }

  bool changed() const { return copied_ > 0; }
  AlignedView finish() {
    target_.append(source_.part(copied_, text().size()));
    return target_.view();
  }

 private:
  AlignedView source_;
  AlignedText& target_;
  size_t most_bytes_;
  size_t copied_ = 0;
};

namespace {

using Pass = std::function<void(Rewriter&)>;

/// Hugging Face normalises by the tables of this version of Unicode.
constexpr int kNormalizationVersion = 9;

void check(UErrorCode status) { require(U_SUCCESS(status) != 0, "ICU failed: {}", u_errorName(status)); }

/// Replaces each character that `is_changed` by `change(character)`.
template <class IsChanged, class Change>
Pass character_pass(IsChanged is_changed, Change change) {
  return [changed = CharacterTable<bool>(is_changed), change](Rewriter& rewriter) {
    const std::string_view text = rewriter.text();
    for (size_t at = changed.skip(text, 0, false); at < text.size(); at = changed.skip(text, at, false)) {
      const std::string_view character = text.substr(at, first_character(text.substr(at)).bytes);
      rewriter.replace(at, at + character.size(), change(character));
      at += character.size();
    }
  };
}

Pass removal_pass(bool (*is_removed)(char32_t)) {
  return character_pass(is_removed, [](std::string_view) { return ""; });
}

bool is_noise(char32_t code) {
  return code == 0xFFFD || (is_control(code) && code != '\t' && code != '\n' && code != '\r');
}

Pass cleaning_pass() {
  return character_pass(
      [](char32_t code) { return code != ' ' && (is_noise(code) || is_white_space(code)); },
      [](std::string_view character) { return is_noise(first_character(character).code) ? "" : " "; });
}

Pass chinese_pass() {
  return character_pass(is_chinese, [](std::string_view character) { return " " + std::string(character) + " "; });
}

/// Character by character, so a final sigma is an ordinary one.
Pass lowercase_pass() {
  return character_pass(
      [](char32_t code) { return static_cast<char32_t>(u_tolower(static_cast<UChar32>(code))) != code; },
      [](std::string_view character) {
        std::string lower;
        icu::StringByteSink sink(&lower);
        UErrorCode status = U_ZERO_ERROR;
        icu::CaseMap::utf8ToLower("", 0, character, sink, nullptr, status);
        check(status);
        return lower;
      });
}

/// Normalises segment by segment, each a character with those that may combine with it.
Pass normal_form_pass(const icu::Normalizer2* (*instance)(UErrorCode&)) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* form = instance(status);
  check(status);
  enum Role : uint8_t { kNormal, kChanges, kCombines, kTooNew };
  const CharacterTable<Role> roles([form](char32_t code) {
    if (!is_assigned_by(code, kNormalizationVersion)) return kTooNew;
    if (form->hasBoundaryBefore(static_cast<UChar32>(code)) == 0) return kCombines;
    UErrorCode ignored = U_ZERO_ERROR;
    return form->isNormalized(icu::UnicodeString(static_cast<UChar32>(code)), ignored) != 0 ? kNormal : kChanges;
  });
  return [form, roles](Rewriter& rewriter) {
    const std::string_view text = rewriter.text();
    std::string normal;
    for (size_t done = 0, at = 0; (at = roles.skip(text, done, kNormal)) < text.size();) {
      const Character character = first_character(text.substr(at));
      const Role role = roles[character.code];
      const size_t begin = role == kCombines && at > done ? at - last_character(text.substr(0, at)).bytes : at;
      done = at + character.bytes;
      if (role == kTooNew) continue;
      done = roles.skip(text, done, kCombines);
      const std::string_view segment = text.substr(begin, done - begin);
      normal.clear();
      icu::StringByteSink sink(&normal);
      UErrorCode outcome = U_ZERO_ERROR;
      form->normalizeUTF8(0, segment, sink, nullptr, outcome);
      check(outcome);
      if (normal != segment) rewriter.replace(begin, done, normal, Rewriter::Slack::first);
    }
  };
}

Pass strip_pass(bool left, bool right) {
  return [left, right](Rewriter& rewriter) {
    const std::string_view text = rewriter.text();
    const size_t begin = left ? text.size() - without_leading_space(text).size() : 0;
    const size_t end = right ? std::max(begin, without_trailing_space(text).size()) : text.size();
    if (begin > 0) rewriter.replace(0, begin, "");
    if (end < text.size()) rewriter.replace(end, text.size(), "");
  };
}

/// With `takes_spaces`, a match goes on over the spaces after it.
Pass replace_pass(const std::string& pattern, bool takes_spaces, const std::string& content) {
  require(!pattern.empty(), "the normalizer Replace has an empty pattern");
  return [=](Rewriter& rewriter) {
    const std::string_view text = rewriter.text();
    for (size_t end = 0, begin = 0; (begin = text.find(pattern, end)) != std::string_view::npos;) {
      end = begin + pattern.size();
      if (takes_spaces) end = std::min(text.find_first_not_of(' ', end), text.size());
      rewriter.replace(begin, end, content, Rewriter::Slack::only_last);
    }
  };
}

class Graphemes {
 public:
  explicit Graphemes(std::string_view text) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUTextPointer source(utext_openUTF8(nullptr, text.data(), std::ssize(text), &status));
    breaks_.adoptInstead(ubrk_open(UBRK_CHARACTER, "", nullptr, 0, &status));
    check(status);
    ubrk_setUText(breaks_.getAlias(), source.getAlias(), &status);
    check(status);
  }
  size_t end_of(size_t begin) { return ubrk_following(breaks_.getAlias(), static_cast<int32_t>(begin)); }

 private:
  icu::LocalUBreakIteratorPointer breaks_;
};

/// As Hugging Face applies the rules: to a short grapheme as a whole, else to each of its characters.
class PrecompiledPass {
 public:
  explicit PrecompiledPass(std::string_view precompiled)
      : map_(std::make_shared<CharacterMap>(precompiled)), roles_([map = map_](char32_t code) {
          if (u_getIntPropertyValue(static_cast<UChar32>(code), UCHAR_GRAPHEME_CLUSTER_BREAK) != U_GCB_OTHER) {
            return kMayJoin;
          }
          std::string character;
          append_character(code, character);
          return map->find(character) ? kChanges : kNormal;
        }) {}

  void operator()(Rewriter& rewriter) const {
    const std::string_view text = rewriter.text();
    const auto may_join = [&](size_t at) {
      return at < text.size() && roles_[first_character(text.substr(at)).code] == kMayJoin;
    };
    std::optional<Graphemes> graphemes;
    for (size_t done = 0, begin = 0; (begin = roles_.skip(text, done, kNormal)) < text.size();) {
      if (begin > done && may_join(begin)) begin -= last_character(text.substr(0, begin)).bytes;
      done = begin + first_character(text.substr(begin)).bytes;
      if (may_join(begin) || may_join(done)) {
        if (!graphemes) graphemes.emplace(text);
        done = graphemes->end_of(begin);
      }
      if (done - begin <= kLongestWholeGrapheme && replace(rewriter, begin, done)) continue;
      while (begin < done) {
        const size_t end = begin + first_character(text.substr(begin)).bytes;
        replace(rewriter, std::exchange(begin, end), end);
      }
    }
  }

 private:
  enum Role : uint8_t { kNormal, kChanges, kMayJoin };
  static constexpr size_t kLongestWholeGrapheme = 5;  // bytes

  bool replace(Rewriter& rewriter, size_t begin, size_t end) const {
    const std::optional<std::string_view> replacement = map_->find(rewriter.text().substr(begin, end - begin));
    if (replacement) rewriter.replace(begin, end, *replacement);
    return replacement.has_value();
  }

  std::shared_ptr<const CharacterMap> map_;
  CharacterTable<Role> roles_;
};

Pass pass_of(const NormalizerStep& step) {
  using enum NormalizerStep::Kind;
  switch (step.kind) {
    case nfc:
      return normal_form_pass(icu::Normalizer2::getNFCInstance);
    case nfd:
      return normal_form_pass(icu::Normalizer2::getNFDInstance);
    case nfkc:
      return normal_form_pass(icu::Normalizer2::getNFKCInstance);
    case nfkd:
      return normal_form_pass(icu::Normalizer2::getNFKDInstance);
    case lowercase:
      return lowercase_pass();
    case strip_accents:
      return removal_pass(is_mark);
    case strip:
      return strip_pass(step.left, step.right);
    case replace:
      return replace_pass(step.pattern, false, step.content);
    case replace_spaces:
      return replace_pass("  ", true, step.content);
    default:
      return PrecompiledPass(step.content);
  }
}

}  // namespace

Normalizer::Normalizer(std::span<const NormalizerStep> steps) {
  for (const NormalizerStep& step : steps) add(step);
}

void Normalizer::add(const NormalizerStep& step) {
  if (step.kind != NormalizerStep::Kind::bert) {
    passes_.push_back(pass_of(step));
    return;
  }
  if (step.clean_text) passes_.push_back(cleaning_pass());
  if (step.pad_chinese) passes_.push_back(chinese_pass());
  if (step.strip_accents) {
    passes_.push_back(normal_form_pass(icu::Normalizer2::getNFDInstance));
    passes_.push_back(removal_pass(is_nonspacing_mark));
  }
  if (step.lowercase) passes_.push_back(lowercase_pass());
}

AlignedView Normalizer::apply(AlignedView source, Buffers& buffers) const {
  // No character's compatibility form is over 11 times its size. Positions must stay within 31 bits.
  const size_t most_bytes = std::min<size_t>(32 * source.text.size() + 256, INT32_MAX / 4);
  size_t spare = 0;
  for (const Pass& pass : passes_) {
    Rewriter rewriter(source, buffers[spare], most_bytes);
    pass(rewriter);
    if (!rewriter.changed()) continue;
    source = rewriter.finish();
    spare ^= 1;
  }
  return source;
}

}  // namespace kronika::data
