#include "tests/runs/entity_workspace.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/random.h"

namespace kronika::testing {
namespace {

/// As CoNLL and in CNEC's plain form.
std::pair<std::string, std::string> made_up_corpus(int sentences, Random random) {
  constexpr std::array kOthers{"a", "v", "se", "byl", "do", "na"};
  constexpr std::array kNames{"Jan", "Marie"};
  constexpr std::array kSurnames{"Novák", "Kučera", "Tichá"};
  constexpr std::array kPlaces{"Praha", "Lhota"};
  std::string flat;
  std::string nested;
  for (int sentence = 0; sentence < sentences; ++sentence) {
    for (int part = 0; part < 3; ++part) {
      const Random own = random.at(sentence).at(part);
      const auto pick = [&own](const auto& words) { return words[own.at(words.size()).below(words.size())]; };
      flat += fmt::format("{} O\n", pick(kOthers));
      nested += fmt::format("{} ", pick(kOthers));
      if (own.below(3) == 0) {
        flat += fmt::format("{} B-PER\n{} I-PER\n", pick(kNames), pick(kSurnames));
        nested += fmt::format("<P<pf {}> <ps {}>> ", pick(kNames), pick(kSurnames));
      } else if (own.below(3) == 1) {
        flat += fmt::format("{} B-LOC\n", pick(kPlaces));
        nested += fmt::format("<ic<gu {}>> ", pick(kPlaces));
      }
    }
    flat += ". O\n\n";
    nested += ".\n";
  }
  return {flat, nested};
}

}  // namespace

EntityWorkspace::EntityWorkspace() {
  for (const auto& [name, sentences] : {std::pair<std::string, int>("train", 48), {"dev", 12}}) {
    const auto [flat, nested] = made_up_corpus(sentences, Random(sentences));
    scratch.write(name + ".conll", flat);
    scratch.write(name + ".txt", nested);
  }
  // With a tokenizer that knows these words, so that a word's first token tells what it is.
  run_kronika({"tokenizer", "train", scratch / "train.txt", scratch / "corpus.txt", "--vocab-size", "360", "-o",
               scratch / "tok", "--overwrite"});
  run_kronika({"prepare", scratch / "corpus.txt", "--tokenizer", scratch / "tok", "--length", "40", "-o",
               scratch / "data", "--overwrite"});
  finish("base", {"--steps", "2"});
}

Words EntityWorkspace::finetuning(const std::string& name, const Words& more, const std::string& extension) const {
  const Path config = scratch.write(
      "finetune.yaml", fmt::format("model: {0}/base/model\ntrain: {0}/train{1}\ndev: {0}/dev{1}\ntest: [{0}/dev{1}]\n"
                                   "batch_size: 4\nlearning_rate: 5e-3\nthreads: 1\ndevice: cpu\njson: true\n",
                                   scratch.path().string(), extension));
  return Words{"finetune", config, "-o", scratch / name} + more;
}

double EntityWorkspace::finetune(const std::string& name, const Words& more, const std::string& extension) const {
  return f1_of(Process(command + finetuning(name, more, extension)).wait());
}

double f1_of(const Outcome& outcome) {
  require(outcome.status == 0, "exit status {}: {}", outcome.status, outcome.errors);
  return Json::parse(outcome.output).at("f1");
}

}  // namespace kronika::testing
