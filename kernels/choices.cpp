#include "kernels/choices.h"

#include <algorithm>
#include <cstdlib>

namespace kronika::kernels {

std::optional<int> Choices::find(const Work& work) const {
  const auto named = variants.find(work.name);
  if (named == variants.end()) return std::nullopt;
  const auto nearest = std::ranges::min_element(named->second, {}, [&work](const auto& choice) {
    return std::pair(!similar_rows(choice.first, work.rows), std::abs(choice.first - work.rows));
  });
  if (nearest == named->second.end() || !similar_rows(nearest->first, work.rows)) return std::nullopt;
  return nearest->second;
}

}  // namespace kronika::kernels
