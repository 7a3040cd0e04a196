#include "ner/predictor.h"

#include <utility>

namespace kronika::ner {
namespace {

/// The first `count` elements of pinned memory that grows when it must.
Tensor staged(Stream& stream, Tensor& buffer, DType dtype, const Shape& shape) {
  if (!buffer || buffer.count() < shape.count()) buffer = stream.allocate_staging(dtype, {shape.count() * 3 / 2});
  return buffer.view(shape);
}

}  // namespace

Predictor::Predictor(const kernels::Context& context, const nn::WordClassifier& model, const Scheme& scheme,
                     const data::SpecialTokens& special)
    : context_(context), model_(model), scheme_(scheme), special_(special), arena_(context.stream()) {
  for (Flight& flight : flights_) flight.landed = context.stream().make_event();
}

void Predictor::launch(std::span<const Request> requests, std::span<const Job> jobs, Flight& flight) {
  const int64_t batch_tokens = context_.device() == Device::cuda ? 16384 : 2048;
  nn::Batch batch(model_.config().first_position());
  size_t taken = 0;
  for (; taken < jobs.size(); ++taken) {
    const auto& [request, window] = jobs[taken];
    const Passage& passage = *requests[request].passage;
    if (taken > 0 && batch.token_count() + passage.position(window, window.seen.end) >= batch_tokens) break;
    passage.add(window, special_.begin, special_.end, Random(0), batch);
    for (size_t word = window.core.begin; word < window.selected_end; ++word) {
      batch.select(passage.position(window, word));
    }
  }

  Stream& stream = context_.stream();
  const Tensor packed = staged(stream, flight.packed, DType::int32, {nn::Inputs::buffer_count(batch.shape())});
  batch.pack(packed);
  const Tensor inputs = arena_.allocate(DType::int32, packed.shape());
  stream.copy(packed, inputs);
  nn::Pass pass(context_, arena_, model_.parameters().precision(), nn::Mode::inference);
  const Tensor logits = model_.logits(pass, nn::Inputs(inputs, batch.shape()));
  flight.logits = staged(stream, flight.buffer, DType::fp32, logits.shape());
  stream.copy(logits, flight.logits);
  flight.landed->record();
  flight.jobs = jobs.first(taken);
}

void Predictor::land(Flight& flight, std::span<Decoder> decoders) const {
  flight.landed->wait();
  int64_t row = 0;
  for (const auto& [request, window] : std::exchange(flight.jobs, {})) {
    const auto rows = static_cast<int64_t>(window.selected_end - window.core.begin) * scheme_.head.span_widths;
    decoders[request].take(window, flight.logits.slice_rows(std::exchange(row, row + rows), rows));
  }
}

std::optional<std::vector<std::vector<data::Entity>>> Predictor::predict(std::span<const Request> requests,
                                                                         const Monitor& monitor) {
  nn::CrfParameters crf = model_.crf();
  for (nn::Parameter* scores : {&crf.transitions, &crf.start, &crf.end}) {
    if (scores->master) scores->master = context_.stream().to_host(scores->master);
  }
  const Viterbi viterbi(scheme_, crf);
  std::vector<Job> jobs;
  std::vector<Decoder> decoders;
  for (const auto& [passage, sentences] : requests) {
    for (const Window& window : passage->windows(sentences, scheme_, true)) jobs.push_back({decoders.size(), window});
    decoders.emplace_back(scheme_, viterbi, passage->document(), sentences.begin);
  }

  auto& [newer, older] = flights_;
  newer.jobs = older.jobs = {};
  size_t done = 0;
  while (done < jobs.size() && (!monitor || monitor(static_cast<double>(done) / static_cast<double>(jobs.size())))) {
    launch(requests, std::span(jobs).subspan(done), newer);
    done += newer.jobs.size();
    land(older, decoders);
    std::swap(newer, older);
  }
  land(older, decoders);
  if (done < jobs.size()) return std::nullopt;

  std::vector<std::vector<data::Entity>> entities;
  entities.reserve(decoders.size());
  for (Decoder& decoder : decoders) entities.push_back(decoder.finish());
  return entities;
}

}  // namespace kronika::ner
