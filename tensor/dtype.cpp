#include "tensor/dtype.h"

#include <array>

namespace kronika {
namespace {

struct Description {
  std::string_view name;
  int64_t bytes;
};

constexpr std::array<Description, 7> kDescriptions{
    {{"fp32", 4}, {"bf16", 2}, {"fp16", 2}, {"fp64", 8}, {"int32", 4}, {"int64", 8}, {"int8", 1}}};

}  // namespace

int64_t size_of(DType dtype) { return kDescriptions[static_cast<size_t>(dtype)].bytes; }
std::string_view name_of(DType dtype) { return kDescriptions[static_cast<size_t>(dtype)].name; }

}  // namespace kronika
