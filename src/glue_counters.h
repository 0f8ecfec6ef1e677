// Columns of counting numbers that R can read without their being stored.
#pragma once

#include "glue.h"

namespace zf::glue {

// The `from` and `rank` columns of a long result with k rows per query. They take no memory until R needs their
// address.
Rcpp::RObject query_column(size_t queries, int k);
Rcpp::RObject rank_column(size_t queries, int k);

}  // namespace zf::glue
