#include "pirc/Interpreter/ArenaLayout.h"
#include "pirc/Runtime/ThreadPool.h"
#include "pirc/Support/Elements.h"

#include <gtest/gtest.h>
#include <latch>
#include <map>
#include <random>

using namespace pirc;

TEST(Float16, AgreesWithTheCompilersOwn) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    auto want = static_cast<float>(std::bit_cast<_Float16>(uint16_t(bits)));
    auto got = static_cast<float>(std::bit_cast<Float16>(uint16_t(bits)));
    ASSERT_TRUE(got == want || (std::isnan(got) && std::isnan(want))) << bits;
    if (std::isnan(want))
      continue;
    // The value itself, and both sides of the tie with its neighbour.
    auto next =
        static_cast<double>(std::bit_cast<_Float16>(uint16_t(bits + 1)));
    double tie =
        std::isfinite(next) ? (want + next) / 2 : std::copysign(65520, want);
    for (double x : {double{want}, tie, std::nextafter(tie, 0),
                     std::nextafter(tie, 2 * tie)})
      ASSERT_EQ(convert<Float16>(x).bits,
                std::bit_cast<uint16_t>(static_cast<_Float16>(x)))
          << x;
  }
}

TEST(BFloat16, RoundsToNearestEven) {
  auto rounded = [](double x) { return convert<double>(convert<BFloat16>(x)); };
  EXPECT_EQ(rounded(257), 256);
  EXPECT_EQ(rounded(259), 260);
  EXPECT_EQ(rounded(257.000000001), 258);
  EXPECT_TRUE(std::isnan(rounded(NAN)));
}

TEST(Convert, IsDefinedForEveryFloat) {
  EXPECT_EQ(convert<int64_t>(1e30), INT64_MAX);
  EXPECT_EQ(convert<int32_t>(-INFINITY), INT32_MIN);
  EXPECT_EQ(convert<int32_t>(NAN), 0);
  EXPECT_EQ(convert<uint8_t>(-1.5), 255);
}

TEST(Dims, RefusesWhatNoMemoryHolds) {
  EXPECT_EQ((Dims{2, kDynamic}.product()), kDynamic);
  EXPECT_EQ((Dims{0, kDynamic}.product()), 0);
  EXPECT_THROW((Dims{1LL << 32, 1LL << 32}.product()), Error);
  EXPECT_THROW(Dims::filled(kMaxRank + 1, 1), Error);
  EXPECT_THROW(Tensor::allocate(DType::F32, {2, kDynamic}), Error);
}

TEST(ThreadPool, RunsEachTaskOnce) {
  ThreadPool pool(3);
  for (int count = 0; count < 300; ++count) {
    std::vector<int> runs(count);
    pool.run(count, [&](int64_t task, int) { ++runs[task]; });
    ASSERT_EQ(runs, std::vector(count, 1));
  }
}

TEST(ThreadPool, RethrowsAndStaysUsable) {
  ThreadPool pool(2);
  EXPECT_THROW(
      pool.run(100, [](int64_t task, int) { require(task != 70, "no"); }),
      Error);
  std::atomic<int64_t> covered = 0;
  pool.forRanges(100001, /*cost=*/1,
                 [&](int64_t begin, int64_t end) { covered += end - begin; });
  EXPECT_EQ(covered, 100001);
}

/// How many threads a job gets. Each waits until all have come.
static int threadsOf(Executor::Team &team, int wanted) {
  int count = team.recruit(wanted);
  std::latch meeting(count);
  team.run(count, [&](int) { meeting.arrive_and_wait(); });
  return count;
}

TEST(ThreadPool, CallersShareAnExecutorFairly) {
  auto executor = std::make_shared<Executor>(8);
  std::vector<Executor::Team> teams(9, {executor, 8});
  teams[0].enter();
  EXPECT_EQ(threadsOf(teams[0], 3), 3);
  EXPECT_EQ(threadsOf(teams[0], 8), 8);
  // The first gives workers back at its next job.
  teams[1].enter();
  EXPECT_EQ(threadsOf(teams[1], 8), 1);
  EXPECT_EQ(threadsOf(teams[0], 8), 4);
  EXPECT_EQ(threadsOf(teams[1], 8), 4);
  // What one caller does not want goes to the other, until it does.
  teams[1].leave();
  teams[1].enter();
  EXPECT_EQ(threadsOf(teams[1], 2), 2);
  EXPECT_EQ(threadsOf(teams[0], 8), 6);
  EXPECT_EQ(threadsOf(teams[1], 8), 2);
  EXPECT_EQ(threadsOf(teams[0], 8), 4);
  EXPECT_EQ(threadsOf(teams[1], 8), 4);
  for (Executor::Team &team : std::span(teams).subspan(2))
    team.enter();
  for (Executor::Team &team : teams)
    EXPECT_EQ(threadsOf(team, 8), 1);
  for (Executor::Team &team : teams)
    team.leave();
}

TEST(ThreadPool, ManyCallersRunEachTaskOnce) {
  auto executor = std::make_shared<Executor>(6);
  std::array<std::jthread, 4> callers;
  for (std::jthread &caller : callers)
    caller = std::jthread([&] {
      ThreadPool pool(5, executor);
      for (int count = 0; count < 100; ++count) {
        ThreadPool::Turn turn(pool);
        std::vector<int> runs(count);
        for (int job = 0; job < 3; ++job)
          pool.run(count, [&](int64_t task, int) { ++runs[task]; });
        ASSERT_EQ(runs, std::vector(count, 3));
      }
    });
}

TEST(ArenaLayout, LiveBuffersNeverOverlap) {
  std::mt19937 random(0);
  interp::ArenaLayout layout;
  std::map<size_t, size_t> live;
  constexpr size_t kMostLive = 8, kLargest = 4096;
  for (int step = 0; step < 5000; ++step) {
    if (live.size() == kMostLive || (!live.empty() && random() % 2)) {
      auto gone =
          std::next(live.begin(), static_cast<int>(random() % live.size()));
      layout.release(gone->first, gone->second);
      live.erase(gone);
      continue;
    }
    size_t bytes = random() % kLargest;
    ASSERT_TRUE(live.emplace(layout.allocate(bytes), bytes).second);
    size_t end = 0;
    for (auto [offset, size] : live)
      ASSERT_GE(offset, std::exchange(end, offset + size));
    ASSERT_LE(end, layout.size());
  }
  EXPECT_LE(layout.size(), 2 * kMostLive * kLargest);
}
