// Potentials and fields on the CPU.
#pragma once

#include "base/context.h"
#include "spatial/field/request.h"

namespace zf::cpu {

field::Report find_field(Context& context, const field::Request& request);

}  // namespace zf::cpu
