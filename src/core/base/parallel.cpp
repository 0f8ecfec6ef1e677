#include "base/parallel.h"

#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <vector>

#include "base/system.h"

namespace zf {
namespace {

// The threads of one run_together() call.
class Job {
 public:
  Job(Context& context, const std::function<void(int)>& work) : context_(context), work_(work) {}

  void run(int member) {
    guard([&] { work_(member); });
  }

  void enter() {
    const std::lock_guard lock(mutex_);
    ++running_;
  }

  // The last thing that a worker does to the job, which may be gone as soon as the lock is free.
  void leave() {
    const std::lock_guard lock(mutex_);
    if (--running_ == 0) done_.notify_one();
  }

  void finish() {
    while (!wait_briefly()) guard([&] { context_.poll(); });
    if (failure_) {
      context_.set_cancelled(false);
      std::rethrow_exception(failure_);
    }
    if (cancelled_) throw Cancelled{};
  }

 private:
  bool wait_briefly() {
    std::unique_lock lock(mutex_);
    return done_.wait_for(lock, std::chrono::milliseconds(20), [&] { return running_ == 0; });
  }

  template <class Step>
  void guard(Step step) {
    try {
      step();
    } catch (const Cancelled&) {
      cancelled_ = true;
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      context_.set_cancelled(true);
    }
  }

  Context& context_;
  const std::function<void(int)>& work_;
  std::mutex mutex_;
  std::condition_variable done_;
  int running_ = 0;
  std::exception_ptr failure_;
  std::atomic<bool> cancelled_{false};
};

// A thread that sleeps until it is given a place in a job.
class Worker {
 public:
  Worker() : thread_([this] { serve(); }) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    assign(nullptr, 0);
    thread_.join();
  }

  void assign(Job* job, int member) {
    {
      const std::lock_guard lock(mutex_);
      job_ = job;
      member_ = member;
      assigned_ = true;
    }
    wake_.notify_one();
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      wake_.wait(lock, [&] { return assigned_; });
      assigned_ = false;
      if (job_ == nullptr) return;
      job_->run(member_);
      job_->leave();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  Job* job_ = nullptr;
  int member_ = 0;
  bool assigned_ = false;
  std::thread thread_;
};

using Workers = std::vector<std::unique_ptr<Worker>>;

struct Pool {
  int64_t process = process_id();
  std::mutex mutex;
  Workers idle;
};

// Never destroyed, as the process may exit with threads asleep. A forked child has none of the threads, and starts
// anew.
Pool& pool() {
  static Pool* current = new Pool;
  if (current->process != process_id()) current = new Pool;
  return *current;
}

Workers hire(size_t count) {
  Workers hired;
  hired.reserve(count);
  Pool& from = pool();
  const std::lock_guard lock(from.mutex);
  for (; hired.size() < count && !from.idle.empty(); from.idle.pop_back()) hired.push_back(std::move(from.idle.back()));
  try {
    while (hired.size() < count) hired.push_back(std::make_unique<Worker>());
  } catch (const std::system_error&) {
    return hired;
  }
  return hired;
}

void dismiss(Workers& workers) {
  Pool& to = pool();
  const std::lock_guard lock(to.mutex);
  for (; !workers.empty(); workers.pop_back()) to.idle.push_back(std::move(workers.back()));
}

}  // namespace

void run_together(Context& context, int size, const std::function<void(int)>& work) {
  if (size <= 1) {
    if (size == 1) work(0);
    return;
  }
  Job job(context, work);
  Workers workers = hire(size - 1);
  int member = 1;
  for (const auto& worker : workers) {
    job.enter();
    worker->assign(&job, member++);
  }
  job.run(0);
  while (member < size) job.run(member++);
  job.finish();
  dismiss(workers);
}

void stop_workers() {
  Pool& all = pool();
  const std::lock_guard lock(all.mutex);
  all.idle.clear();
}

}  // namespace zf
