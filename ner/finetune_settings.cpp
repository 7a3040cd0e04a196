#include "ner/finetune_settings.h"

#include "ner/scheme.h"
#include "nn/model_folder.h"

namespace kronika::ner {

void FinetuneSettings::declare(Options& options) {
  options.add("model", model, "A model folder or hub name; it may be fine-tuned already").required();
  options.add("train", train, "Annotated corpora; FILE::RULES maps the labels of one").required();
  options.add("dev", dev, "Corpora whose F1 chooses the best epoch (without them, the last)");
  options.add("test", test, "Corpora to score at the end, each on its own");
  reading.declare(options);
  options.add_choice("head", head, "(default: span if entities nest, else softmax)",
                     {nn::Head::softmax, nn::Head::crf, nn::Head::span});
  options.add_choice("label_subwords", label_subwords, "Which of a word's tokens the softmax head trains on",
                     {Subwords::first, Subwords::all});
  options.add("context", context, "Tokens of neighbouring sentences on each side (default: 64, in known documents)",
              {.low = 0, .high = 1 << 16});
  options.add("sentences_in_order", sentences_in_order, "Take a file that marks no documents for running text");
  options.add("max_length", max_length, "Tokens in a window (default: the model's limit)", {.low = kMinWindowLength});
  options.add("dropout", dropout, "(default: the model's)", {.low = 0, .high = 0.99});
  options.add("head_learning_rate", head_learning_rate,
              "(default: --learning-rate, but at least 1e-3 for the CRF and spans)", kPositive);
  options.add("freeze_epochs", freeze_epochs, "First epochs in which only the head learns", {.low = 0, .high = 1e6});
  options.add("patience", patience, "End after so many evaluations without a better F1", {.low = 1, .high = 1e6});
  training.declare(options);
  options.add("kronika_version", kronika_version, "Recorded in config.yaml; it has no effect");
}

void FinetuneSettings::complete(const Options& options) {
  const nn::Config config = nn::read_model_config(model);
  if (options.given("learning_rate") || !config.written_by_kronika || config.hidden_size >= 768) return;
  training.recipe.learning_rate = config.hidden_size <= 128 ? 1e-3 : config.hidden_size <= 256 ? 3e-4 : 1e-4;
}

}  // namespace kronika::ner
