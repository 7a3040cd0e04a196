#include "data/annotation/segment.h"

#include <algorithm>

#include "data/annotation/abbreviations.h"
#include "data/annotation/broken_words.h"
#include "data/annotation/split_words.h"

namespace kronika::data {
namespace {

/// Text without punctuation, such as a table, is cut after at most this many words.
constexpr size_t kMaxSentenceWords = 150;
/// A line of more bytes is a paragraph, not a line of print.
constexpr size_t kParagraphBytes = 200;
/// A line is short only beside one of at least this many bytes.
constexpr size_t kFullLineBytes = 30;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_quote(std::string_view word) { return is_one_of(word, {"\"", "„", "“", "”", "»", "«", "'", "‚", "‘", "’"}); }
bool is_stop(std::string_view word) { return word.ends_with('.') || is_one_of(word, {"!", "?", "…"}); }

void split_words_at_entity_edges(Document& document) {
  std::vector<size_t> edges;
  for (const Entity& entity : document.entities) edges.insert(edges.end(), {entity.bytes.begin, entity.bytes.end});
  if (edges.empty()) return;
  std::ranges::sort(edges);
  std::vector<Range> words;
  std::vector<uint32_t> lines;
  std::vector<size_t> new_index;
  auto edge = edges.begin();
  for (size_t index = 0; index < document.words.size(); ++index) {
    new_index.push_back(words.size());
    for (Range rest = document.words[index]; rest.size() > 0;) {
      while (edge != edges.end() && *edge <= rest.begin) ++edge;
      const size_t end = edge == edges.end() ? rest.end : std::min(*edge, rest.end);
      if (const Range piece = trimmed(document.text, {rest.begin, end}); piece.size() > 0) words.push_back(piece);
      rest.begin = end;
    }
    if (!document.word_lines.empty()) lines.resize(words.size(), document.word_lines[index]);
  }
  new_index.push_back(words.size());
  for (Range& sentence : document.sentences) sentence = {new_index[sentence.begin], new_index[sentence.end]};
  document.words = std::move(words);
  document.word_lines = std::move(lines);
}

/// For each word, whether an entity holds both it and the word before it.
std::vector<bool> bound_words(const Document& document) {
  std::vector<bool> bound(document.words.size());
  size_t marked = 0;
  for (const Entity& entity : document.entities) {
    const Range words = document.words_of(entity.bytes);
    for (marked = std::max(marked, words.begin + 1); marked < words.end; ++marked) bound[marked] = true;
  }
  return bound;
}

/// Works on words alone, whether their dots are attached (`Dr.`) or apart (`Dr .`), and on the line breaks between.
class SentenceFinder {
 public:
  SentenceFinder(const Document& document, std::vector<bool> bound)
      : document_(document), bound_(std::move(bound)), wrapped_(is_wrapped()) {
    for (size_t next = 1; next < bound_.size(); ++next) {
      if (ends_broken(word(next - 1)) && starts_lower(word(next))) bound_[next] = true;
    }
  }

  std::vector<Range> find() const {
    std::vector<Range> sentences;
    const size_t count = document_.words.size();
    for (size_t begin = 0; begin < count; begin = sentences.back().end) sentences.push_back({begin, end_from(begin)});
    return sentences;
  }

 private:
  std::string_view word(size_t index) const { return index < document_.words.size() ? document_.word(index) : ""; }
  std::string_view gap_before(size_t index) const {
    if (index >= document_.words.size()) return " ";
    return document_.slice({document_.words[index - 1].end, document_.words[index].begin});
  }
  size_t line_breaks_before(size_t index) const {
    const std::string_view gap = gap_before(index);
    return std::max(std::ranges::count(gap, '\n'), std::ranges::count(gap, '\r')) + 2 * std::ranges::count(gap, '\f');
  }

  size_t end_from(size_t begin) const {
    std::optional<size_t> stop;  // the last stop, while only closing marks follow it
    bool in_quotes = false;
    for (size_t next = begin + 1; next < document_.words.size(); ++next) {
      if (is_stop(word(next - 1))) stop = next - 1;
      in_quotes ^= is_quote(word(next - 1));
      // In print a blank line may be a speck or a column's end, and programs differ on writing one there.
      const size_t line_breaks = std::min<size_t>(line_breaks_before(next), wrapped_ ? 1 : 2);
      if (line_breaks > 1 && !bound_[next]) return next;
      if (stop && closes(next, in_quotes) && next - begin < kMaxSentenceWords) continue;
      if (!bound_[next]) {
        if (stop ? ends_sentence(*stop, next) : line_breaks == 1 && ends_paragraph(next)) return next;
        if (next - begin >= kMaxSentenceWords) return best_cut(begin, next);
      }
      stop.reset();
    }
    return document_.words.size();
  }

  bool closes(size_t index, bool in_quotes) const {
    if (is_one_of(word(index), {")", "]", "!", "?", "…"}) || word(index).starts_with('.')) return true;
    return is_quote(word(index)) && (gap_before(index).empty() || (in_quotes && !gap_before(index + 1).empty()));
  }

