// Predictors as the caller holds them: one view per column, nothing copied.
#pragma once

#include "base/portable.h"
#include "base/span.h"

namespace zf::forest {

enum class Storage : int32_t { real, integer };

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

// Missing cells are NaN, or the lowest integer.
struct Column {
  const void* data = nullptr;
  Storage storage = Storage::real;
  // 0 for values that have an order. Otherwise cells are codes from 1 to `levels`.
  int32_t levels = 0;

  ZF_HD size_t cell_bytes() const { return storage == Storage::integer ? 4 : 8; }

  ZF_HD double value(int64_t row) const {
    if (storage == Storage::real) return static_cast<const double*>(data)[row];
    const int32_t cell = static_cast<const int32_t*>(data)[row];
    return cell == kMissingInteger ? kMissing : static_cast<double>(cell);
  }
};

struct Table {
  Span<const Column> columns;
  int64_t rows = 0;
};

}  // namespace zf::forest
