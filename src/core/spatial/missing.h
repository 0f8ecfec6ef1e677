// Writes figures that may turn out to be no number, so that both backends give the same bits.
#pragma once

#include "base/portable.h"

namespace zf::spatial {

// Does nothing if `column` is null. The backends give NaN different bits, so it is written as R's NA.
ZF_HD void put_figure(double* column, size_t at, double value) {
  if (column != nullptr) column[at] = fabs(value) <= kInfinity ? value : bit_cast<double>(kMissingRealBits);
}

}  // namespace zf::spatial
