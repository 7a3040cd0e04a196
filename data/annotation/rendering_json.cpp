#include <fmt/format.h>

#include "base/json.h"
#include "data/annotation/parsing.h"
#include "data/annotation/rendering.h"
#include "data/annotation/segment.h"

namespace kronika::data {
namespace {

std::string json_string(std::string_view text) { return Json(text).dump(); }

/// `label_member` is the label with its key.
void append_span(const Document& document, const Entity& entity, const CodePoints& code_points,
                 std::string_view label_member, std::string& output) {
  output +=
      fmt::format(R"({{"start":{},"end":{},{},"text":{})", code_points.code_point_at(entity.bytes.begin),
                  code_points.code_point_at(entity.bytes.end), label_member, json_string(document.slice(entity.bytes)));
  if (entity.score) output += fmt::format(R"(,"score":{})", Json(std::round(*entity.score * 1e6) / 1e6).dump());
  output += '}';
}

/// Words and sentences are written only where a reader would not find the same ones by itself.
void append_sentences(const Document& document, const CodePoints& code_points, std::string& output) {
  if (document.words.empty()) return;
  Document given = document;
  Document found{.text = document.text, .entities = document.entities};
  segment(given);
  segment(found);
  if (given.words == found.words && given.sentences == found.sentences) return;
  output += R"(,"sentences":[)";
  for (const Range sentence : given.sentences) {
    for (size_t word = sentence.begin; word < sentence.end; ++word) {
      output += fmt::format("{}{},{}",
                            word > sentence.begin ? ","
                            : word > 0            ? ",["
                                                  : "[",
                            code_points.code_point_at(given.words[word].begin),
                            code_points.code_point_at(given.words[word].end));
    }
    output += ']';
  }
  output += ']';
}

}  // namespace

void render_jsonl(const Document& document, std::string& output) {
  const CodePoints code_points(document.text);
  output += fmt::format(R"({{"id":{},"text":{},"entities":[)", json_string(document.id), json_string(document.text));
  for (const Entity& entity : document.entities) {
    if (&entity != document.entities.data()) output += ',';
    append_span(document, entity, code_points, "\"label\":" + json_string(entity.label), output);
  }
  output += ']';
  append_sentences(document, code_points, output);
  output += document.consecutive ? "}\n" : ",\"consecutive\":false}\n";
}

void render_label_studio(const Document& document, std::string& output) {
  const CodePoints code_points(document.text);
  output += fmt::format(R"({{"data":{{"id":{},"text":{}{}}},"annotations":[{{"result":[)", json_string(document.id),
                        json_string(document.text), document.consecutive ? "" : R"(,"consecutive":false)");
  for (const Entity& entity : document.entities) {
    if (&entity != document.entities.data()) output += ',';
    output += R"({"from_name":"label","to_name":"text","type":"labels","value":)";
    append_span(document, entity, code_points, "\"labels\":[" + json_string(entity.label) + "]", output);
    output += '}';
  }
  output += "]}]}";
}

void render_estner(const Document& document, const Rendering& rendering, std::string& output) {
  constexpr size_t kLevels = 3;
  check_labels(document, Format::estner, "|");
  const std::vector<size_t> depths = nesting_depths(document, Format::estner, kLevels);
  output += fmt::format(R"({{"id":{},{}"sentences":[)", json_string(document.id),
                        document.consecutive ? "" : R"("consecutive":false,)");
  for (size_t sentence = 0; sentence < document.sentences.size(); ++sentence) {
    const Range words = document.sentences[sentence];
    const auto tags = level_tags(document, depths, sentence, rendering.scheme, kLevels);
    output += sentence > 0 ? ",\n{\"words\":[" : "\n{\"words\":[";
    for (size_t word = 0; word < words.size(); ++word) {
      output += fmt::format(R"({}{{"word":{},"ner_1":{},"ner_2":{},"ner_3":{}}})", word > 0 ? "," : "",
                            json_string(document.word(words.begin + word)), json_string(tags[0][word]),
                            json_string(tags[1][word]), json_string(tags[2][word]));
    }
    output += "]}";
  }
  output += "]}";
}

}  // namespace kronika::data
