#include "spatial/space/row_block.h"

namespace zf::spatial {

RowBlock::RowBlock(const Points& points)
    : points_(points), axes_(points.axes()), embedded_(kRows * axes_.size()), point_(axes_.size()) {}

bool RowBlock::read(size_t first, size_t count) {
  if (read_in_place(first, count)) return true;
  bool valid = true;
  for (size_t place = 0; place < count; ++place) valid &= embed(first, place);
  return valid;
}

bool RowBlock::read(size_t first, size_t count, Span<const uint16_t> wanted) {
  if (wanted.size() > count / 8 && read_in_place(first, count)) return true;
  bool valid = true;
  for (const size_t place : wanted) valid &= embed(first, place);
  return valid;
}

// False if a value needs wrapping or is not valid.
bool RowBlock::read_in_place(size_t first, size_t count) {
  const Space& space = points_.space;
  if (space.surface() != Surface::kFlat || space.has_groups() || space.is_skewed()) return false;
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    axes_[axis] = points_.columns[axis] + first;
    const Axis along = space.along()[axis];
    // On an open axis the sign does not matter.
    const uint64_t mask = along.wraps() ? ~0ULL : ~0ULL >> 1;
    uint64_t highest = 0;
    for (const double value : Span(axes_[axis], count)) highest = larger(highest, bit_cast<uint64_t>(value) & mask);
    if (!along.holds_bits(highest)) return false;
  }
  return true;
}

bool RowBlock::embed(size_t first, size_t place) {
  const bool valid = points_.embed(first + place, point_.data());
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    axes_[axis] = &embedded_[axis * kRows];
    embedded_[axis * kRows + place] = point_[axis];
  }
  return valid;
}

}  // namespace zf::spatial
