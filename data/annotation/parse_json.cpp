#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/json.h"
#include "data/annotation/token_builder.h"

namespace kronika::data {
namespace {

const Json& member(const Json& object, const char* key, Json::value_t type, std::string_view place) {
  const auto found = object.find(key);
  require(found != object.end(), "{}: \"{}\" is missing", place, key);
  if (found->type() == type) return *found;
  throw Error("{}: \"{}\" must be of type {}", place, key, Json(type).type_name());
}

const Json& array_at(const Json& object, const char* key, std::string_view place) {
  return member(object, key, Json::value_t::array, place);
}

const std::string& string_at(const Json& object, const char* key, std::string_view place) {
  return member(object, key, Json::value_t::string, place).get_ref<const std::string&>();
}

bool has(const Json& object, const char* key) { return object.contains(key) && !object[key].is_null(); }
bool is_set(const Json& object, const char* key, bool value) { return has(object, key) && object[key] == value; }

std::string id_of(const Json& object, std::string fallback) {
  if (!has(object, "id")) return fallback;
  return object["id"].is_string() ? object["id"].get<std::string>() : object["id"].dump();
}

/// Reads {"start", "end", "label" or "labels", "text", "score"}.
void add_span(const Json& span, const CodePoints& code_points, std::string_view place, Document& document) {
  const auto offset = [&](const char* key) {
    const double value = has(span, key) && span[key].is_number() ? span[key].get<double>() : -1;
    require(value >= 0 && value <= UINT32_MAX && value == std::floor(value),
            "{}: \"{}\" must be an offset, a whole number", place, key);
    return static_cast<size_t>(value);
  };
  Entity entity{.bytes = code_points.bytes_of({offset("start"), offset("end")}, place)};
  if (has(span, "score") && span["score"].is_number()) entity.score = span["score"].get<double>();
  if (has(span, "text") && string_at(span, "text", place) != document.slice(entity.bytes)) {
    // Label Studio writes a line break in a mention as a backslash and an n.
    std::string mention = string_at(span, "text", place);
    for (size_t at = 0; (at = mention.find("\\n", at)) != std::string::npos;) mention.replace(at, 2, "  ");
    check_mention(mention, document.slice(entity.bytes), place);
  }
  if (!span.contains("labels")) {
    document.entities.emplace_back(entity).label = string_at(span, "label", place);
    return;
  }
  require(!array_at(span, "labels", place).empty(), "{}: a span has no label", place);
  for (const Json& label : span["labels"]) {
    require(label.is_string(), "{}: a label must be a string", place);
    document.entities.emplace_back(entity).label = label.get<std::string>();
  }
}

/// "sentences" is a list of sentences, and a sentence a list of the start and end of each word.
void read_sentences(const Json& sentences, const CodePoints& code_points, std::string_view place, Document& document) {
  size_t end = 0;
  const auto check_gap = [&](size_t next) {
    require(end <= next && trimmed(document.text, {end, next}).size() == 0,
            "{}: the words of \"sentences\" must cover the text, in order", place);
  };
  for (const Json& sentence : sentences) {
    require(sentence.is_array() && !sentence.empty() && sentence.size() % 2 == 0 &&
                std::ranges::all_of(sentence, &Json::is_number_unsigned),
            "{}: a sentence must list the start and end of each word", place);
    document.sentences.push_back({document.words.size(), document.words.size() + sentence.size() / 2});
    for (size_t index = 0; index < sentence.size(); index += 2) {
      const Range word =
          code_points.bytes_of({sentence[index].get<size_t>(), sentence[index + 1].get<size_t>()}, place);
      check_gap(word.begin);
      require(trimmed(document.text, word) == word, "{}: a word begins or ends with white space", place);
      document.words.push_back(word);
      end = word.end;
    }
  }
  check_gap(document.text.size());
}

bool is_url(std::string_view text) {
  const size_t scheme = text.find("://");
  const bool addressed = (scheme > 0 && scheme <= 5) || text.starts_with("/data/");
  return addressed && text.find('\n') == std::string_view::npos &&
         (text.find(' ') == std::string_view::npos || text.ends_with(".txt"));
}

/// The annotation marked as ground truth, or else the last that was not cancelled.
const Json* chosen_annotation(const Json& task, const Source& source, const std::string& place) {
  const Json* chosen = nullptr;
  if (!has(task, "annotations")) return chosen;
  for (const Json& annotation : array_at(task, "annotations", place)) {
    if (is_set(annotation, "was_cancelled", true)) continue;
    if (chosen != nullptr) {
      source.notes.add("of a task's annotations only the ground truth, or else the last, is read",
                       [&] { return place; });
    }
    if (chosen == nullptr || !is_set(*chosen, "ground_truth", true)) chosen = &annotation;
  }
  return chosen;
}

/// A flat export keeps the spans under the name of the labelling control, whatever that is.
std::vector<const Json*> spans_of_flat_task(const Json& task) {
  std::vector<const Json*> spans;
  for (const Json& field : task) {
    if (!field.is_array()) continue;
    for (const Json& span : field) {
      if (span.contains("start") || span.contains("labels")) spans.push_back(&span);
    }
  }
  return spans;
}

std::vector<const Json*> spans_of_annotation(const Json& annotation, std::string_view place) {
  std::vector<const Json*> spans;
  for (const Json& result : array_at(annotation, "result", place)) {
    if (result.contains("value") && result["value"].contains("labels")) spans.push_back(&result["value"]);
  }
  return spans;
}

void note_irregular_spans(Document& document, const Source& source, const std::string& place) {
  sort_entities(document.entities);
  const Entity* previous = nullptr;
  const auto note = [&](std::string_view kind) { source.notes.add(kind, [&] { return place; }); };
  for (const Entity& entity : document.entities) {
    if (trimmed(document.text, entity.bytes) != entity.bytes) note("white space at the edge of a span is trimmed");
    if (previous != nullptr && entity.bytes.begin < previous->bytes.end) {
      note("a span overlaps the one before it (both are kept, unless the label map says outermost)");
    }
    previous = &entity;
  }
}

}  // namespace

std::vector<Document> parse_jsonl(const Source& source) {
  std::vector<Document> documents;
  for (Lines lines(source.content); const auto line = lines.next();) {
    if (stripped(*line).empty()) continue;
    const std::string place = fmt::format("{}:{}", source.name, lines.number());
    const Json object = parse_json(*line, place);
    Document& document = documents.emplace_back();
    document.text = string_at(object, "text", place);
    document.id = id_of(object, fmt::format("{}#{}", source.id, documents.size()));
    document.consecutive = !is_set(object, "consecutive", false);
    const CodePoints code_points(document.text);
    if (has(object, "sentences")) read_sentences(array_at(object, "sentences", place), code_points, place, document);
    if (!source.options.annotated && !has(object, "entities")) continue;
    for (const Json& span : array_at(object, "entities", place)) add_span(span, code_points, place, document);
  }
  return documents;
}

std::vector<Document> parse_label_studio(const Source& source) {
  const Json tasks = parse_json(source.content, source.name);
  require(tasks.is_array(), "{}: a Label Studio export is a list of tasks", source.name);
  std::vector<Document> documents;
  std::set<std::string> ids;
  size_t number = 0;
  for (const Json& task : tasks) {
    const std::string task_id = id_of(task, std::to_string(++number));
    std::string place = fmt::format("{}, task {}", source.name, task_id);
    const bool full = task.contains("data") && task["data"].is_object();
    const Json* annotation = full ? chosen_annotation(task, source, place) : &task;
    if (annotation == nullptr && source.options.annotated) {
      source.notes.add("a task that nobody has annotated is left out", [&] { return place; });
      continue;
    }
    const Json& data = full ? task["data"] : task;
    const std::string& text = string_at(data, "text", place);
    Document& document = documents.emplace_back();
    document.id = is_url(text) ? text : id_of(data, task_id);
    document.text = is_url(text) ? source.text_at(text) : text;
    if (!full && !ids.insert(task_id).second) {
      source.notes.add("a task comes again, and is read as one more document", [&] { return place; });
    }
    document.consecutive = !is_set(data, "consecutive", false);
    if (annotation == nullptr) continue;
    const CodePoints code_points(document.text);
    for (const Json* span : full ? spans_of_annotation(*annotation, place) : spans_of_flat_task(task)) {
      add_span(*span, code_points, place, document);
    }
    note_irregular_spans(document, source, place);
  }
  return documents;
}

std::vector<Document> parse_estner(const Source& source) {
  std::vector<std::string> levels;
  for (const std::string_view name :
       split_at(source.options.column.empty() ? "1,2,3" : std::string_view(source.options.column), ',')) {
    levels.push_back(fmt::format("{}{}", parse_index(name) ? "ner_" : "", name));
  }
  const Json root = parse_json(source.content, source.name);
  TokenBuilder builder(source);
  size_t number = 0;
  for (const Json& document : array_at(root, "documents", source.name)) {
    const std::string place = fmt::format("{}, document {}", source.name, ++number);
    builder.begin_document(id_of(document, ""));
    if (is_set(document, "consecutive", false)) builder.mark_shuffled();
    for (const Json& sentence : array_at(document, "sentences", place)) {
      for (const Json& word : array_at(sentence, "words", place)) {
        builder.add_word(string_at(word, "word", place), 0);
        for (size_t level = 0; level < levels.size() && source.options.annotated; ++level) {
          const char* key = levels[level].c_str();
          if (level == 0 || has(word, key)) builder.add_tags(level, string_at(word, key, place));
        }
      }
      builder.end_run();
    }
  }
  return builder.finish(true);
}

}  // namespace kronika::data
