#include "bench/work.h"

#include <set>

namespace kronika::bench {
namespace {

using namespace kernels;

double bytes_of(std::initializer_list<Tensor> tensors) {
  int64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor ? tensor.size_bytes() : 0;
  return static_cast<double>(bytes);
}

/// Of one product of the size of query key^T.
double score_flops(const Attention& attention) {
  return 2 * static_cast<double>(attention.query.count()) * attention.keys.max_length;
}

struct Counter {
  Stream& stream;

  double bytes_of_named_rows(const Tensor& table, const Tensor& ids) const {
    const Tensor host = stream.to_host(ids);
    std::set<int32_t> named(host.span<int32_t>().begin(), host.span<int32_t>().end());
    named.erase(-1);
    return bytes_of({table.slice_rows(0, std::ssize(named))});
  }

  Work operator()(const AdamW& adamw) const {
    return {2 * bytes_of({adamw.weights, adamw.gradients, adamw.first_moments, adamw.second_moments}) +
                bytes_of({adamw.working_weights}),
            0,
            {adamw.gradients}};
  }
  Work operator()(const Add& add) const { return {bytes_of({add.source, add.target, add.target})}; }
  Work operator()(const Attention& attention) const {
    return {bytes_of({attention.query, attention.key, attention.value, attention.output}), 2 * score_flops(attention)};
  }
  Work operator()(const AttentionBackward& backward) const {
    return {2 * (*this)(backward.forward).bytes, 5 * score_flops(backward.forward)};  // the scores are computed again
  }
  Work operator()(const BinaryCrossEntropy& entropy) const {
    return {2 * bytes_of({entropy.logits}), 0, {entropy.logits}};
  }
  Work operator()(const Crf& crf) const { return {2 * bytes_of({crf.emissions}), 0, {crf.emissions}}; }
  Work operator()(const Drop& drop) const { return {bytes_of({drop.input, drop.output})}; }
  Work operator()(const ColumnSum& sum) const { return {bytes_of({sum.input})}; }
  Work operator()(const CrossEntropy& entropy) const { return {2 * bytes_of({entropy.logits}), 0, {entropy.logits}}; }
  Work operator()(const Embedding& embedding) const {
    Work work{bytes_of({embedding.output})};
    for (const Lookup& lookup : embedding.lookups) work.bytes += bytes_of_named_rows(lookup.table, lookup.ids);
    return work;
  }
  Work operator()(const EmbeddingBackward& backward) const {
    return {bytes_of({backward.output_gradient}) + 2 * bytes_of_named_rows(backward.table_gradient, backward.ids)};
  }
  Work operator()(const Gather& gather) const { return {2 * bytes_of({gather.output})}; }
  Work operator()(const GatherBackward& backward) const { return {3 * bytes_of({backward.output_gradient})}; }
  Work operator()(const Gelu& gelu) const { return {bytes_of({gelu.input, gelu.output})}; }
  Work operator()(const GeluBackward& backward) const {
    return {3 * bytes_of({backward.input}), 0, {backward.gradient}};
  }
  Work operator()(const LayerNorm& norm) const {
    return {bytes_of({norm.input, norm.residual, norm.output, norm.normalized}), 0, {norm.input}};
  }
  Work operator()(const LayerNormBackward& backward) const {
    return {
        bytes_of({backward.output_gradient, backward.normalized, backward.input_gradient, backward.residual_gradient}),
        0,
        {backward.output_gradient, backward.normalized}};
  }
  Work operator()(const Matmul& matmul) const {
    return {bytes_of({matmul.a, matmul.b, matmul.c, matmul.accumulate ? matmul.c : Tensor()}),
            2 * static_cast<double>(matmul.m() * matmul.n() * matmul.k())};
  }
  Work operator()(const Narrow& narrow) const { return {bytes_of({narrow.source, narrow.target})}; }
  Work operator()(const SpanSum& sum) const { return {bytes_of({sum.edges, sum.output})}; }
  Work operator()(const SpanSumBackward& backward) const {
    return {bytes_of({backward.output_gradient, backward.edges_gradient})};
  }
  Work operator()(const Sum& sum) const { return {bytes_of({sum.values})}; }
  Work operator()(const Tanh& tanh) const { return {bytes_of({tanh.input, tanh.output})}; }
  Work operator()(const TanhBackward& backward) const {
    return {3 * bytes_of({backward.input}), 0, {backward.gradient}};
  }
};

}  // namespace

Work work_of(const reference::Operation& operation, Stream& stream) { return std::visit(Counter{stream}, operation); }

}  // namespace kronika::bench
