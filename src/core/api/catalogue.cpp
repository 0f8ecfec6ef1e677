#include "api/catalogue.h"

#include "api/dispatch.h"
#include "api/points_cost.h"
#include "cpu/spatial/engine.h"
#include "cuda/spatial/engine.h"
#include "pieces/catalogue.h"

namespace zf::api {
namespace {

[[maybe_unused]] spatial::Shapes catalogue_on_gpu([[maybe_unused]] Context& context,
                                                  [[maybe_unused]] const spatial::CatalogueInput& input,
                                                  [[maybe_unused]] const spatial::CatalogueColumns& result) {
  if constexpr (kWithCuda) {
    const auto on_gpu = [&](const spatial::CatalogueInput& part, const spatial::CatalogueColumns& rows) {
      return cuda::catalogue(context, part, rows);
    };
    constexpr size_t kLeastBytes = 16384;
    try {
      return on_gpu(input, result);
    } catch (const MemoryError&) {
      // Making the batches is most of what the CPU would take for the whole.
      if (context.device == kAutoDevice || cuda::available_bytes() < kLeastBytes) throw;
    }
    return pieces::catalogue_in_batches(context, input, result, cuda::available_bytes() - kLeastBytes / 2, on_gpu);
  }
  return {};
}

}  // namespace

spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result) {
  // One thread takes about 20 ns for each value that it reads. The GPU's time is launches and copies, unless its
  // doubles are slow.
  const double values = static_cast<double>(input.points.count * (1 + input.points.axes() + input.values.size()));
  const double threads = speedup_of_threads(context);
  const Cost cost{20e-9 * values / threads, {1.5e-3 + copy_seconds(12 * values, threads), 0, values / 2}};
  return dispatch(
      context, cost, [&] { return cpu::catalogue(context, input, result); },
      [&] { return catalogue_on_gpu(context, input, result); });
}

}  // namespace zf::api
