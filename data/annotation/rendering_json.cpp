#include <fmt/format.h>

#include "base/json.h"
#include "data/annotation/layout.h"
#include "data/annotation/parsing.h"
#include "data/annotation/rendering.h"
#include "data/annotation/segment.h"

namespace kronika::data {
namespace {

std::string json_string(std::string_view text) { return Json(text).dump(); }

std::string json_score(double score) { return Json(std::round(score * 1e6) / 1e6).dump(); }

void append_boxes(const Layout& layout, const Entity& entity, std::string& output) {
  const char* separator = R"(,"boxes":[)";
  for (const Layout::Piece& piece : layout.locate(entity.bytes)) {
    const Layout::Line& line = layout.lines[piece.line];
    output += fmt::format(R"({}{{"line":{},"line_number":{},"box":)", std::exchange(separator, ","),
                          line.id.empty() ? "null" : json_string(line.id), line.number);
    const auto& box = piece.box;
    output += box ? fmt::format("[{:.9g},{:.9g},{:.9g},{:.9g}]", box->x, box->y, box->width, box->height) : "null";
    output += line.page > 0 ? fmt::format(R"(,"page":{}}})", line.page) : "}";
  }
  output += ']';
}

/// Leaves the object open. `label_member` is the label with its key.
void append_span(const Document& document, const Entity& entity, const CodePoints& code_points,
                 std::string_view label_member, std::string& output) {
  output +=
      fmt::format(R"({{"start":{},"end":{},{},"text":{})", code_points.code_point_at(entity.bytes.begin),
                  code_points.code_point_at(entity.bytes.end), label_member, json_string(document.slice(entity.bytes)));
  if (entity.score) output += fmt::format(R"(,"score":{})", json_score(*entity.score));
}

/// Words and sentences are written only where a reader would not find the same ones by itself.
void append_sentences(const Document& document, const CodePoints& code_points, std::string& output) {
  if (document.words.empty() || document.words_follow_from_text) return;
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
  output += fmt::format(R"({{"id":{},)", json_string(document.id));
  const Layout* layout = document.layout.get();
  if (layout != nullptr) {
    output += fmt::format(R"("page":{{"image":{},"width":{:.9g},"height":{:.9g},"unit":{}}},)",
                          json_string(layout->image), layout->width, layout->height, json_string(layout->unit));
  }
  output += fmt::format(R"("text":{},"entities":[)", json_string(document.text));
  for (const Entity& entity : document.entities) {
    if (&entity != document.entities.data()) output += ',';
    append_span(document, entity, code_points, "\"label\":" + json_string(entity.label), output);
    if (layout != nullptr) append_boxes(*layout, entity, output);
    output += '}';
  }
  output += ']';
  append_sentences(document, code_points, output);
  output += document.consecutive ? "}\n" : ",\"consecutive\":false}\n";
}

void render_label_studio(const Document& document, const Rendering& rendering, std::string& output) {
  const CodePoints code_points(document.text);
  output += fmt::format(R"({{"data":{{"id":{},"text":{}{}}})", json_string(document.id), json_string(document.text),
                        document.consecutive ? "" : R"(,"consecutive":false)");
  if (!rendering.model.empty()) {
    // By its least sure entity, so that sorting by the score brings up the tasks that need a look.
    double score = 1;
    for (const Entity& entity : document.entities) score = std::min(score, entity.score.value_or(1));
    output += fmt::format(R"(,"predictions":[{{"model_version":{},"score":{},"result":[)", json_string(rendering.model),
                          json_score(score));
  } else if (document.layout && document.entities.empty()) {
    output += '}';  // nobody has annotated this page
    return;
  } else {
    output += R"(,"annotations":[{"result":[)";
  }
  for (size_t number = 0; const Entity& entity : document.entities) {
    output += fmt::format(R"({}{{"id":"e{}","from_name":"label","to_name":"text","type":"labels","value":)",
                          number > 0 ? "," : "", number + 1);
    append_span(document, entity, code_points, "\"labels\":[" + json_string(entity.label) + "]", output);
    output += "}}";
    ++number;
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
