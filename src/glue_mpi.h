// What the glue of calls across MPI processes shares.
#pragma once

#include "glue.h"
#include "mpi/inputs.h"

namespace zf::glue {

// The processes that R's mpi_world() describes, which move their data through R's transport.
mpi::Communicator join_world(Context& context, const Rcpp::List& world);

// Views an R vector of integers or doubles.
mpi::Numbers view_numbers(SEXP vector);

}  // namespace zf::glue
