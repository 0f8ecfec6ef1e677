#include "across/share.h"

namespace zf::across {

Share::Share(Team& team, const TopTree& top, const spatial::Points& input, double border_length)
    : route_(team, top.assign(input, border_length)), table_(input, route_.received()) {
  route_.send_columns(input.columns, nullptr, table_.columns_from(0));
  team.count("points_held", static_cast<double>(route_.received()));
}

}  // namespace zf::across
