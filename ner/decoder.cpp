#include "ner/decoder.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace kronika::ner {
namespace {

double probability_of(std::span<const float> scores, int chosen) {
  double total = 0;
  for (const double score : scores) total += std::exp(score - scores[chosen]);
  return 1 / total;
}

bool cross(Range left, Range right) {
  if (right.begin < left.begin) std::swap(left, right);
  return left.begin < right.begin && right.begin < left.end && left.end < right.end;
}

}  // namespace

Viterbi::Viterbi(const Scheme& scheme, const nn::CrfParameters& crf)
    : classes_(scheme.head.kind == nn::Head::span ? 0 : scheme.classes.size()),
      transitions_(classes_ * classes_),
      start_(classes_),
      end_(classes_) {
  const auto learnt = [](const nn::Parameter& scores, size_t row, size_t column) {
    return scores.master ? scores.master.data<float>()[row * scores.master.stride() + column] : 0;
  };
  for (size_t to = 0; to < classes_; ++to) {
    const data::Tag tag = data::parse_tag(scheme.classes[to]).value();
    const bool must_continue = scheme.constrained && tag.role == data::TagRole::inside;
    start_[to] = must_continue ? -INFINITY : learnt(crf.start, to, 0);
    end_[to] = learnt(crf.end, to, 0);
    for (size_t from = 0; from < classes_; ++from) {
      const bool forbidden = must_continue && data::parse_tag(scheme.classes[from]).value().label != tag.label;
      transitions_[to * classes_ + from] = forbidden ? -INFINITY : learnt(crf.transitions, from, to);
    }
  }
}

std::vector<int> Viterbi::best_path(std::span<const float> scores) const {
  const size_t length = scores.size() / classes_;
  std::vector<double> best(start_.begin(), start_.end());
  std::vector<double> next(classes_);
  std::vector<int> came_from(scores.size());
  for (size_t to = 0; to < classes_; ++to) best[to] += scores[to];
  for (size_t word = 1; word < length; ++word, best.swap(next)) {
    for (size_t to = 0; to < classes_; ++to) {
      double top = -INFINITY;
      for (size_t from = 0; from < classes_; ++from) {
        const double score = best[from] + transitions_[to * classes_ + from];
        if (score > top) {
          top = score;
          came_from[word * classes_ + to] = static_cast<int>(from);
        }
      }
      next[to] = top + scores[word * classes_ + to];
    }
  }
  for (size_t to = 0; to < classes_; ++to) best[to] += end_[to];
  std::vector<int> path(length, static_cast<int>(std::ranges::max_element(best) - best.begin()));
  for (size_t word = length - 1; word > 0; --word) path[word - 1] = came_from[word * classes_ + path[word]];
  return path;
}

Decoder::Decoder(const Scheme& scheme, const Viterbi& viterbi, const data::Document& document, size_t first_sentence)
    : scheme_(scheme), viterbi_(viterbi), document_(document), sentence_(first_sentence) {}

void Decoder::take(const Window& window, const Tensor& logits) {
  const bool spans = scheme_.head.kind == nn::Head::span;
  const size_t widths = scheme_.head.span_widths;
  for (size_t word = window.core.begin; word < window.core.end; ++word) {
    const Range sentence = document_.sentences[sentence_];
    for (size_t width = 1; width <= std::min({widths, sentence.end - word, window.selected_end - word}); ++width) {
      const float* row = logits.data<float>() + ((word - window.core.begin) * widths + width - 1) * logits.stride();
      if (!spans) scores_.insert(scores_.end(), row, row + scheme_.head.classes);
      for (int label = 0; spans && label < scheme_.head.classes; ++label) {
        if (row[label] > 0) candidates_.push_back({{word, word + width}, label, row[label]});
      }
    }
    if (word + 1 < sentence.end) continue;
    spans ? end_span_sentence() : end_tagged_sentence(sentence);
    ++sentence_;
  }
}

void Decoder::end_tagged_sentence(Range sentence) {
  const size_t classes = scheme_.classes.size();
  const std::vector<int> path = viterbi_.best_path(scores_);
  std::vector<data::Tag> tags;
  tags.reserve(path.size());
  for (const int chosen : path) tags.push_back(data::parse_tag(scheme_.classes[chosen]).value());
  for (const data::TaggedSpan& span : data::decode_tags(tags)) {
    double sum = 0;
    for (size_t word = span.words.begin; word < span.words.end; ++word) {
      sum += probability_of(std::span(scores_).subspan(word * classes, classes), path[word]);
    }
    entities_.push_back({document_.bytes_of({sentence.begin + span.words.begin, sentence.begin + span.words.end}),
                         std::string(span.label), sum / static_cast<double>(span.words.size())});
  }
  scores_.clear();
}

// Spans may nest or coincide. Of two that cross, the surer one stays.
void Decoder::end_span_sentence() {
  std::ranges::stable_sort(candidates_, std::greater(), &Candidate::logit);
  std::map<size_t, std::vector<Range>> kept_over;  // by word
  for (const auto& [words, label, logit] : candidates_) {
    bool fits = true;
    for (size_t word = words.begin; word < words.end; ++word) {
      const std::vector<Range>& kept = kept_over[word];
      fits &= kept.size() < data::kMaxNesting && std::ranges::none_of(kept, std::bind_front(cross, words));
    }
    if (!fits) continue;
    for (size_t word = words.begin; word < words.end; ++word) kept_over[word].push_back(words);
    entities_.push_back({document_.bytes_of(words), scheme_.classes[label], 1 / (1 + std::exp(-double{logit}))});
  }
  candidates_.clear();
}

std::vector<data::Entity> Decoder::finish() {
  data::sort_entities(entities_);
  return std::move(entities_);
}

}  // namespace kronika::ner
