#include "api/linkage.h"

#include <cmath>

#include "api/dispatch.h"
#include "api/points_cost.h"
#include "cpu/spatial/engine.h"
#include "cuda/spatial/engine.h"

namespace zf::api {

void link_edges(Context& context, const spatial::LinkageRequest& request) {
  // One thread's time is mostly cache misses. A GPU's is its waits between rounds, and the copies.
  const auto edges = static_cast<double>(request.edges.count);
  const bool lays_out = request.merge != nullptr;
  const double nanoseconds = edges * (lays_out ? 250 : 150);
  const double threads = speedup_of_threads(context);
  const Cost cost{1e-9 * nanoseconds / threads,
                  {2e-3 + copy_seconds((lays_out ? 20 : 8) * edges, threads), 1e-9 * nanoseconds / 150, 0}};
  dispatch(
      context, cost, [&] { cpu::link_edges(context, request); },
      [&] {
        if constexpr (kWithCuda) cuda::link_edges(context, request);
      });
}

}  // namespace zf::api
