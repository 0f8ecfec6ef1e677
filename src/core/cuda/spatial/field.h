// Potentials and fields on the GPU, from and to the host's memory. The caller holds a cuda::Session.
#pragma once

#include "base/context.h"
#include "spatial/field/request.h"

namespace zf::cuda {

field::Report find_field(Context& context, const field::Request& request);

}  // namespace zf::cuda
