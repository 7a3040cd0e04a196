#include "ner/score.h"

#include <algorithm>

#include "base/random.h"
#include "data/tokenizer/unicode.h"
#include "ner/score_pairing.h"

namespace kronika::ner {
namespace {

Measures measures_of(double credit, int64_t predicted, int64_t gold) {
  const auto ratio = [](double above, int64_t below) { return below > 0 ? above / static_cast<double>(below) : 0; };
  return {ratio(credit, predicted), ratio(credit, gold), ratio(2 * credit, predicted + gold)};
}

Matches count_matches(Pairing pairing, int64_t identical, MatchKind kind) {
  Matches matches{.correct = identical};
  if (kind == MatchKind::type) {
    for (const Pair pair : pairing.take(Rule::prefer_label)) {
      ++(pair.gold->label() == pair.predicted->label() ? matches.correct : matches.incorrect);
    }
  } else {
    (kind == MatchKind::strict ? matches.incorrect : matches.correct) += std::ssize(pairing.take(Rule::same_span));
    (kind == MatchKind::partial ? matches.partial : matches.incorrect) += std::ssize(pairing.take(Rule::overlap));
  }
  matches.missed = std::ssize(pairing.gold);
  matches.spurious = std::ssize(pairing.predicted);
  return matches;
}

std::string in_context(const Mention* mention) {
  if (mention == nullptr) return "";
  constexpr size_t kContextBytes = 30;
  const data::Document& document = *mention->document;
  const data::Range bytes = mention->entity->bytes;
  std::string_view before = document.slice({bytes.begin - std::min(bytes.begin, kContextBytes), bytes.begin});
  if (before.size() < bytes.begin) before.remove_prefix(std::min(before.find_first_of(" \n"), before.size()));
  std::string_view after = std::string_view(document.text).substr(bytes.end, kContextBytes);
  if (bytes.end + after.size() < document.text.size()) after = after.substr(0, after.find_last_of(" \n") + 1);
  std::string text(data::without_leading_space(before));
  text.append("[").append(document.slice(bytes)).append("](").append(mention->label()).append(")");
  text += data::without_trailing_space(after);
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, ' ');
  return text;
}

void find_errors(Pairing pairing, size_t examples, Scores& scores) {
  const auto label = [](const Mention* mention) { return mention == nullptr ? "" : mention->entity->label; };
  const auto add = [&](ErrorKind kind, Pair pair) {
    ++scores.confusion[label(pair.gold)][label(pair.predicted)];
    Errors& found = scores.errors[static_cast<size_t>(kind)];
    ++found.count;
    if (found.examples.size() == examples) return;
    const Mention& placed = pair.gold != nullptr ? *pair.gold : *pair.predicted;
    found.examples.push_back(
        {placed.document->place(placed.entity->bytes.begin), in_context(pair.gold), in_context(pair.predicted)});
  };
  for (const Pair pair : pairing.take(Rule::same_span)) add(ErrorKind::label, pair);
  for (const Pair pair : pairing.take(Rule::same_label)) add(ErrorKind::boundary, pair);
  for (const Pair pair : pairing.take(Rule::overlap)) add(ErrorKind::both, pair);
  for (const Mention* mention : pairing.gold) add(ErrorKind::missing, {mention, nullptr});
  for (const Mention* mention : pairing.predicted) add(ErrorKind::spurious, {nullptr, mention});
}

/// The percentile bootstrap, with a fixed seed so that a score can be repeated.
std::array<double, 2> bootstrap_interval(std::span<const Counts> sentences, int resamplings) {
  std::vector<double> f1;
  for (int resampling = 0; resampling < resamplings; ++resampling) {
    const Random random = Random(0).at(resampling);
    Counts sum;
    for (size_t draw = 0; draw < sentences.size(); ++draw) {
      const Counts& sentence = sentences[random.at(draw).below(sentences.size())];
      sum = {sum.correct + sentence.correct, sum.gold + sentence.gold, sum.predicted + sentence.predicted};
    }
    f1.push_back(sum.measures().f1);
  }
  std::ranges::sort(f1);
  const size_t tail = f1.size() / 40;
  return {f1[tail], f1[f1.size() - 1 - tail]};
}

}  // namespace

void ScoreOptions::declare(Options& options) {
  options.add("strict", strict, "Leave out entities whose tags break the scheme, as seqeval's strict mode does");
  options.add("bootstrap", bootstrap, "Resamplings for the 95% interval of F1; 0 for none",
              {.low = 0, .high = 1000000});
  options.add("examples", examples, "Examples to show of each kind of error", kNotNegative);
}

std::string_view name_of(MatchKind kind) {
  return std::array{"strict", "exact", "partial", "type"}[static_cast<size_t>(kind)];
}

std::string_view name_of(ErrorKind kind) {
  return std::array{"boundary", "label", "both", "missing", "spurious"}[static_cast<size_t>(kind)];
}

Measures Counts::measures() const { return measures_of(static_cast<double>(correct), predicted, gold); }

Measures Matches::measures() const {
  const int64_t paired = correct + incorrect + partial;
  return measures_of(static_cast<double>(2 * correct + partial) / 2, paired + spurious, paired + missed);
}

Measures Scores::macro() const {
  Measures sum;
  for (const auto& [label, counts] : types) {
    const Measures type = counts.measures();
    sum = {sum.precision + type.precision, sum.recall + type.recall, sum.f1 + type.f1};
  }
  const auto count = static_cast<double>(std::max<size_t>(types.size(), 1));
  return {sum.precision / count, sum.recall / count, sum.f1 / count};
}

Scores score(std::span<const data::Document> gold, std::span<const data::Document> predicted,
             const ScoreOptions& options) {
  Alignment alignment = align(gold, predicted);
  Scores scores;
  if (options.strict) {
    const auto leave_out = [](std::vector<Mention>& mentions) -> int64_t {
      return std::erase_if(mentions, [](const Mention& mention) { return mention.entity->ill_formed; });
    };
    scores.left_out = {.gold = leave_out(alignment.gold), .predicted = leave_out(alignment.predicted)};
  }

  const std::vector<size_t>& starts = alignment.sentence_starts;
  std::vector<Counts> sentences(starts.size());
  const auto count = [&](const Mention& mention, int64_t Counts::* field) {
    ++(scores.total.*field);
    ++(scores.types[mention.entity->label].*field);
    ++(sentences[std::ranges::upper_bound(starts, mention.letters.begin) - starts.begin() - 1].*field);
  };
  for (const Mention& mention : alignment.gold) count(mention, &Counts::gold);
  for (const Mention& mention : alignment.predicted) count(mention, &Counts::predicted);
  Pairing pairing(alignment);
  for (const Pair pair : pairing.take(Rule::identical)) count(*pair.gold, &Counts::correct);

  for (size_t kind = 0; kind < scores.matches.size(); ++kind) {
    scores.matches[kind] = count_matches(pairing, scores.total.correct, static_cast<MatchKind>(kind));
  }
  find_errors(pairing, options.examples, scores);
  for (const auto& [label, counts] : scores.types) {
    if (counts.correct > 0) scores.confusion[label][label] += counts.correct;
  }
  if (options.bootstrap > 0 && sentences.size() > 1)
    scores.f1_interval = bootstrap_interval(sentences, options.bootstrap);
  return scores;
}

}  // namespace kronika::ner
