#include "data/corpus/text_job.h"

#include <algorithm>

#include "data/corpus/text_batches.h"

namespace kronika::data {

void TextJob::declare(Options& options) {
  options.add("corpus", inputs, "Text files, plain or compressed, or folders of them; - is standard input")
      .positional()
      .required();
  options.add("output", output, "The folder to write").with_letter('o').required();
  options.add("overwrite", overwrite, "Replace an earlier result in that folder");
  declare_threads(options, threads);
}

void TextJob::check_output(std::span<const std::string_view> results) const {
  check_output_folder(output, results.front(), overwrite);
  if (!std::filesystem::exists(output)) return;
  for (const auto& entry : std::filesystem::directory_iterator(output)) {
    const std::string name = entry.path().filename();
    require(std::ranges::count(results, name) > 0, "{}: the folder also holds {}; choose a new or empty one",
            output.string(), name);
  }
}

void declare_threads(Options& options, int& threads) {
  options.add("threads", threads, "Threads to work on; the result is the same", {.low = 1, .high = kMaxThreads});
}

}  // namespace kronika::data
