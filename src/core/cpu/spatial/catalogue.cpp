#include "cpu/spatial/catalogue.h"

#include "cpu/spatial/backend.h"
#include "spatial/cluster/catalogue_on.h"

namespace zf::cpu {
namespace {

class CatalogueBackend : public SpatialBackend {
 public:
  explicit CatalogueBackend(Context& context) : SpatialBackend(context), tasks_context_(context) {}

  template <class Body>
  void for_each_task(size_t count, Body body) const {
    constexpr size_t kTasksAtOnce = 256;
    parallel_for(tasks_context_, count, kTasksAtOnce, [&](size_t begin, size_t end, int) {
      for (size_t task = begin; task < end; ++task) body(task);
    });
  }

 private:
  Context& tasks_context_;
};

}  // namespace

spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result) {
  CatalogueBackend backend(context);
  return spatial::make_catalogue(backend, input, result);
}

}  // namespace zf::cpu
