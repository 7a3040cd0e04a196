#include "data/annotation/token_builder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace kronika::data {
namespace {

/// A document with no break in more words than this is not one sentence.
constexpr size_t kLongestLoneSentence = 250;

/// Calls `visit(depth, tag)` while the tags of the cell are well formed, and says whether all were.
template <class Visit>
bool visit_tags(std::string_view cell, Visit visit) {
  for (size_t depth = 0; depth < kMaxNesting; ++depth) {
    const size_t bar = cell.find('|');
    const std::optional<Tag> tag = parse_tag(cell.substr(0, bar));
    if (!tag) return false;
    visit(depth, *tag);
    if (bar == std::string_view::npos) return true;
    cell.remove_prefix(bar + 1);
  }
  return false;
}

}  // namespace

bool is_tag_cell(std::string_view cell) {
  return visit_tags(cell, [](size_t /*depth*/, Tag /*tag*/) {});
}

std::optional<std::string> intended_tag(std::string_view cell) {
  if (cell == "o" || cell == "0") return "O";
  if (cell.size() < 3 || cell.size() > kMaxLabelBytes) return std::nullopt;
  if (std::string_view("-_.: ").find(cell[1]) == std::string_view::npos) return std::nullopt;
  const auto role = static_cast<char>(std::toupper(static_cast<unsigned char>(cell[0])));
  std::string tag = fmt::format("{}-{}", role, stripped(cell.substr(2)));
  return is_tag_cell(tag) ? std::optional(std::move(tag)) : std::nullopt;
}

void TokenBuilder::begin_document(std::string_view id) {
  end_document();
  document_.consecutive = true;
  if (!id.empty()) document_.id = id;
}

void TokenBuilder::add_word(std::string_view word, uint32_t line, std::string_view separator) {
  word = stripped(word);
  line_ = line;
  ++word_count_;
  std::string& text = document_.text;
  if (!word.empty() && !text.empty()) text += separator_;
  run_.push_back({text.size(), text.size() + word.size()});
  if (word.empty()) return;
  text += word;
  separator_ = separator;
  document_.words.push_back(run_.back());
  if (line != 0) document_.word_lines.push_back(line);
}

void TokenBuilder::add_tags(size_t column, std::string_view cell) {
  if (cell == "O" || cell == "_") return;
  if (!is_tag_cell(cell)) {
    add_malformed(cell);
    return;
  }
  visit_tags(cell, [&](size_t depth, Tag tag) {
    append_tag(levels_[{column, depth}], run_.size() - 1, tag);
    scheme_closes_ |= tag.role == TagRole::end || tag.role == TagRole::single;
  });
}

void TokenBuilder::add_to_entity(size_t number, std::string_view label) {
  const size_t word = run_.size() - 1;
  TaggedSpan& span = numbered_.try_emplace(number, TaggedSpan{.words = {word, word}, .label = label}).first->second;
  if (span.words.end != word || span.label != label) {
    add_malformed(fmt::format("{}_{}", label, number));
    return;
  }
  ++span.words.end;
}

void TokenBuilder::add_malformed(std::string_view cell) {
  const size_t place = line_ != 0 ? line_ : word_count_;
  if (source_.options.malformed_tags == MalformedTags::outside) {
    source_.notes.add("a malformed tag is read as O", [&] { return fmt::format("{}:{}", source_.name, place); });
  } else {
    malformed_[std::string(cell)].push_back(place);
  }
}

void TokenBuilder::end_sentence() {
  const size_t begin = document_.sentences.empty() ? 0 : document_.sentences.back().end;
  if (begin == document_.words.size()) return;
  document_.sentences.push_back({begin, document_.words.size()});
  separator_ = "\n";
}

void TokenBuilder::add_entity(const TaggedSpan& span) {
  if (!span.closed) unclosed_.emplace_back(documents_.size(), document_.entities.size());
  document_.entities.push_back({.bytes = {run_[span.words.begin].begin, run_[span.words.end - 1].end},
                                .label = std::string(span.label),
                                .ill_formed = !span.opened});
}

void TokenBuilder::end_run() {
  end_sentence();
  if (!document_.words.empty()) {
    for (const auto& [level, spans] : levels_) {
      for (const TaggedSpan& span : spans) add_entity(span);
    }
    for (const auto& [number, span] : numbered_) add_entity(span);
  }
  levels_.clear();
  numbered_.clear();
  run_.clear();
}

void TokenBuilder::end_document() {
  end_run();
  if (!document_.words.empty()) documents_.push_back(std::exchange(document_, {}));
}

void TokenBuilder::report_malformed() const {
  if (malformed_.empty()) return;
  std::vector<std::pair<size_t, std::string>> findings;
  size_t count = 0;
  for (const auto& [cell, places] : malformed_) {
    std::string finding = fmt::format("\n{}{}{}: ", source_.name, line_ != 0 ? ":" : ", word ", places.front());
    finding += cell.empty() ? "the tag is missing" : quoted_text(cell) + " is not a tag";
    if (const auto intended = intended_tag(cell)) finding += fmt::format("; did you mean {}?", quoted_text(*intended));
    if (places.size() > 1) finding += fmt::format(" (also at {})", fmt::join(places.begin() + 1, places.end(), ", "));
    findings.emplace_back(places.front(), std::move(finding));
    count += places.size();
  }
  std::ranges::sort(findings);
  std::string list;
  for (const auto& [place, finding] : findings) list += finding;
  throw MalformedTagsError("{}: {} malformed tag{}; correct that, or pass --malformed-tags O{}", source_.name, count,
                           count == 1 ? "" : "s", list);
}

std::vector<Document> TokenBuilder::finish(bool marks_sentences) {
  end_document();
  report_malformed();
  if (scheme_closes_) {
    for (const auto& [document, entity] : unclosed_) documents_[document].entities[entity].ill_formed = true;
  }
  size_t number = 0;
  for (Document& document : documents_) {
    ++number;
    if (document.id.empty())
      document.id = documents_.size() == 1 ? source_.id : fmt::format("{}#{}", source_.id, number);
    if (document.sentences.size() == 1 && (!marks_sentences || document.words.size() > kLongestLoneSentence)) {
      document.sentences.clear();
      document.consecutive = true;
    }
  }
  return std::move(documents_);
}

}  // namespace kronika::data
