#pragma once

#include "across/inputs.h"
#include "spatial/catalogue.h"

namespace zf::across {

// The rows of the catalogue that go to one rank, in the caller's memory. columns.size stops at 2^31 - 1.
struct CatalogueRows {
  Numbers group;
  Numbers size;
  spatial::CatalogueColumns columns;
};

// The catalogue of the groups whose first row is this rank's, as api::catalogue() gives it. `group` and `size`, from
// friends(), stand in for the groups of `input`. allocate() gives room for a number of rows.
spatial::Shapes catalogue(Team& team, const spatial::CatalogueInput& input, Numbers group, Numbers size,
                          const std::function<CatalogueRows(size_t)>& allocate);

}  // namespace zf::across
