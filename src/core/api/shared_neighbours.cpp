#include "api/shared_neighbours.h"

#include <cmath>

#include "api/dispatch.h"
#include "api/points_cost.h"
#include "base/parallel.h"
#include "cpu/spatial/engine.h"
#include "cuda/spatial/engine.h"

namespace zf::api {

void share_neighbours(Context& context, const spatial::SharedRequest& request) {
  const spatial::NeighbourLinks& links = request.links;
  parallel_each(context, links.count, [&](size_t at) {
    const auto is_row = [&](int32_t row) { return row >= 1 && static_cast<uint32_t>(row) <= links.points; };
    if ((links.from != nullptr && !is_row(links.from[at])) ||
        (links.to[at] != kMissingInteger && !is_row(links.to[at]))) {
      throw InputError("The neighbours are damaged: they do not fit their points.");
    }
  });
  // One thread sorts a link twice, and then goes through two lists. The GPU's time is mostly copies.
  const auto count = static_cast<double>(links.count);
  const double nanoseconds = count * (50 + 4 * count / larger(links.points, 1U));
  const double threads = speedup_of_threads(context);
  const Cost cost{1e-9 * nanoseconds / threads,
                  {1e-3 + copy_seconds(24 * count, threads), 1e-9 * nanoseconds / 500, count}};
  dispatch(
      context, cost, [&] { cpu::share_neighbours(context, request); },
      [&] {
        if constexpr (kWithCuda) cuda::share_neighbours(context, request);
      });
}

}  // namespace zf::api
