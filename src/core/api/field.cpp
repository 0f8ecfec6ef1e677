#include "api/field.h"

#include "api/dispatch.h"
#include "api/points_cost.h"
#include "cpu/spatial/field.h"
#include "cuda/spatial/field.h"

namespace zf::api {
namespace {

Cost cost_of(const Context& context, const field::Request& request) {
  const auto charges = static_cast<double>(request.points.count);
  const auto queries = static_cast<double>(request.query_count());
  const double threads = std::pow(context.threads, 0.9);
  const double copies = 1.5e-3 + copy_seconds(32 * (charges + queries), threads);
  if (request.sums_every_pair()) {
    const double pairs = charges * queries;
    return {(1e-9 * pairs + 1e-7 * (charges + queries)) / threads, {copies, 2.7e-12 * pairs, 0.9 * pairs}};
  }
  // In queries at the default tolerance. A lesser one brings more pairs and expansions, and at last doubles.
  const double work = queries * std::pow(1e-3 / smaller(request.tolerance, 1e-3), 0.4) + charges / 5;
  const bool is_double = request.tolerance < 1e-5;
  return {2e-6 * work / threads, {copies + 1e-3, (is_double ? 10e-9 : 2.5e-9) * work, (is_double ? 900 : 10) * work}};
}

[[maybe_unused]] field::Report find_on_gpu([[maybe_unused]] Context& context,
                                           [[maybe_unused]] const field::Request& request) {
  if constexpr (kWithCuda) return cuda::find_field(context, request);
  return {};
}

}  // namespace

field::Report find_field(Context& context, const field::Request& request) {
  for (const spatial::Points* set : {&request.points, request.queries}) {
    if (set != nullptr && (set->axes() != 3 || set->space.surface() != spatial::Surface::kFlat || set->space.wraps()))
      throw InputError("Fields need three coordinates in open space.");
  }
  return dispatch(
      context, cost_of(context, request), [&] { return cpu::find_field(context, request); },
      [&] { return find_on_gpu(context, request); });
}

}  // namespace zf::api
