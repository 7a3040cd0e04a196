// Scores are logarithms in fp64. A step multiplies by the exponentials of the transitions, which takes one exp for each
// class and not for each pair. Only a class that this would lose to underflow is summed pair by pair.
#include "kernels/crf.h"

#include <cmath>

#include "kernels/cpu/plain.h"

namespace kronika::kernels::cpu {
namespace {

constexpr double kSafeRange = 500;  // beside e^-500, what underflows (below e^-708) does not count
constexpr int64_t kMaxParts = 32;

Matrix<double> take_zeros(Scratch& scratch, int64_t rows, int64_t columns) {
  const Matrix<double> matrix(scratch.take<double>(rows * columns), rows, columns, columns);
  std::fill_n(matrix.data, rows * columns, 0.0);
  return matrix;
}

template <class Score>
double log_sum_exp(int64_t count, const Score& score) {
  double largest = std::numeric_limits<double>::lowest();
  for (int64_t index = 0; index < count; ++index) largest = std::max(largest, score(index));
  double sum = 0;
  for (int64_t index = 0; index < count; ++index) sum += std::exp(score(index) - largest);
  return largest + std::log(sum);
}

/// The transitions, as a walk in one direction meets them.
class Steps {
 public:
  Steps(const Crf& crf, bool backward, Scratch& scratch)
      : classes_(crf.classes),
        scores_(take_zeros(scratch, classes_, classes_)),
        weights_(take_zeros(scratch, classes_, classes_)) {
    const Matrix<float> transitions(crf.transitions);
    for (int64_t from = 0; from < classes_; ++from) {
      for (int64_t to = 0; to < classes_; ++to)
        scores_[from][to] = backward ? transitions[to][from] : transitions[from][to];
    }
    top_ = *std::max_element(scores_[0], scores_[classes_]);
    std::transform(scores_[0], scores_[classes_], weights_[0], [&](double score) { return std::exp(score - top_); });
  }

  /// arriving[to] = log of the sum of exp(leaving[from] + score), where nothing in `leaving` is above 0.
  void advance(const double* leaving, double* arriving) const {
    std::fill_n(arriving, classes_, 0.0);
    for (int64_t from = 0; from < classes_; ++from) {
      const double weight = std::exp(leaving[from]);
      for (int64_t to = 0; to < classes_; ++to) arriving[to] += weight * weights_[from][to];
    }
    for (int64_t to = 0; to < classes_; ++to) {
      arriving[to] = arriving[to] > std::exp(-kSafeRange)
                         ? top_ + std::log(arriving[to])
                         : log_sum_exp(classes_, [&](int64_t from) { return leaving[from] + scores_[from][to]; });
    }
  }

  /// sums[from][to] += exp(leaving[from] + score + onward[to]), which is a probability.
  void add_pairs(const double* leaving, const double* onward, Matrix<double> sums) const {
    double factors[kMaxCrfClasses];
    for (int64_t to = 0; to < classes_; ++to) {
      const bool safe = top_ + onward[to] < kSafeRange;
      factors[to] = safe ? std::exp(top_ + onward[to]) : 0;
      for (int64_t from = 0; !safe && from < classes_; ++from) {
        sums[from][to] += std::exp(leaving[from] + scores_[from][to] + onward[to]);
      }
    }
    for (int64_t from = 0; from < classes_; ++from) {
      const double weight = std::exp(leaving[from]);
      for (int64_t to = 0; to < classes_; ++to) sums[from][to] += weight * factors[to] * weights_[from][to];
    }
  }

 private:
  int64_t classes_;
  Matrix<double> scores_;
  Matrix<double> weights_;  // exp(score - top)
  double top_ = 0;
};

/// leaving = arriving + emissions, less their maximum, which is returned.
double leave(const double* arriving, const double* emissions, int64_t classes, double* leaving) {
  std::transform(arriving, arriving + classes, emissions, leaving, std::plus());
  const double largest = *std::max_element(leaving, leaving + classes);
  for (int64_t label = 0; label < classes; ++label) leaving[label] -= largest;
  return largest;
}

struct Chain {
  const Crf& crf;
  Steps forward;
  Steps backward;

