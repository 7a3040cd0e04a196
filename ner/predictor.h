#pragma once

#include "ner/decoder.h"

namespace kronika::ner {

/// Runs a model over passages in batches that mix them. While the device works on one batch, the host decodes the one
/// before it.
class Predictor {
 public:
  struct Request {
    const Passage* passage;
    Range sentences;
  };
  /// Gets the share done before each batch, and returns whether to go on.
  using Monitor = std::function<bool(double)>;

  /// The first three must outlive it. The model's weights may change between calls.
  Predictor(const kernels::Context& context, const nn::WordClassifier& model, const Scheme& scheme,
            const data::SpecialTokens& special);

  /// The entities of each request; nothing if the monitor ended it.
  std::optional<std::vector<std::vector<data::Entity>>> predict(std::span<const Request> requests,
                                                                const Monitor& monitor = {});

 private:
  struct Job {
    size_t request;
    Window window;
  };
  /// A batch on its way through the device.
  struct Flight {
    Tensor packed;
    Tensor buffer;
    Tensor logits;  // a view of `buffer`
    std::unique_ptr<Event> landed;
    std::span<const Job> jobs;
  };
  /// Queues as many of the first jobs as make a batch.
  void launch(std::span<const Request> requests, std::span<const Job> jobs, Flight& flight);
  void land(Flight& flight, std::span<Decoder> decoders) const;

  const kernels::Context& context_;
  const nn::WordClassifier& model_;
  const Scheme& scheme_;
  data::SpecialTokens special_;
  Arena arena_;
  std::array<Flight, 2> flights_;
};

}  // namespace kronika::ner
