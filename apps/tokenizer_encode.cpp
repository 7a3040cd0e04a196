#include <cstdio>

#include "apps/command.h"
#include "data/corpus/encode_lines.h"
#include "data/corpus/text_job.h"
#include "workflow/hub.h"

namespace kronika::apps {
namespace {

class TokenizerEncode : public Command {
 public:
  TokenizerEncode() : Command("tokenizer encode", "Print the token ids of each line, without begin and end tokens") {
    options.add("files", inputs_, "Text files, plain or compressed, or folders of them; by default standard input")
        .positional();
    options.add("tokenizer", tokenizer_, "The folder of a tokenizer or of a model, or a name on the hub").required();
    options.add("offsets", offsets_, "Print each token as id:begin:end, counted in the code points of its line");
    data::declare_threads(options, threads_);
  }

  ExitStatus run() override {
    if (inputs_.empty()) inputs_.emplace_back(kStandardInput);
    const std::vector<InputFile> files = list_input_files(inputs_);
    data::encode_lines(data::Tokenizer::load(workflow::resolve_tokenizer(tokenizer_)), files, offsets_, threads_,
                       [](std::string_view text) {
                         if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size())
                           throw_file_error("write", "standard output");
                       });
    return ExitStatus::done;
  }

 private:
  std::vector<Path> inputs_;
  Path tokenizer_;
  bool offsets_ = false;
  int threads_ = granted_cores();
};

}  // namespace

std::unique_ptr<Command> tokenizer_encode_command() { return std::make_unique<TokenizerEncode>(); }

}  // namespace kronika::apps
