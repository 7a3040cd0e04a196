#include "ner/tag_files.h"

#include <fmt/format.h>

#include "base/progress.h"
#include "base/units.h"

namespace kronika::ner {

void tag_files(Tagger& tagger, std::span<const Path> inputs, data::ReadOptions options,
               const std::function<void(const data::Document&)>& sink) {
  constexpr size_t kGroupBytes = 1 << 20;
  options.annotated = false;
  Progress progress("tagging", 0);
  double words_done = 0;
  std::vector<data::Document> group;
  size_t group_bytes = 0;

  const auto flush = [&] {
    double words = 0;
    tagger.tag(group, [&](double share) {
      for (size_t i = 0; share == 0 && i < group.size(); ++i) words += static_cast<double>(group[i].words.size());
      const double done = words_done + share * words;
      progress.update(
          done, fmt::format("{} words, {} a second", format_count(done), format_count(done / progress.seconds())));
      return true;
    });
    words_done += words;
    for (const data::Document& document : group) sink(document);
    group.clear();
    group_bytes = 0;
  };
  data::for_each_document(inputs, options, [&](data::Document&& document) {
    group_bytes += document.text.size() + sizeof document;
    group.push_back(std::move(document));
    if (group_bytes >= kGroupBytes) flush();
  });
  flush();
}

}  // namespace kronika::ner
