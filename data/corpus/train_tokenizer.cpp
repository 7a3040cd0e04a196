#include "data/corpus/train_tokenizer.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/log.h"
#include "data/corpus/text_batches.h"
#include "data/tokenizer/bpe_trainer.h"
#include "data/tokenizer/normalizer.h"
#include "data/tokenizer/pre_tokenizer.h"
#include "data/tokenizer/tokenizer_files.h"
#include "data/tokenizer/word_splitter.h"

namespace kronika::data {
namespace {

constexpr int kUsualMaxLength = 512;

struct WordHash : boost::hash<std::string_view> {
  using is_transparent = void;
};
using Counts = boost::unordered_flat_map<std::string, int64_t, WordHash, std::equal_to<>>;

class WordCounter : public BatchWorker {
 public:
  WordCounter(const TokenizerDefinition& steps, Counts& totals)
      : is_byte_level_(steps.model.kind == ModelKind::byte_bpe),
        normalizer_(steps.normalizer),
        words_(steps.pre_tokenizer),
        byte_words_(steps.add_prefix_space),
        totals_(totals) {}

  void process(const TextBatch& batch) override {
    for (const TextBatch::Line& line : batch.lines) {
      if (is_byte_level_) {
        count(byte_words_, batch.text_of(line));
      } else {
        count(words_, normalizer_.apply({batch.text_of(line)}, normalized_));
      }
    }
  }

  /// So that memory does not grow with the threads times the distinct words.
  void commit() override {
    constexpr size_t kMostOwnWords = 800'000;
    if (own_.size() > kMostOwnWords) finish();
  }

  void finish() override {
    if (totals_.empty()) totals_.swap(own_);
    for (const auto& [word, count] : own_) totals_[std::string_view(word)] += count;
    own_.clear();
  }

 private:
  template <class Words, class Text>
  void count(Words& words, Text text) {
    words.split(text);
    for (size_t i = 0; i < words.size(); ++i) ++own_[words[i]];
  }

  bool is_byte_level_;
  Normalizer normalizer_;
  Normalizer::Buffers normalized_;
  PreTokenizer words_;
  WordSplitter byte_words_;
  Counts own_;
  Counts& totals_;
};

std::vector<WordCount> count_words(std::span<const InputFile> files, const TokenizerTraining& job) {
  const TokenizerDefinition steps = job.kind == TrainedKind::wordpiece
                                        ? cased_wordpiece()
                                        : TokenizerDefinition{.add_prefix_space = job.add_prefix_space};
  Counts totals;
  process_text(files, TextLayout::corpus, job.threads, "counting words",
               [&] { return std::make_unique<WordCounter>(steps, totals); });
  std::vector<WordCount> words;
  words.reserve(totals.size());
  for (const auto& [word, count] : totals) words.push_back({word, count});
  return words;
}

}  // namespace

Tokenizer train_tokenizer(const TokenizerTraining& job) {
  require<UsageError>(job.kind == TrainedKind::bpe || !job.add_prefix_space,
                      "--add-prefix-space is for --kind bpe only");
  const std::vector<InputFile> files = list_input_files(job.inputs);
  job.check_output(kTokenizerFiles);
  StagedFolder folder(job.output);

  const auto learn = job.kind == TrainedKind::wordpiece ? learn_wordpiece : learn_bpe;
  TokenizerDefinition definition = learn(count_words(files, job), job.vocabulary_size);
  definition.add_prefix_space = job.add_prefix_space;
  Tokenizer tokenizer(std::move(definition));
  if (tokenizer.size() < job.vocabulary_size) {
    log_warning("the corpus is too small for {} tokens: at {} every word is one token; add text or lower --vocab-size",
                job.vocabulary_size, tokenizer.size());
  }
  tokenizer.save(folder.path(), kUsualMaxLength);
  folder.commit();
  return tokenizer;
}

}  // namespace kronika::data
