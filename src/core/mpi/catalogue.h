// The catalogue of groups whose points lie on several MPI processes. All processes must call it together.
#pragma once

#include "mpi/inputs.h"
#include "spatial/cluster/catalogue.h"

namespace zf::mpi {

// The rows of the catalogue that go to one process, in the caller's memory. columns.size stops at 2^31 - 1.
struct CatalogueRows {
  Numbers group;
  Numbers size;
  spatial::CatalogueColumns columns;
};

// The catalogue of the groups whose first row is this process's, as api::catalogue() gives it. `group` and `size`, from
// friends(), stand in for the groups of `input`. allocate() gives room for a number of rows.
spatial::Shapes catalogue(Communicator& world, const spatial::CatalogueInput& input, Numbers group, Numbers size,
                          const std::function<CatalogueRows(size_t)>& allocate);

}  // namespace zf::mpi
