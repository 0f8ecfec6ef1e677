#pragma once

#include <vector>

#include "base/context.h"
#include "forest/stored.h"

namespace zf::cpu {

// The forest in the layout of forest/quantized.h.
std::vector<uint8_t> quantize(Context& context, const forest::StoredForest& stored);

// Its first part: the thresholds and leaf means that the trees choose from.
std::vector<uint8_t> build_codebook(Context& context, const forest::FullView& full);

}  // namespace zf::cpu
