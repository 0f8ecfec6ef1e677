// Some consecutive rows of the caller's points, embedded, axis by axis. Loops over a block stay in the cache.
#pragma once

#include "base/span.h"
#include "spatial/space/points.h"

namespace zf::spatial {

class RowBlock {
 public:
  static constexpr size_t kRows = 1024;

  explicit RowBlock(const Points& points);

  // Both return false if a coordinate is not valid. It is then infinite.
  bool read(size_t first, size_t count);
  // Only the rows `wanted`, which count from `first`, need be ready.
  bool read(size_t first, size_t count, Span<const uint16_t> wanted);

  const double* axis(size_t index) const { return axes_[index]; }

 private:
  bool read_in_place(size_t first, size_t count);
  bool embed(size_t first, size_t place);

  const Points& points_;
  std::vector<const double*> axes_;
  std::vector<double> embedded_;
  std::vector<double> point_;
};

}  // namespace zf::spatial
