#include "apps/command.h"
#include "base/log.h"
#include "data/annotation/read.h"
#include "data/annotation/write.h"

namespace kronika::apps {
namespace {

class Convert : public Command {
 public:
  Convert() : Command("convert", "Write annotated text in another format") {
    options.add("corpus", inputs_, "Annotated files, folders or archives; - is standard input").positional().required();
    writing_.declare(options);
    reading_.declare(options);
  }

  ExitStatus run() override {
    data::DocumentWriter writer(writing_);
    size_t documents = 0;
    size_t entities = 0;
    size_t unmapped = 0;
    int64_t skipped = 0;
    reading_.on_unmapped = [&unmapped](size_t count) { unmapped += count; };
    reading_.on_broken_page = [&skipped](const Error& failure) {
      log_line("skipped: ", failure.what());
      ++skipped;
    };
    data::for_each_document(inputs_, reading_, [&](const data::Document& document) {
      writer.write(document);
      ++documents;
      entities += document.entities.size();
    });
    writer.finish();
    if (writing_.output)
      log_info("wrote {}: {} documents, {} entities", writing_.output->string(), documents, entities);
    if (unmapped > 0)
      log_info("the label map dropped or merged {} of the {} entities read", unmapped, entities + unmapped);
    return status_after_skipping(skipped);
  }

 private:
  std::vector<Path> inputs_;
  data::ReadOptions reading_;
  data::WriteOptions writing_;
};

}  // namespace

std::unique_ptr<Command> convert_command() { return std::make_unique<Convert>(); }

}  // namespace kronika::apps
