#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace kronika {

enum class DType { fp32, bf16, fp16, fp64, int32, int64, int8 };

int64_t size_of(DType dtype);
std::string_view name_of(DType dtype);

/// The upper half of a float, rounded to nearest even.
struct BFloat16 {
  BFloat16() = default;
  explicit constexpr BFloat16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const bool is_nan = (wide & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<uint16_t>(is_nan ? 0x7fffU : (wide + 0x7fffU + (wide >> 16 & 1)) >> 16);
  }
  explicit constexpr operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

}  // namespace kronika
