// What each process brings to a call across MPI processes, and where its part of the results goes.
#pragma once

#include <climits>

#include "mpi/communicator.h"
#include "spatial/space/points.h"

namespace zf::mpi {

// A process's own rows, among those of all processes stacked in order.
struct OwnPoints {
  spatial::Points points;
  const int32_t* rows;  // Each point's row of this process's input, from 1, or null if none was omitted.
  Starts offsets;       // Of each process's input.

  bool has_wide_numbers() const { return offsets.back() > INT_MAX; }
};

// Row numbers, group numbers or sizes in the caller's memory: integers, or doubles if they may not fit. 0 is R's NA.
struct Numbers {
  int32_t* narrow;
  double* wide;

  bool is_wide() const { return narrow == nullptr; }

  void set(size_t index, int64_t number) const {
    if (narrow != nullptr) {
      narrow[index] = number != 0 ? static_cast<int32_t>(number) : kMissingInteger;
    } else {
      wide[index] = number != 0 ? static_cast<double>(number) : bit_cast<double>(kMissingRealBits);
    }
  }

  int64_t operator[](size_t index) const {
    if (narrow != nullptr) return larger(narrow[index], 0);
    return wide[index] > 0 && wide[index] < 0x1p53 ? static_cast<int64_t>(wide[index]) : 0;
  }
};

}  // namespace zf::mpi
