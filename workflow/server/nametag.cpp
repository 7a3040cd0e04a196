#include "workflow/server/nametag.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "data/annotation/renderer.h"
#include "data/annotation/segment.h"

namespace kronika::workflow {

using data::Range;

NameTagText::NameTagText(std::string data, std::string_view input) : data_(std::move(data)) {
  if (data_.starts_with(kByteOrderMark)) data_.erase(0, kByteOrderMark.size());
  data::check_text(data_, "data");
  document.id = document.file = "data";
  if (input == "untokenized") {
    document.text = data_;
    data::segment(document);
  } else if (input == "vertical") {
    read_vertical();
  } else {
    require(input == "conllu", "the input {} does not exist; use untokenized, vertical or conllu",
            data::quoted_text(input));
    read_conllu();
  }
}

void NameTagText::add_word(std::string_view word, bool opens_sentence, bool spaced) {
  if (!document.words.empty() && (opens_sentence || spaced)) document.text += opens_sentence ? '\n' : ' ';
  if (opens_sentence) document.sentences.push_back({document.words.size(), document.words.size()});
  document.words.push_back({document.text.size(), document.text.size() + word.size()});
  document.text += word;
  ++document.sentences.back().end;
}

/// A word a line, before any tab, and a blank line after a sentence.
void NameTagText::read_vertical() {
  bool opens = true;
  for (data::Lines lines(data_); const auto line = lines.next();) {
    const std::string_view word = data::split_at(data::stripped(*line), '\t').front();
    if (!word.empty()) add_word(word, opens, true);
    opens = word.empty();
  }
}

void NameTagText::read_conllu() {
  constexpr size_t kColumns = 10;
  bool opens = true;
  bool spaced = true;
  size_t covered = 0;  // the last word of the multi-word token
  for (data::Lines lines(data_); const auto line = lines.next();) {
    if (data::stripped(*line).empty()) {
      opens = true;
      covered = 0;
      continue;
    }
    if (line->starts_with('#')) continue;
    const std::vector<std::string_view> cells = data::split_at(*line, '\t');
    require(cells.size() == kColumns && !cells[1].empty(),
            "data:{}: a line of CoNLL-U has {} columns with tabs between them", lines.number(), kColumns);
    if (cells[0].find('.') != std::string_view::npos) continue;  // an empty node
    const std::vector<std::string_view> ids = data::split_at(cells[0], '-');
    const std::optional<size_t> last = data::parse_index(ids.back());
    require(last && *last > 0, "data:{}: {} is no word's number", lines.number(), data::quoted_text(cells[0]));
    if (*last > covered) {
      add_word(cells[1], std::exchange(opens, false), spaced);
      spaced = std::ranges::count(data::split_at(cells.back(), '|'), "SpaceAfter=No") == 0;
      covered = ids.size() > 1 ? *last : 0;
    }
    const size_t line_begin = line->data() - data_.data();
    misc_cells_.emplace_back(Range{line_begin + line->rfind('\t') + 1, line_begin + line->size()},
                             document.words.size() - 1);
  }
}

std::string NameTagText::xml() const {
  std::string output;
  size_t written = 0;
  size_t word = 0;
  const auto write_text = [&](Range bytes) {
    for (; word < document.words.size() && document.words[word].end <= bytes.end; ++word) {
      output += data::escaped(document.slice({bytes.begin, document.words[word].begin}));
      output += fmt::format("<token>{}</token>", data::escaped(document.word(word)));
      bytes.begin = document.words[word].end;
    }
    output += data::escaped(document.slice(bytes));
  };
  for (const Range sentence : document.sentences) {
    const Range bytes = document.bytes_of(sentence);
    write_text({std::exchange(written, bytes.end), bytes.begin});
    output += "<sentence>";
    data::walk_nested(
        document, bytes, write_text,
        [&](const data::Entity& entity) { output += fmt::format("<ne type=\"{}\">", data::escaped(entity.label)); },
        [&](const data::Entity& /*entity*/) { output += "</ne>"; });
    output += "</sentence>";
  }
  write_text({written, document.text.size()});
  return output;
}

std::string NameTagText::vertical_words() const {
  std::string output;
  for (const Range sentence : document.sentences) {
    for (size_t word = sentence.begin; word < sentence.end; ++word) output.append(document.word(word)) += '\n';
    output += '\n';
  }
  return output;
}

/// An entity a line, by the lines that its words have in the vertical form.
std::string NameTagText::vertical_entities() const {
  std::string output;
  for (size_t sentence = 0; sentence < document.sentences.size(); ++sentence) {
    const size_t first = document.sentences[sentence].begin;
    for (const data::TaggedSpan& span : data::sentence_spans(document, sentence)) {
      std::vector<size_t> lines;
      std::vector<std::string_view> words;
      for (size_t word = first + span.words.begin; word < first + span.words.end; ++word) {
        lines.push_back(word + sentence + 1);
        words.push_back(document.word(word));
      }
      output += fmt::format("{}\t{}\t{}\n", fmt::join(lines, ","), span.label, fmt::join(words, " "));
    }
  }
  return output;
}

/// The input with all its columns and comments, and the entities in MISC.
std::string NameTagText::conllu_with_entities() const {
  std::vector<std::string> entities;
  size_t count = 0;
  for (size_t sentence = 0; sentence < document.sentences.size(); ++sentence) {
    std::ranges::move(data::conllu_entities(document, sentence, count), std::back_inserter(entities));
  }
  const std::string_view input = data_;
  std::string output;
  size_t written = 0;
  for (const auto& [cell, word] : misc_cells_) {
    std::vector<std::string_view> misc = data::split_at(input.substr(cell.begin, cell.size()), '|');
    misc.emplace_back(entities[word]);
    misc.erase(
        std::remove_if(misc.begin(), misc.end() - 1, [](std::string_view part) { return part.starts_with("NE="); }),
        misc.end() - 1);
    std::erase_if(misc, [](std::string_view part) { return part.empty() || part == "_"; });
    output += input.substr(written, cell.begin - written);
    output += misc.empty() ? "_" : fmt::to_string(fmt::join(misc, "|"));
    written = cell.end;
  }
  return output.append(input.substr(written));
}

void NameTagText::check_output(std::string_view output, bool with_entities) {
  require(output == "xml" || output == "vertical" || (with_entities && (output == "conll" || output == "conllu-ne")),
          "the output {} does not exist; use {}", data::quoted_text(output),
          with_entities ? "xml, vertical, conll or conllu-ne" : "xml or vertical");
}

std::string NameTagText::result(std::string_view output, bool with_entities) const {
  if (output == "xml") return xml();
  if (output == "vertical") return with_entities ? vertical_entities() : vertical_words();
  if (output == "conllu-ne" && !misc_cells_.empty()) return conllu_with_entities();
  data::Document sentences = document;
  sentences.consecutive = false;  // or it would open with the mark of a document
  return data::Renderer({output == "conll" ? data::Format::conll : data::Format::conllu}).next(sentences);
}

}  // namespace kronika::workflow
