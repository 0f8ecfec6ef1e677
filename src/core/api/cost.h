// What a job is expected to take on each kind of device. Each entry point describes its job as the reference card
// would run it, and the profile of the card at hand turns that into seconds.
#pragma once

#include "base/device_profile.h"

namespace zf::api {

struct GpuWork {
  double overhead = 0;  // Seconds of launches and copies, which differ little between cards.
  double compute = 0;   // Seconds of kernels on the reference card.
  double doubles = 0;   // The kernels' warp instructions in double precision.
  double once = 0;      // Seconds to upload or build what the card then keeps for later calls.

  // Without `once`. No card is taken to be faster than the one that was measured.
  double seconds(const DeviceProfile& card) const {
    const double slowness = larger(kReferenceCard.cycles_per_second() / card.cycles_per_second(), 1.0);
    const double waiting_for_doubles = doubles * (1 / card.double_instructions_per_second() -
                                                  slowness / kReferenceCard.double_instructions_per_second());
    return overhead + compute * slowness + larger(waiting_for_doubles, 0.0);
  }
};

struct Cost {
  double cpu = 0;  // Seconds on the context's threads.
  GpuWork gpu;
};

}  // namespace zf::api
