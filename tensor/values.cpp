#include "tensor/values.h"

#include <cmath>
#include <cstring>
#include <functional>

#include "base/error.h"

namespace kronika {
namespace {

/// Without branches or denormal numbers, so that a loop of it is vectorised, and is right where those are flushed.
float half_to_float(uint16_t half) {
  const uint32_t size = half & 0x7fffU;
  const auto small = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(size)) * 0x1p-24F);
  const uint32_t normal = (size << 13) + (size >= 0x7c00 ? 224U << 23 : 112U << 23);
  const uint32_t is_small = size < 0x400 ? ~0U : 0U;
  return std::bit_cast<float>((small & is_small) | (normal & ~is_small) | (half & 0x8000U) << 16);
}

template <class Element, class Widen>
void widen_each(const Tensor& source, std::span<float> target, Widen widen) {
  const std::byte* next = source.bytes().data();
  for (float& value : target) {
    Element element;
    std::memcpy(&element, next, sizeof element);
    value = static_cast<float>(widen(element));
    next += sizeof element;
  }
}

}  // namespace

void widen_to_fp32(const Tensor& source, std::span<float> target) {
  require(source.count() == std::ssize(target), "{} values do not fit {}", source.count(), target.size());
  switch (source.dtype()) {
    case DType::fp32:
      return widen_each<float>(source, target, std::identity());
    case DType::fp64:
      return widen_each<double>(source, target, std::identity());
    case DType::bf16:
      return widen_each<BFloat16>(source, target, std::identity());
    case DType::fp16:
      return widen_each<uint16_t>(source, target, half_to_float);
    default:
      throw Error("expected floating-point numbers, not {}", source.text());
  }
}

bool all_finite(std::span<const float> values) {
  constexpr uint32_t kExponent = 0x7f800000;
  uint32_t found = 0;  // no early exit, so that the loop is vectorised
  for (const float value : values) found |= (std::bit_cast<uint32_t>(value) & kExponent) == kExponent;
  return found == 0;
}

double relative_error(std::span<const float> actual, std::span<const float> expected) {
  require(actual.size() == expected.size(), "{} values cannot be compared with {}", actual.size(), expected.size());
  double difference = 0;
  double size = 0;
  for (size_t i = 0; const double value : expected) {
    difference += std::pow(actual[i++] - value, 2);
    size += value * value;
  }
  return std::sqrt(difference / size);
}

}  // namespace kronika
