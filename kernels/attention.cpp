#include "kernels/attention.h"

#include "base/error.h"
#include "kernels/operands.h"

namespace kronika::kernels {
namespace {

constexpr auto kStrided = Operands::Rows::strided;

void check_forward(const Operands& operands, const Attention& operation) {
  const Tensor& query = operation.query;
  operands.like("query", query, query, kStrided);
  operands.activations("key", operation.key, operation.key.rows(), query.columns(), kStrided);
  operands.like("value", operation.value, operation.key, kStrided);
  operands.like("output", operation.output, query);
  operands.require(operation.heads > 0 && query.columns() > 0 && query.columns() % operation.heads == 0,
                   "the heads must divide the columns evenly");
  const int head_size = operation.head_size();
  require(query.device() == Device::cpu || head_size == 32 || head_size == 64,
          "attention on a GPU needs heads of size 32 or 64, not {}; --device cpu takes any size", head_size);
  const int64_t offset_count = operation.queries.offsets.count();
  operands.elements("queries.offsets", operation.queries.offsets, DType::int32, offset_count);
  operands.elements("keys.offsets", operation.keys.offsets, DType::int32, offset_count);
  operands.require(offset_count > 0, "offsets need at least the leading 0");
  operands.require(operation.queries.max_length >= 0 && operation.keys.max_length >= 0,
                   "max_length may not be negative");
  operands.dropout("dropout", operation.dropout, query.rows());
  operands.elements("log_sum", operation.log_sum, DType::fp32, operation.heads * query.rows());
  operands.apart("output and query", operation.output, query);
}

}  // namespace

void check(const Attention& operation) { check_forward(Operands("Attention", operation.query), operation); }

void check(const AttentionBackward& operation) {
  const Attention& forward = operation.forward;
  const Operands operands("AttentionBackward", forward.query);
  check_forward(operands, forward);
  operands.like("output_gradient", operation.output_gradient, forward.output);
  operands.elements("scratch", operation.scratch, DType::fp32, forward.log_sum.count());
  operands.like("query_gradient", operation.query_gradient, forward.query, kStrided);
  operands.like("key_gradient", operation.key_gradient, forward.key, kStrided);
  operands.like("value_gradient", operation.value_gradient, forward.value, kStrided);
  operands.apart("scratch and log_sum", operation.scratch, forward.log_sum);
  operands.apart("query_gradient and query", operation.query_gradient, forward.query);
  operands.apart("query_gradient and output_gradient", operation.query_gradient, operation.output_gradient);
  operands.apart("key_gradient and key", operation.key_gradient, forward.key);
  operands.apart("value_gradient and value", operation.value_gradient, forward.value);
}

}  // namespace kronika::kernels
