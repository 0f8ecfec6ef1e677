// Control groups, on folders laid out as /proc and /sys are on machines of each kind.
#include "base/cgroup.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/portable.h"
#include "base/system.h"

namespace zf {
namespace {

constexpr const char* kNoLimit = "9223372036854771712";

class MockMachine : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    const std::filesystem::path file = root_ + path;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << '\n';
  }

  void write_quota(const std::string& folder, const std::string& microseconds) const {
    write(folder + "/cpu.cfs_quota_us", microseconds);
    write(folder + "/cpu.cfs_period_us", "100000");
  }

  Cgroups cgroups() const { return Cgroups(root_); }

 private:
  std::string root_ = testing::TempDir() + "zforest-cgroups-" + std::to_string(process_id());
};

TEST_F(MockMachine, ASlurmJobInVersion1HasItsLimitLessItsUsage) {
  write("/proc/self/cgroup", "5:cpuset:/slurm/uid_7/job_9\n4:memory:/slurm/uid_7/job_9/step_0\n1:name=systemd:/\n0::/");
  write("/proc/self/mountinfo",
        "39 36 0:35 / /cgroup/cpuset rw shared:8 - cgroup cgroup rw,cpuset\n"
        "40 36 0:36 / /cgroup/memory rw shared:9 - cgroup cgroup rw,memory\n"
        "46 36 0:42 / /cgroup/unified rw - cgroup2 cgroup2 rw");
  const std::string job = "/cgroup/memory/slurm/uid_7/job_9";
  write("/cgroup/memory/memory.limit_in_bytes", kNoLimit);
  write(job + "/memory.limit_in_bytes", "200000000");
  write(job + "/memory.stat", "cache 0\nrss 0\ntotal_cache 120000000\ntotal_rss 50000000\ntotal_shmem 10000000");
  write(job + "/step_0/memory.limit_in_bytes", kNoLimit);
  write(job + "/step_0/memory.stat", "hierarchical_memory_limit 200000000\ntotal_rss 20000000");
  write("/cgroup/memory/slurm/uid_7/job_10/memory.limit_in_bytes", "1000");
  write("/cgroup/cpuset/cpuset.cpus", "0-63");
  write("/cgroup/cpuset/slurm/uid_7/job_9/cpuset.cpus", "0-3,8,10-11");
  EXPECT_EQ(cgroups().memory_limit(), 200e6);
  EXPECT_EQ(cgroups().memory_headroom(), 140e6);
  EXPECT_EQ(cgroups().cpuset_size(), 7);
  EXPECT_EQ(cgroups().core_quota(), kInfinity);

  write(job + "/memory.stat", "total_rss 200004096");
  EXPECT_EQ(cgroups().memory_headroom(), 0);
}

TEST_F(MockMachine, AQuotaInVersion1BindsTheGroupsBelowIt) {
  write("/proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/batch/job/task");
  const std::string top = "/sys/fs/cgroup/cpu,cpuacct";
  write_quota(top, "-1");
  write_quota(top + "/batch", "800000");
  write_quota(top + "/batch/job", "250000");
  write_quota(top + "/batch/job/task", "-1");
  write_quota(top + "/other", "100000");
  EXPECT_EQ(cgroups().core_quota(), 2.5) << "without a table of mounts";
  write("/proc/self/mountinfo",
        "39 36 0:35 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "37 36 0:33 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpuacct,cpu");
  EXPECT_EQ(cgroups().core_quota(), 2.5);
}

TEST_F(MockMachine, AContainerSeesItsOwnGroupAtTheTopOfTheMount) {
  write("/proc/self/cgroup", "4:memory:/pod/box/inner");
  write("/proc/self/mountinfo",
        "39 36 0:36 /pod/b /elsewhere ro - cgroup cgroup rw,memory\n"
        "40 36 0:36 /pod/box /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory");
  write("/sys/fs/cgroup/memory/memory.limit_in_bytes", kNoLimit);
  EXPECT_EQ(cgroups().memory_headroom(), kInfinity);
  write("/sys/fs/cgroup/memory/memory.stat", "hierarchical_memory_limit 9000\ntotal_rss 1000");
  EXPECT_EQ(cgroups().memory_headroom(), 8000);
  write("/sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "5000");
  EXPECT_EQ(cgroups().memory_headroom(), 5000);
}

TEST_F(MockMachine, Version2GivesTheTightestOfEachLimit) {
  write("/proc/self/cgroup", "0::/job/step");
  write("/proc/self/mountinfo", "46 36 0:42 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw,nsdelegate");
  write("/sys/fs/cgroup/job/memory.max", "9000");
  write("/sys/fs/cgroup/job/memory.stat", "anon 2000\nfile 6000\nshmem 500");
  write("/sys/fs/cgroup/job/cpu.max", "max 100000");
  write("/sys/fs/cgroup/job/step/memory.max", "max");
  write("/sys/fs/cgroup/job/step/cpu.max", "150000 100000");
  write("/sys/fs/cgroup/job/step/cpuset.cpus", "");
  write("/sys/fs/cgroup/job/step/cpuset.cpus.effective", "4-7");
  EXPECT_EQ(cgroups().memory_limit(), 9000);
  EXPECT_EQ(cgroups().memory_headroom(), 6500);
  EXPECT_EQ(cgroups().core_quota(), 1.5);
  EXPECT_EQ(cgroups().cpuset_size(), 4);
}

TEST_F(MockMachine, ASystemWithoutGroupsHasNoLimits) {
  EXPECT_EQ(cgroups().memory_headroom(), kInfinity);
  EXPECT_EQ(cgroups().core_quota(), kInfinity);
  EXPECT_EQ(cgroups().cpuset_size(), kInfinity);
}

}  // namespace
}  // namespace zf
