#include "data/tokenizer/pre_tokenizer.h"

#include "data/tokenizer/unicode.h"
#include "data/tokenizer/word_splitter.h"

namespace kronika::data {
namespace {

/// A word is a run of one class, but for these two: white space is dropped, and `kAlone` is a word by itself.
enum Class : uint8_t { kDropped, kAlone, kWord, kSymbols };

const CharacterTable<Class>& classes_of(SplitStep::Kind kind) {
  static const CharacterTable<Class> bert([](char32_t code) {
    return is_white_space(code) ? kDropped : is_punctuation(code) ? kAlone : kWord;
  });
  static const CharacterTable<Class> words_and_symbols([](char32_t code) {
    return is_white_space(code) ? kDropped : is_word_character(code) ? kWord : kSymbols;
  });
  static const CharacterTable<Class> spaces_only([](char32_t code) { return is_white_space(code) ? kDropped : kWord; });
  return kind == SplitStep::Kind::bert ? bert : kind == SplitStep::Kind::whitespace ? words_and_symbols : spaces_only;
}

}  // namespace

void PreTokenizer::split(AlignedView source) {
  text_.clear();
  text_.append(source);
  words_.clear();
  if (!source.text.empty()) words_.push_back({0, static_cast<uint32_t>(source.text.size())});
  for (const SplitStep& step : steps_) {
    words_.swap(earlier_words_);
    words_.clear();
    if (step.kind == SplitStep::Kind::metaspace) {
      mark_spaces(step);
    } else {
      split_by_class(step.kind);
    }
  }
  text_.text.append(WordSplitter::kReadableBytes, '\0');
}

void PreTokenizer::split_by_class(SplitStep::Kind kind) {
  const CharacterTable<Class>& classes = classes_of(kind);
  for (const Range range : earlier_words_) {
    const std::string_view text(text_.text.data(), range.end);
    for (size_t end = range.begin, begin = 0; (begin = classes.skip(text, end, kDropped)) < text.size();) {
      const Character first = first_character(text.substr(begin));
      const Class run = classes[first.code];
      end = run == kAlone ? begin + first.bytes : classes.skip(text, begin + first.bytes, run);
      words_.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(end)});
    }
  }
}

void PreTokenizer::mark_spaces(const SplitStep& step) {
  std::swap(text_, earlier_text_);
  text_.clear();
  const auto size = [this] { return static_cast<uint32_t>(text_.text.size()); };
  for (const Range range : earlier_words_) {
    const AlignedView word = earlier_text_.view().part(range.begin, range.end);
    const auto space_bytes = [&](size_t at) -> size_t {
      if (word.text[at] == ' ') return 1;
      return word.text[at] == kMetaspace[0] && word.text.substr(at).starts_with(kMetaspace) ? kMetaspace.size() : 0;
    };
    for (size_t at = 0; at < word.text.size();) {
      if (at == 0 || step.split) words_.push_back({size(), 0});
      const size_t begin = at + space_bytes(at);
      if (begin > at || step.prepend) text_.append(kMetaspace, word, at);
      at = begin;
      while (at < word.text.size() && space_bytes(at) == 0) ++at;
      text_.append(word.part(begin, at));
      words_.back().end = size();
    }
  }
}

}  // namespace kronika::data
