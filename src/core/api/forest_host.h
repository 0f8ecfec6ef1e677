// The work on forests that is the same on every device, because the host does it.
#pragma once

#include "cpu/forest/fit_summary.h"
#include "cpu/forest/quantile_lists.h"
#include "cpu/forest/quantize.h"

namespace zf::api {

using cpu::build_leaf_lists;
using cpu::error_curve;
using cpu::fingerprint;
using cpu::finish_out_of_bag;
using cpu::out_of_bag_error;
using cpu::out_of_bag_quantiles;
using cpu::quantize;

}  // namespace zf::api
