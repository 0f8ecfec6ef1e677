#include "api/catalogue.h"

#include "api/dispatch.h"
#include "cpu/spatial/catalogue.h"
#include "cuda/spatial/catalogue.h"

namespace zf::api {

spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result) {
  // One thread takes about 20 ns for each value that it reads. The GPU's time is launches and copies.
  const double values = static_cast<double>(input.points.count * (1 + input.points.axes() + input.values.size()));
  const double threads = std::pow(context.threads, 0.85);
  const Cost cost{20e-9 * values / threads, 1.5e-3 + 12e-9 * values / smaller(25.0, 4 * threads)};
  return dispatch(
      context, cost, [&] { return cpu::catalogue(context, input, result); },
      [&] { return cuda::catalogue(context, input, result); });
}

}  // namespace zf::api
