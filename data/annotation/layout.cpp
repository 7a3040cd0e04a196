#include "data/annotation/layout.h"

#include <algorithm>

namespace kronika::data {

Box Box::united(const Box& other) const {
  const double left = std::min(x, other.x);
  const double top = std::min(y, other.y);
  return {left, top, std::max(x + width, other.x + other.width) - left,
          std::max(y + height, other.y + other.height) - top};
}

std::vector<Layout::Piece> Layout::locate(Range bytes) const {
  std::vector<Piece> found;
  auto piece = std::ranges::upper_bound(pieces, bytes.begin, {}, [](const Piece& each) { return each.bytes.end; });
  for (; piece != pieces.end() && piece->bytes.begin < bytes.end; ++piece) {
    if (found.empty() || found.back().line != piece->line) found.push_back(*piece);
    Piece& line = found.back();
    line.bytes = {std::max(line.bytes.begin, bytes.begin), std::min(piece->bytes.end, bytes.end)};
    if (piece->box) line.box = line.box.value_or(*piece->box).united(*piece->box);
  }
  return found;
}

}  // namespace kronika::data
