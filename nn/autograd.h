#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/context.h"
#include "tensor/arena.h"

namespace kronika::nn {

class Pass;

/// Where the gradient of a value collects. Copies share it, and holding one does not keep the value alive.
class Gradient {
 public:
  /// Adopts the first contribution, and adds later ones to it.
  void add(const Pass& pass, Tensor contribution) const;
  /// The sum so far, undefined before the first contribution: for operations that can add in place.
  Tensor& sum() const { return *sum_; }
  bool operator==(const Gradient&) const = default;

 private:
  std::shared_ptr<Tensor> sum_ = std::make_shared<Tensor>();
};

/// Activations [rows, columns] within a pass.
struct Variable {
  Pass* pass = nullptr;
  Tensor value;
  Gradient gradient;
};

enum class Mode {
  inference,
  training,
  head_training,  // the encoder is frozen
};

/// One run through a model. In training, operations leave their way back on a tape, and dropout is on.
class Pass {
 public:
  /// With an arena that only measures, nothing is computed.
  Pass(const kernels::Context& context, Arena& arena, DType precision, Mode mode)
      : context_(context), arena_(arena), precision_(precision), mode_(mode) {}
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  Mode mode() const { return mode_; }
  bool training() const { return mode_ != Mode::inference; }
  Device device() const { return context_.device(); }

  Tensor allocate(const Shape& shape) const { return arena_.allocate(precision_, shape); }
  Tensor allocate(DType dtype, const Shape& shape) const { return arena_.allocate(dtype, shape); }
  Tensor zeros(const Shape& shape) const;
  /// Memory for a result like `tensor`: its own, if nothing else views it.
  Tensor reuse(const Tensor& tensor) const { return tensor.sole_owner() ? tensor : allocate(tensor.shape()); }

  template <class Operation>
  void run(const Operation& operation) const {
    if (!arena_.measures_only()) return context_.run(operation);
    if (skipped_ != nullptr) skipped_->push_back(work_of(operation).without_tensors());
  }
  /// Where a pass that only measures lists what it would have run.
  void list_work_in(std::vector<kernels::Work>& list) { skipped_ = &list; }

  /// Makes the result of an operation. `backward` gets the result's gradient, if it has one, and may overwrite it.
  Variable record(Tensor value, std::function<void(const Tensor& gradient)> backward);
  /// Runs the tape in reverse, freeing what each step held. A loss has already left its inputs' gradients.
  void backward();

 private:
  struct Step {
    Gradient gradient;
    std::function<void(const Tensor&)> backward;
  };

  const kernels::Context& context_;
  Arena& arena_;
  DType precision_;
  Mode mode_;
  std::vector<Step> tape_;
  std::vector<kernels::Work>* skipped_ = nullptr;
};

}  // namespace kronika::nn
