// The GPUs of this process. Includes no CUDA header, so that api/ can use it.
#pragma once

#include <string>

#include "base/context.h"
#include "base/device_profile.h"

namespace zf::cuda {

// Why no GPU at all can be used, and the remedy; empty if there are some to try.
std::string driver_problem();

int device_count();

// Needs only the driver, and so takes a fraction of the time that starting the device does.
DeviceProfile read_profile(int device);

// Starts CUDA on the device if need be, and launches a kernel. Why that fails and the remedy, or empty.
std::string start_device(int device);

// What start_device() would say. Leaves no context open that was not open before, since a card in exclusive mode takes
// only one.
std::string device_problem(int device);

// For a device that has started: its profile.
const DeviceProfile& started_profile(int device);

// For a device that has started: what its user should know, the first time that this is asked, and otherwise nothing.
std::string take_notice(int device);

// The first device on which this process has started CUDA, or kAnyGpu. Makes no CUDA call.
int started_device();

std::string device_name(int device);
size_t device_memory(int device);

// Returns the memory that the pools hold in reserve to the driver.
void release_memory();

// Whether `bytes` more can be allocated on the current Session's device, after evicting what that takes. Quick when
// the pool holds them already.
bool can_allocate(size_t bytes);

// What can still be allocated there under the cap, evicting nothing. May take a millisecond: ask once per call.
size_t available_bytes();

// Makes the allocation after the next `count` fail, once, or none if `count` is negative. Tests recovery.
void fail_allocation_after(int64_t count);

size_t bytes_in_use();

// Makes a device current on this thread for one call, and books the call's time and memory in its record.
class Session {
 public:
  Session(Context& context, int device);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  static Session& current();
  Context& context() const { return context_; }
  int device() const { return device_; }

 private:
  Context& context_;
  int device_;
  Session* outer_;
  double copy_seconds_before_;
  Stopwatch stopwatch_;
};

}  // namespace zf::cuda
