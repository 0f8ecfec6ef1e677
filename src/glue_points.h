// What the glue of the spatial functions shares. A view lasts only as long as the R object behind it.
#pragma once

#include "glue.h"
#include "spatial/space/points.h"

namespace zf::glue {

// Views a point set from R: list(columns, period, lonlat, handle), whose columns are a matrix or a list of doubles.
spatial::Points view_points(const Rcpp::List& set);

}  // namespace zf::glue