  bool ends_sentence(size_t stop, size_t next) const {
    const std::string_view first = word(next);
    if (starts_lower(first) || is_one_of(first, {",", ";", ":"})) return false;
    if (is_one_of(first, {"-", "–", "—", "(", "/"}) && starts_lower(word(next + 1))) return false;
    const std::string_view mark = word(stop);
    if (!mark.ends_with('.') || mark.ends_with("..")) return true;
    if (mark == "." && stop == 0) return false;
    const bool opener = opens_sentences(first) && word(next + 1) != ".";
    switch (classify_stem(mark == "." ? word(stop - 1) : mark.substr(0, mark.size() - 1))) {
      case Stem::title:
        return false;
      case Stem::abbreviation:
      case Stem::ordinal:
        return opener;
      case Stem::closing:
      case Stem::before_number:
        return !starts_digit(first);
      default:
        return true;
    }
  }

  /// The bytes of the line that holds this byte, counted only as far as it matters.
  Range line_around(size_t byte) const {
    const size_t from = byte - std::min(byte, kParagraphBytes);
    const size_t before = document_.slice({from, byte}).find_last_of("\r\n");
    const std::string_view rest = std::string_view(document_.text).substr(byte, kParagraphBytes);
    return {from + before + 1, byte + std::min(rest.find_first_of("\r\n"), rest.size())};
  }

  /// Whether many lines end in the middle of a sentence, as in print.
  bool is_wrapped() const {
    constexpr size_t kLeastWraps = 4;
    size_t lines = 1;
    size_t wraps = 0;
    for (size_t next = 1; next < document_.words.size(); ++next) {
      if (line_breaks_before(next) == 0) continue;
      ++lines;
      wraps +=
          starts_lower(word(next)) && line_around(document_.words[next - 1].end).size() >= kFullLineBytes / 2 ? 1 : 0;
    }
    return wraps >= kLeastWraps && 20 * wraps >= lines;
  }

  /// OCR breaks lines anywhere; only a short line, like a heading, or a whole paragraph ends a sentence by itself.
  bool ends_paragraph(size_t next) const {
    const std::string_view last = word(next - 1);
    if (starts_lower(word(next)) || is_one_of(last, {",", "(", "„"}) || last.ends_with('-') || last.ends_with("¬")) {
      return false;
    }
    const size_t length = line_around(document_.words[next - 1].end).size();
    const size_t following = line_around(document_.words[next].begin).size();
    return length >= kParagraphBytes || (following >= kFullLineBytes && 2 * length < std::min<size_t>(following, 100));
  }

  /// The last semicolon, or else line break, or else comma in the second half of these words.
  size_t best_cut(size_t begin, size_t end) const {
    const auto merit = [&](size_t next) {
      if (bound_[next]) return -1;
      return word(next - 1) == ";" ? 3 : line_breaks_before(next) > 0 ? 2 : word(next - 1) == "," ? 1 : 0;
    };
    size_t best = end;
    for (size_t next = end - 1; next > (begin + end) / 2; --next) {
      if (merit(next) > std::max(merit(best), 0)) best = next;
    }
    return best;
  }

  const Document& document_;
  std::vector<bool> bound_;
  bool wrapped_;
};

/// Splits the text as it would be with its broken words joined, so that both ways of saving a page give the same
/// sentences. Each part of a broken word is then a word, the first with its mark.
void split_as_joined(Document& document, const std::vector<Range>& breaks) {
  const JoinedText joined(document.text, breaks);
  Document whole{.text = joined.text, .entities = document.entities};
  for (Entity& entity : whole.entities) entity.bytes = joined.joined(entity.bytes);
  whole.words = split_words(whole.text);
  auto gap = breaks.begin();
  for (const Range sentence : SentenceFinder(whole, bound_words(whole)).find()) {
    const size_t first = document.words.size();
    for (size_t word = sentence.begin; word < sentence.end; ++word) {
      Range rest = joined.original(whole.words[word]);
      for (; gap != breaks.end() && gap->begin <= rest.end; ++gap) {
        document.words.push_back({rest.begin, trimmed(document.text, *gap).end});
        rest.begin = gap->end;
      }
      if (rest.begin < rest.end) document.words.push_back(rest);
    }
    document.sentences.push_back({first, document.words.size()});
  }
}

}  // namespace

void segment(Document& document) {
  document.words_follow_from_text |= document.words.empty();
  if (document.words.empty()) split_as_joined(document, find_word_breaks(document.text));
  split_words_at_entity_edges(document);
  const std::vector<bool> bound = bound_words(document);
  if (document.sentences.empty()) {
    document.sentences = SentenceFinder(document, bound).find();
    return;
  }
  std::vector<Range> joined;
  for (const Range sentence : document.sentences) {
    if (!bound[sentence.begin]) joined.push_back(sentence);
    joined.back().end = sentence.end;
  }
  document.sentences = std::move(joined);
}

}  // namespace kronika::data
