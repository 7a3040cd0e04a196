#include "data/annotation/rendering.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "data/annotation/broken_words.h"
#include "data/annotation/conll_layout.h"

namespace kronika::data {
namespace {

constexpr std::string_view kNoValue = "_";

std::string_view gap_after(const Document& document, size_t word) {
  if (word + 1 == document.words.size()) return " ";
  return document.slice({document.words[word].end, document.words[word + 1].begin});
}

std::string joined_or_blank(const std::vector<std::string>& attributes) {
  return attributes.empty() ? std::string(kNoValue) : fmt::to_string(fmt::join(attributes, "|"));
}

void mark_document(const Document& document, Rendering& rendering, std::string& output) {
  rendering.marks_documents |= document.consecutive || rendering.format == Format::hipe;
  if (!rendering.marks_documents) return;
  if (rendering.format == Format::conll) {
    output.append(kDocumentStart).append("\tO\n\n");
  } else {
    const char* key = rendering.format == Format::hipe ? "hipe2022:document_id" : "newdoc id";
    output += fmt::format("# {} = {}\n", key, on_one_line(document.id));
  }
  if (!document.consecutive) output += "# consecutive = false\n";
}

void render_conllu_sentence(const Document& document, size_t sentence, Rendering& rendering, std::string& output) {
  const Range words = document.sentences[sentence];
  std::vector<std::string> entities = conllu_entities(document, sentence, rendering.entities);
  output += fmt::format("# text = {}\n", on_one_line(document.slice(document.bytes_of(words))));
  for (size_t word = 0; word < words.size(); ++word) {
    std::vector<std::string> misc;
    if (!entities[word].empty()) misc.push_back(std::move(entities[word]));
    if (gap_after(document, words.begin + word).empty()) misc.emplace_back("SpaceAfter=No");
    output += fmt::format("{}\t{}\t_\t_\t_\t_\t_\t_\t_\t{}\n", word + 1, on_one_line(document.word(words.begin + word)),
                          joined_or_blank(misc));
  }
}

std::string hipe_flags(const Document& document, size_t word, bool ends_sentence) {
  std::vector<std::string> flags;
  const std::string_view gap = gap_after(document, word);
  if (gap.find('\n') != std::string_view::npos) flags.emplace_back("EndOfLine");
  if (ends_sentence) flags.emplace_back("EndOfSentence");
  if (gap.empty()) flags.emplace_back("NoSpaceAfter");
  return joined_or_blank(flags);
}

void render_tagged_sentence(const Document& document, std::span<const size_t> depths, size_t sentence,
                            const Rendering& rendering, std::string& output) {
  const Range words = document.sentences[sentence];
  const auto tags = level_tags(document, depths, sentence, rendering.scheme, rendering.format == Format::conll ? 1 : 2);
  for (size_t word = 0; word < words.size(); ++word) {
    const std::string token = on_one_line(document.word(words.begin + word));
    if (rendering.format == Format::germeval) {
      output += fmt::format("{}\t{}\t{}\t{}\n", word + 1, token, tags[0][word], tags[1][word]);
    } else if (rendering.format == Format::hipe) {
      output += fmt::format("{}\t{}\t_\t_\t_\t_\t{}\t_\t_\t{}\n", token, tags[0][word], tags[1][word],
                            hipe_flags(document, words.begin + word, word + 1 == words.size()));
    } else {
      output.append(token).append("\t").append(tags[0][word]);
      for (size_t level = 1; level < tags.size() && tags[level][word] != "O"; ++level) {
        output.append("|").append(tags[level][word]);
      }
      output += '\n';
    }
  }
}

/// CNEC leaves quotes as they are.
void append_escaped(std::string_view text, std::string& output) {
  for (const char byte : text)
    output += byte == '<' || byte == '>' || byte == '&' ? escaped({&byte, 1}) : std::string(1, byte);
}

}  // namespace

void throw_unwritable(const Document& document, const Entity& entity, Format format, std::string_view reason) {
  throw Error("{}: {} cannot hold the entity {} ({}): {}, or write jsonl", document.place(entity.bytes.begin),
              name_of(format), quoted_text(document.slice(entity.bytes)), entity.label, reason);
}

void check_labels(const Document& document, Format format, std::string_view forbidden) {
  for (const Entity& entity : document.entities) {
    const size_t found = entity.label.find_first_of(forbidden);
    if (found == std::string::npos) continue;
    throw_unwritable(document, entity, format,
                     fmt::format("its label has a '{}'; rename it with --labels", entity.label[found]));
  }
}

std::vector<size_t> nesting_depths(const Document& document, Format format, size_t levels) {
  std::vector<size_t> depths;
  std::vector<size_t> open_ends;
  for (const Entity& entity : document.entities) {
    while (!open_ends.empty() && open_ends.back() <= entity.bytes.begin) open_ends.pop_back();
    if (!open_ends.empty() && open_ends.back() < entity.bytes.end) {
      throw_unwritable(document, entity, format, "it crosses the end of another; pass --labels outermost");
    }
    if (open_ends.size() == levels) {
      throw_unwritable(document, entity, format,
                       fmt::format("it lies inside {} others; pass --labels outermost", levels));
    }
    depths.push_back(open_ends.size());
    open_ends.push_back(entity.bytes.end);
  }
  return depths;
}

std::vector<std::vector<std::string>> level_tags(const Document& document, std::span<const size_t> depths,
                                                 size_t sentence, TagScheme scheme, size_t least_levels) {
  const Range words = document.sentences[sentence];
  size_t entity = document.entities_in({0, document.words[words.begin].begin}).size();
  std::vector<std::vector<TaggedSpan>> levels(least_levels);
  for (const TaggedSpan& span : sentence_spans(document, sentence)) {
    const size_t depth = depths[entity++];
    levels.resize(std::max(levels.size(), depth + 1));
    levels[depth].push_back(span);
  }
  std::vector<std::vector<std::string>> tags;
  tags.reserve(levels.size());
  for (const auto& spans : levels) tags.push_back(encode_tags(spans, words.size(), scheme));
  return tags;
}

std::string on_one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](char byte) { return byte == '\n' || byte == '\r' || byte == '\t'; }, ' ');
  return line;
}

