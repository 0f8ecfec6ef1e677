// Makes the smaller, approximate form of a stored forest. The work is always the host's.
#pragma once

#include <vector>

#include "base/context.h"
#include "forest/model/stored.h"

namespace zf::forest {

// The forest in the layout of forest/model/quantized.h.
std::vector<uint8_t> quantize(Context& context, const StoredForest& stored);

// Its first part: the thresholds and leaf means that the trees choose from.
std::vector<uint8_t> build_codebook(Context& context, const FullView& full);

}  // namespace zf::forest
