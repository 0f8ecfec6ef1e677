// Recognises the training table when it is given again, so that a fit need not keep it.
#pragma once

#include "base/context.h"
#include "forest/table.h"

namespace zf::forest {

// A hash of the table's values, whatever types hold them.
uint64_t fingerprint(Context& context, const Table& table);

}  // namespace zf::forest
