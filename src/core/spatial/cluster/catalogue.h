// The catalogue gives each group's size, mass, centre and spread. This is what it reads and what it writes;
// catalogue_on.h has the steps.
#pragma once

#include <vector>

#include "base/host_array.h"
#include "spatial/space/points.h"

namespace zf::spatial {

// One value per point in each column.
struct CatalogueInput {
  Points points;
  const int32_t* group;  // From 1 to `groups`, largest first, or kMissingInteger.
  uint32_t groups;
  const double* weights;  // Null for all 1.
  std::vector<const double*> values;
};

// One value per group in each column, in the caller's memory. What cannot be computed is R's NA.
struct CatalogueColumns {
  int32_t* size;
  double* mass;
  std::vector<double*> centre;  // One per axis; a unit vector on the globe.
  double* r_rms;
  double* r_max;
  std::vector<double*> means;
  std::vector<double*> deviations;
};

// Calls body(column) for every column of doubles.
template <class Body>
void each_column(CatalogueColumns& columns, Body body) {
  for (double** column : {&columns.mass, &columns.r_rms, &columns.r_max}) body(*column);
  for (std::vector<double*>* list : {&columns.centre, &columns.means, &columns.deviations}) {
    for (double*& column : *list) body(column);
  }
}

inline CatalogueColumns from_row(CatalogueColumns columns, size_t row) {
  columns.size += row;
  each_column(columns, [&](double*& column) { column += row; });
  return columns;
}

// For each group of two or more points, the lower triangle of its covariance by rows, divided by its trace.
using Shapes = HostArray<double>;

ZF_HD constexpr int triangle_size(int axes) { return axes * (axes + 1) / 2; }

}  // namespace zf::spatial
