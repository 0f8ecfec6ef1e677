// The tours of some trees on the device, and the walks of them that give SHAP values.
#pragma once

#include <functional>

#include "cuda/memory.cuh"
#include "forest/shap/batch.h"
#include "forest/shap/tour.h"

namespace zf::cuda {

namespace shap = forest::shap;

// A batch in device memory.
struct ShapRows {
  shap::Layout layout;
  uint32_t tiles;
  uint32_t copies;  // of the totals, or with few rows the passes would all queue for the same words
  const double* values;
  uint64_t* totals;
};

// The tours that go to the device together. Their steps take far more memory, so walk() fills those in a few passes at
// a time.
class Stage {
 public:
  Stage(const std::vector<shap::Tours>& planned, double share_of_forest);

  size_t bytes() const { return passes_.bytes() + edges_.bytes() + orders_.bytes() + device_offsets_.bytes(); }

  // Launches the walks, a few passes at a time, and calls report(share of the forest) for each launch.
  void walk(const ShapRows& rows, size_t most_step_bytes, const std::function<void(double)>& report) const;

 private:
  double share_of_forest_;
  std::vector<size_t> offsets_{0};  // the bytes of the steps before each pass, and of all
  DeviceArray<shap::Pass> passes_;
  DeviceArray<shap::Edge> edges_;
  DeviceArray<uint32_t> orders_;
  DeviceArray<size_t> device_offsets_;
};

}  // namespace zf::cuda