std::string unbroken_line(std::string_view text) {
  const std::string joined = JoinedText(text, find_word_breaks(text)).text;
  std::string line;
  for (const Range run : split_at_white_space(joined, {0, joined.size()})) {
    line.append(line.empty() ? "" : " ").append(joined, run.begin, run.size());
  }
  return line;
}

std::string escaped(std::string_view text) {
  constexpr std::string_view kSpecial = "<>&\"";
  constexpr std::array kEntities{"&lt;", "&gt;", "&amp;", "&quot;"};
  std::string output;
  for (const char byte : text) {
    if (const size_t special = kSpecial.find(byte); special != std::string_view::npos) {
      output += kEntities[special];
    } else if (static_cast<unsigned char>(byte) < ' ' && byte != '\n' && byte != '\r' && byte != '\t') {
      output += byte == '\f' || byte == '\v' ? "\n" : "\uFFFD";
    } else {
      output += byte;
    }
  }
  return output;
}

std::vector<std::string> conllu_entities(const Document& document, size_t sentence, size_t& count) {
  std::vector<std::string> entities(document.sentences[sentence].size());
  for (const TaggedSpan& span : sentence_spans(document, sentence)) {
    ++count;
    for (size_t word = span.words.begin; word < span.words.end; ++word) {
      entities[word] += fmt::format("{}{}_{}", entities[word].empty() ? "NE=" : "-", span.label, count);
    }
  }
  return entities;
}

void render_conll(const Document& document, Rendering& rendering, std::string& output) {
  const Format format = rendering.format;
  check_labels(document, format, "|");
  for (const Range word : document.words) {
    if (document.slice(word) != kDocumentStart) continue;
    throw Error("{}: CoNLL cannot hold the word {}; write jsonl", document.place(word.begin), kDocumentStart);
  }
  std::vector<size_t> depths;
  if (format != Format::conllu) depths = nesting_depths(document, format, format == Format::conll ? kMaxNesting : 2);
  mark_document(document, rendering, output);
  for (size_t sentence = 0; sentence < document.sentences.size(); ++sentence) {
    if (format == Format::conllu) {
      render_conllu_sentence(document, sentence, rendering, output);
    } else {
      render_tagged_sentence(document, depths, sentence, rendering, output);
    }
    if (format != Format::hipe || sentence + 1 == document.sentences.size()) output += '\n';
  }
}

void render_cnec(const Document& document, const Rendering& rendering, std::string& output) {
  const bool xml = rendering.format == Format::cnec_xml;
  check_labels(document, rendering.format, xml ? "<>&\"" : "<> ");
  nesting_depths(document, rendering.format, kMaxNesting);
  auto entity = document.entities.begin();
  std::vector<size_t> open_ends;
  for (const Range sentence : document.sentences) {
    for (size_t word = sentence.begin; word < sentence.end; ++word) {
      const Range bytes = document.words[word];
      const size_t open_before = open_ends.size();
      for (; entity != document.entities.end() && entity->bytes.begin == bytes.begin; ++entity) {
        if (is_auxiliary_mark(entity->label)) {
          throw_unwritable(document, *entity, rendering.format, "its label is a mark there; rename it with --labels");
        }
        output += xml ? fmt::format("<ne type=\"{}\">", entity->label) : "<" + entity->label;
        open_ends.push_back(entity->bytes.end);
      }
      if (!xml && open_ends.size() > open_before) output += ' ';
      append_escaped(on_one_line(document.slice(bytes)), output);
      for (; !open_ends.empty() && open_ends.back() == bytes.end; open_ends.pop_back()) output += xml ? "</ne>" : ">";
      output += word + 1 == sentence.end ? '\n' : ' ';
    }
  }
}

void render_brat(const Document& document, std::string& output) {
  check_labels(document, Format::brat, " ");
  const CodePoints code_points(document.text);
  size_t number = 0;
  for (const Entity& entity : document.entities) {
    std::vector<std::string> offsets;  // brat wants a fragment for each line
    std::vector<std::string_view> fragments;
    for (Lines lines(document.slice(entity.bytes)); const auto line = lines.next();) {
      const std::string_view fragment = stripped(*line);
      if (fragment.empty()) continue;
      const size_t begin = fragment.data() - document.text.data();
      offsets.push_back(
          fmt::format("{} {}", code_points.code_point_at(begin), code_points.code_point_at(begin + fragment.size())));
      fragments.push_back(fragment);
    }
    output +=
        fmt::format("T{}\t{} {}\t{}\n", ++number, entity.label, fmt::join(offsets, ";"), fmt::join(fragments, " "));
  }
}

}  // namespace kronika::data
