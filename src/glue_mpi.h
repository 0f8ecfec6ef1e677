// What the glue of calls across MPI ranks shares.
#pragma once

#include "across/inputs.h"
#include "glue.h"

namespace zf::glue {

// The team that R's mpi_team() describes, which moves its data through R's transport.
across::Team join_team(Context& context, const Rcpp::List& team);

// Views an R vector of integers or doubles.
across::Numbers view_numbers(SEXP vector);

}  // namespace zf::glue
