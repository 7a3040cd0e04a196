#pragma once

#include <string_view>

namespace kronika {

constexpr std::string_view kVersion = KRONIKA_VERSION;
constexpr bool kBuiltWithCuda = KRONIKA_CUDA != 0;

}  // namespace kronika
