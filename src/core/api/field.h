// The entry point for potentials and fields: it picks a device. Input and results are in the caller's memory.
#pragma once

#include "base/context.h"
#include "spatial/field/request.h"

namespace zf::api {

field::Report find_field(Context& context, const field::Request& request);

}  // namespace zf::api
