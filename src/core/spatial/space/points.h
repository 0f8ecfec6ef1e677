// The caller's points: a view of columns in the host's memory, which must outlive it, and the space that they lie in.
#pragma once

#include "base/cache.h"
#include "base/error.h"
#include "spatial/space/space.h"

namespace zf::spatial {

struct Points {
  size_t count = 0;
  std::vector<const double*> columns;
  Space space;
  CacheKey key = 0;
  // For a piece of a larger job, which has embedded and scaled it: lengths, given and found, are then squares.
  bool in_squares = false;
  // For such a piece: the rows of the whole job, ascending, which Engine::nearest() reports in place of its own.
  const uint32_t* rows = nullptr;
  const int32_t* groups = nullptr;  // By row, if the space has groups.

  int axes() const { return space.axes(); }

  // Embedding::embed() on the host, without padding. False if the point is not valid.
  bool embed(size_t row, double* point) const {
    space.embedding(columns.data(), groups, space.along().data(), axes()).embed(row, point);
    return std::find(point, point + axes(), kInfinity) == point + axes();
  }
};

[[noreturn]] inline void throw_bad_coordinate() {
  throw CoordinateError("A coordinate is missing, infinite or not on the globe, or a row has no direction.");
}

}  // namespace zf::spatial