  /// Turns the emissions of a sequence, with their bias, into their gradient and returns its loss. `sums` has a row for
  /// the transitions from each class, one for the start and one for the end.
  double differentiate(Matrix<double> emissions, const int32_t* targets, Matrix<double> sums, Scratch scratch) const {
    const int64_t classes = crf.classes;
    const int64_t last = emissions.rows - 1;
    const Matrix<double> futures = take_zeros(scratch, emissions.rows, classes);
    double leaving[kMaxCrfClasses];
    std::copy_n(crf.end.data<float>(), classes, futures[last]);
    for (int64_t row = last; row > 0; --row) {
      leave(futures[row], emissions[row], classes, leaving);
      backward.advance(leaving, futures[row - 1]);
    }

    double past[kMaxCrfClasses];
    std::copy_n(crf.start.data<float>(), classes, past);
    double loss = -past[targets[0]] - futures[last][targets[last]];
    for (int64_t row = 0; row <= last; ++row) {
      double* const onward = futures[row];
      std::transform(onward, onward + classes, emissions[row], onward, std::plus());
      const double log_sum = log_sum_exp(classes, [&](int64_t label) { return past[label] + onward[label]; });
      for (int64_t label = 0; label < classes; ++label) onward[label] -= log_sum;
      if (row > 0) {
        forward.add_pairs(leaving, onward, sums);
        sums[targets[row - 1]][targets[row]] -= 1;
        loss -= Matrix<float>(crf.transitions)[targets[row - 1]][targets[row]];
      }
      loss += (row < last ? leave(past, emissions[row], classes, leaving) : log_sum) - emissions[row][targets[row]];
      for (int64_t label = 0; label < classes; ++label) {
        emissions[row][label] = std::exp(past[label] + onward[label]) - (label == targets[row] ? 1 : 0);
      }
      if (row < last) forward.advance(leaving, past);
    }
    std::transform(sums[classes], sums[classes + 1], emissions[0], sums[classes], std::plus());
    std::transform(sums[classes + 1], sums[classes + 2], emissions[last], sums[classes + 1], std::plus());
    return loss;
  }

  template <class Element>
  void run(Matrix<Element> rows, int64_t first, Matrix<double> sums, Scratch scratch) const {
    const Matrix<double> emissions = take_zeros(scratch, rows.rows, crf.classes);
    for (int64_t row = 0; row < rows.rows; ++row) {
      std::transform(rows[row], rows[row] + crf.classes, crf.bias.data<float>(), emissions[row],
                     [](Element emission, double bias) { return static_cast<float>(emission) + bias; });
    }
    const double loss = differentiate(emissions, crf.targets.data<int32_t>() + first, sums, scratch);
    crf.losses.data<float>()[first] = static_cast<float>(loss);
    for (int64_t row = 0; row < rows.rows; ++row) {
      Element* const padding = std::transform(emissions[row], emissions[row + 1], rows[row],
                                              [](double gradient) { return Element(static_cast<float>(gradient)); });
      std::fill(padding, rows[row + 1], Element(0.0F));
    }
  }
};

}  // namespace

// Sequences are dealt to parts, whose sums are added in order, so the result does not depend on the threads.
void launch(Backend& backend, const Crf& operation) {
  const int64_t classes = operation.classes;
  const int64_t count = operation.sequences.count();
  const int32_t* const offsets = operation.sequences.offsets.data<int32_t>();
  const int64_t parts = std::min(count, kMaxParts);
  const int64_t part_rows = classes + 2;
  Scratch shared = backend.shared_scratch();
  const Chain chain{operation, Steps(operation, false, shared), Steps(operation, true, shared)};
  const Matrix<double> sums = take_zeros(shared, parts * part_rows, classes);
  std::fill_n(operation.losses.data<float>(), operation.losses.count(), 0.0F);
  with_matrix(operation.emissions, [&]<class Element>(Matrix<Element> emissions) {
    backend.for_tasks(parts, [&](int64_t part, Scratch scratch) {
      for (int64_t sequence = part; sequence < count; sequence += parts) {
        const int64_t first = offsets[sequence];
        const Matrix<Element> rows = emissions.slice_rows(first, offsets[sequence + 1] - first);
        if (rows.rows > 0) chain.run(rows, first, sums.slice_rows(part * part_rows, part_rows), scratch);
      }
    });
    std::fill(emissions[offsets[count]], emissions[emissions.rows], Element(0.0F));
  });
  for (int64_t row = 0; row < sums.rows; ++row) {
    const int64_t from = row % part_rows;
    float* const total = from < classes    ? Matrix<float>(operation.transitions_gradient)[from]
                         : from == classes ? operation.start_gradient.data<float>()
                                           : operation.end_gradient.data<float>();
    for (int64_t to = 0; to < classes; ++to) total[to] += static_cast<float>(sums[row][to]);
  }
}

}  // namespace kronika::kernels::cpu
