#include "mpi/share.h"

namespace zf::mpi {

Share::Share(Communicator& world, const TopTree& top, const spatial::Points& input, double border_length)
    : route_(world, top.assign(input, border_length)), table_(input, route_.received()) {
  route_.send_columns(input.columns, nullptr, table_.columns_from(0));
  world.count("points_held", static_cast<double>(route_.received()));
}

}  // namespace zf::mpi
