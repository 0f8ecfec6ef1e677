// The context that every entry point takes first: a call's settings, its way to be interrupted, and the record of
// what it used.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <thread>

#include "base/portable.h"

namespace zf {

// A device is a GPU's number, or one of these.
constexpr int kCpuDevice = -1;
constexpr int kAutoDevice = -2;
constexpr int kAnyGpu = -3;

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// What a call used. The device stays kAutoDevice until work starts on one.
struct RunRecord {
  int device = kAutoDevice;
  double upload_seconds = 0;
  double compute_seconds = 0;
  double download_seconds = 0;
  size_t peak_bytes = 0;
  std::string reason;                    // Why "auto" took the CPU.
  std::map<std::string, double> across;  // This rank's traffic and steps, in a call that ranks share.
};

// Unwinds a worker once its call has failed on another thread; never leaves the library.
struct Cancelled {};

// The settings and the state of one call.
class Context {
 public:
  int device = kAutoDevice;
  int gpu_turn = 0;  // Where the search for any GPU starts, so that the ranks on a machine take different ones.
  int threads = 1;
  size_t gpu_memory_cap = std::numeric_limits<size_t>::max();
  // Gets the share of the work that is done, only ever on the thread that made the context. Throws to stop the call.
  std::function<void(double)> on_poll;
  // Gets what the user should know before a wait, on that thread too.
  std::function<void(const std::string&)> on_notice;
  RunRecord record;

  // Lets the user interrupt. Cheap, and safe on any thread; long loops call it every few milliseconds.
  void poll() {
    if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
    if (!on_poll || std::this_thread::get_id() != owner_ || since_poll_.seconds() < kPollSeconds) return;
    since_poll_ = {};
    on_poll(progress_.load(std::memory_order_relaxed));
  }

  void set_progress(double share) { progress_.store(share, std::memory_order_relaxed); }
  void set_cancelled(bool cancelled) { cancelled_.store(cancelled, std::memory_order_relaxed); }

 private:
  static constexpr double kPollSeconds = 0.05;
  std::thread::id owner_ = std::this_thread::get_id();
  Stopwatch since_poll_;
  std::atomic<double> progress_{0};
  std::atomic<bool> cancelled_{false};
};

}  // namespace zf
