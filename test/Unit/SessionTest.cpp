#include "Files.h"
#include "pirc/Support/Random.h"

#include <atomic>
#include <malloc.h>
#include <thread>

using namespace pirc;
using namespace pirc::test;

static std::atomic<int64_t> allocations;

// These have operators of their own.
#if !__has_feature(thread_sanitizer) && !__has_feature(address_sanitizer)
[[gnu::visibility("default")]] void *operator new(size_t size) {
  ++allocations;
  return std::malloc(std::max<size_t>(size, 1));
}
[[gnu::visibility("default")]] void operator delete(void *memory) noexcept {
  std::free(memory);
}
[[gnu::visibility("default")]] void operator delete(void *memory,
                                                    size_t) noexcept {
  std::free(memory);
}
#endif

static Tensor randomImages(const Dims &shape) {
  Tensor images = Tensor::allocate(DType::F32, shape);
  for (int64_t i = 0; i < images.numElements(); ++i)
    store(images, i, uniformAt(0, i));
  return images;
}

static void expectNoSteadyAllocations(Session session,
                                      const TensorView &image) {
  std::array<TensorView, 1> inputs{image};
  std::array<Tensor, 1> outputs;
  int64_t atStart = allocations;
  for (int i = 0; i < 3; ++i)
    session.run(inputs, outputs);
  int64_t whenWarm = allocations;
  ASSERT_GT(whenWarm, atStart)
      << "the library's allocations are not being counted";
  for (int i = 0; i < 10; ++i)
    session.run(inputs, outputs);
  EXPECT_EQ(allocations, whenWarm);
}

static constexpr std::string_view kPyramid = R"(
  !x = tensor<?x16x?x?xf32>
  !both = tensor<?x32x?x?xf32>
  func.func @main(%x: !x) -> !x {
    %w = pd_op.constant dense<0.25> : tensor<16x32x3x3xf32>
    %axis = pd_op.constant dense<1> : tensor<1xi64>
    %down = pd_op.constant dense<0.5> : tensor<16x16x2x2xf32>
    %0 = pd_op.conv2d(%x, %down) {strides = [2, 2]} : (!x, tensor<16x16x2x2xf32>) -> !x
    %1 = pd_op.nearest_interp(%0, none, [], none)
        {scale = [2.0, 2.0], align_corners = false} : (!x) -> !x
    %2 = pd_op.concat([%x, %1], %axis) : (!x, !x, tensor<1xi64>) -> !both
    %3 = pd_op.conv2d(%2, %w) {paddings = [1, 1]} : (!both, tensor<16x32x3x3xf32>) -> !x
    %4 = pd_op.abs(%3) : (!x) -> !x
    %5 = pd_op.sqrt(%4) : (!x) -> !x
    return %5 : !x
  })";

TEST(Session, SteadyRunsAllocateNothing) {
  expectNoSteadyAllocations(Model::load(kExample).session(),
                            readNpy(kExample / "inputs/image.npy"));
  expectNoSteadyAllocations(compile(kPyramid).session(),
                            randomImages({2, 16, 8, 6}));
}

TEST(Session, SteadyLoopsThatGrowAllocateNothing) {
  constexpr const char *kDecoder = R"(
    !c = tensor<1x2x?x8xf32>
    !x = tensor<1x2x1x8xf32>
    !n = tensor<1xi64>
    !scores = tensor<1x2x1x?xf32>
    func.func @main(%x: !x) -> !x {
      %go = pd_op.constant dense<true> : tensor<1xi1>
      %two = pd_op.constant dense<2> : !n
      %most = pd_op.constant dense<4800> : tensor<i64>
      %r:3 = pd_op.while %go(%x, %x, %x) : (tensor<1xi1>, !x, !x, !x) -> (!x, !c, !c) {
      ^body(%q: !x, %k: !c, %v: !c):
        %0 = pd_op.concat([%k, %q], %two) : (!c, !x, !n) -> !c
        %new = pd_op.sin(%q) : (!x) -> !x
        %1 = pd_op.concat([%v, %new], %two) : (!c, !x, !n) -> !c
        %2 = pd_op.matmul(%q, %0) {transpose_y = true} : (!x, !c) -> !scores
        %3 = pd_op.softmax(%2) : (!scores) -> !scores
        %4 = pd_op.matmul(%3, %1) : (!scores, !c) -> !x
        %shape = pd_op.shape64(%0) : (!c) -> tensor<4xi64>
        %all = pd_op.constant dense<0> : !n
        %size = pd_op.prod(%shape, %all) : (tensor<4xi64>, !n) -> tensor<i64>
        %again = pd_op.less_than(%size, %most) : (tensor<i64>, tensor<i64>) -> tensor<i1>
        pd_op.yield %again, %4, %0, %1 : tensor<i1>, !x, !c, !c
      }
      return %r#0 : !x
    })";
  expectNoSteadyAllocations(compile(kDecoder).session(),
                            randomImages({1, 2, 1, 8}));
}

TEST(Session, WorksAfterEachKindOfFailure) {
  constexpr size_t kLimit = 4 << 20;
  Session session = compile(kPyramid, {.memoryLimit = kLimit}).session();
  Tensor image = randomImages({1, 16, 8, 8}),
         want = session.run({{"arg0", image}})[0];
  auto failsOn = [&](const Dims &shape, const RunOptions &options,
                     std::string_view cause) {
    EXPECT_TRUE(failsWith(
        [&] { session.run({{"arg0", randomImages(shape)}}, options); }, cause));
    EXPECT_TRUE(isClose(session.run({{"arg0", image}})[0], want, 0)) << cause;
  };
  failsOn({1, 16, 400, 400}, {}, "memory limit");
  failsOn({1, 16, 9, 8}, {}, "'pd_op.concat' op cannot join");
  failsOn({1, 3, 8, 8}, {}, "arg0");
  failsOn({1, 16, 8, 8}, {.timeoutSeconds = 1e-9}, "deadline");
}

TEST(Session, IgnoresTheGlobalLocale) {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return ' '; }
    std::string do_grouping() const override { return "\3"; }
  };
  Tensor image = randomImages({1, 16, 8, 8});
  auto run = [&] {
    return compile(kPyramid).session().run({{"arg0", image}})[0];
  };
  Tensor want = run();
  std::shared_ptr<void> restorer(
      nullptr, [old = std::locale::global({std::locale(), new German})](
                   void *) { std::locale::global(old); });
  EXPECT_TRUE(isClose(run(), want, 0));
}

TEST(Session, MemoryIsFlatOverManyShapes) {
  Session session = Model::load(kExample).session();
  auto runShapes = [&](int64_t from, int64_t to) {
    for (int64_t i = from; i < to; ++i)
      session.run({{"image", randomImages({1, 1, 40 - i / 30, 40 - i % 30})}});
#if __GLIBC_PREREQ(2, 33)
    return int(mallinfo2().uordblks);
#else
    return mallinfo().uordblks;
#endif
  };
  int early = runShapes(0, 100);
  EXPECT_LT(runShapes(100, 900), early + 50000);
}

TEST(Session, ThreadsShareAModel) {
  Model model = Model::load(kExample, {.threads = 3, .optLevel = 0});
  Tensor image = readNpy(kExample / "inputs/image.npy");
  Tensor want = readNpy(kExample / "expected/fetch_name_0.npy");
  std::array<std::jthread, 8> callers;
  for (std::jthread &caller : callers)
    caller = std::jthread([&] {
      Session session = model.session();
      for (int i = 0; i < 20; ++i)
        ASSERT_TRUE(isClose(session.run({{"image", image}})[0], want, 1e-4));
    });
}

/// Each layer is large enough to be divided among threads.
TEST(Session, ThreadsShareTunedKernels) {
  constexpr const char *kLayers = R"(
    !x = tensor<1x32x32x32xf32>
    !small = tensor<1x16x16x32xf32>
    !wide = tensor<1x16x16x512xf32>
    func.func @main(%x: !x) -> !x {
      %w3 = pd_op.constant dense<0.004> : tensor<32x32x3x3xf32>
      %w1 = pd_op.constant dense<0.03> : tensor<512x32x1x1xf32>
      %d3 = pd_op.constant dense<0.1> : tensor<32x1x3x3xf32>
      %d5 = pd_op.constant dense<0.04> : tensor<512x1x5x5xf32>
      %m = pd_op.constant dense<0.002> : tensor<512x32xf32>
      %two = pd_op.constant dense<2> : tensor<2xi64>
      %0 = pd_op.conv2d(%x, %w3) {paddings = [1, 1], data_format = "NHWC"} : (!x, tensor<32x32x3x3xf32>) -> !x
      %1 = pd_op.mish(%0) : (!x) -> !x
      %2 = pd_op.conv2d(%1, %d3) {paddings = [1, 1], groups = 32, data_format = "NHWC"} : (!x, tensor<32x1x3x3xf32>) -> !x
      %3 = pd_op.pool2d(%2, %two) {strides = [2, 2], data_format = "NHWC"} : (!x, tensor<2xi64>) -> !small
      %4 = pd_op.conv2d(%3, %w1) {data_format = "NHWC"} : (!small, tensor<512x32x1x1xf32>) -> !wide
      %5 = pd_op.conv2d(%4, %d5) {paddings = [2, 2], groups = 512, data_format = "NHWC"} : (!wide, tensor<512x1x5x5xf32>) -> !wide
      %6 = pd_op.matmul(%5, %m) : (!wide, tensor<512x32xf32>) -> !small
      %7 = pd_op.nearest_interp(%6, none, [], none) {scale = [2.0, 2.0], align_corners = false, data_format = "NHWC"} : (!small) -> !x
      %8 = pd_op.conv2d(%7, %w3) {paddings = [1, 1], data_format = "NHWC"} : (!x, tensor<32x32x3x3xf32>) -> !x
      %9 = pd_op.fused_attention(%8, %x, %x, none) : (!x, !x, !x) -> !x
      %10 = pd_op.multiply(%9, %x) : (!x, !x) -> !x
      %11 = pd_op.tanh(%10) : (!x) -> !x
      %12 = pd_op.softmax(%11) : (!x) -> !x
      return %12 : !x
    })";
  Tensor image = randomImages({1, 32, 32, 32});
  Tensor want =
      compile(kLayers, {.optLevel = 0}).session().run({{"arg0", image}})[0];
  Model model = compile(kLayers, {.threads = 3});
  std::array<std::jthread, 3> callers;
  for (std::jthread &caller : callers)
    caller = std::jthread([&] {
      Session session = model.session();
      for (int i = 0; i < 5; ++i)
        ASSERT_TRUE(isClose(session.run({{"arg0", image}})[0], want, 1e-4));
    });
}

TEST(Session, OutputsShareNoMemory) {
  Session session = compile(R"(
    func.func @main(%x: tensor<2xf32>)
        -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
      %w = pd_op.constant dense<[3.0, 4.0]> : tensor<2xf32>
      %y = pd_op.add(%x, %w) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
      return %x, %w, %y, %y : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
    })")
                        .session();
  std::array x{1.0F, 2.0F};
  for (int run = 0; run < 2; ++run) {
    std::vector<Tensor> outputs =
        session.run({{"arg0", {DType::F32, {2}, x.data()}}});
    std::array want{1.0F, 3.0F, 4.0F, 4.0F};
    for (size_t i = 0; i < want.size(); ++i)
      EXPECT_EQ(std::exchange(*outputs[i].as<float>(), -1), want[i]);
  }
}

namespace {
class Training : public testing::TestWithParam<std::tuple<std::string, int>> {
protected:
  static Tensor read(const char *name) {
    return readNpy(kFolder / message(name, ".npy"));
  }
  double step(Session &session, const TensorView &labels) const {
    return loadFloat(session.run({{"x", x}, {"label", labels}})[0]);
  }

  static inline const std::filesystem::path kFolder =
      kRoot / "test/Inputs/training-step";
  Model model = Model::load(kFolder, {.precision = std::get<0>(GetParam()),
                                      .optLevel = std::get<1>(GetParam())});
  Tensor x = read("x"), label = read("label"), losses = read("losses");
};
} // namespace

TEST_P(Training, LowersTheLossAsPaddleDoes) {
  Session session = model.session();
  bool isExact = std::get<0>(GetParam()) == "f32";
  double loss = 0, furthest = 0;
  for (int64_t i = 0; i < losses.numElements(); ++i) {
    loss = step(session, label);
    furthest = std::max(furthest, std::abs(loss - loadFloat(losses, i)));
  }
  EXPECT_LT(loss, loadFloat(losses, 0) / 2);
  EXPECT_LT(furthest, isExact ? 1e-4 : 5e-2);
  EXPECT_TRUE(isExact || furthest > 1e-4) << "nothing ran in 16 bits";
  // The parameters are their own master copies.
  ASSERT_FALSE(session.state().empty());
  for (const auto &[name, tensor] : session.state())
    EXPECT_EQ(tensor.dtype, DType::F32) << name;
}

TEST_P(Training, StateBelongsToOneSessionAndSurvivesAFailure) {
  Session first = model.session(), second = model.session();
  std::array wanted{step(first, label), step(first, label)};
  EXPECT_NE(wanted[0], wanted[1]);
  EXPECT_EQ(step(second, label), wanted[0]);
  Tensor outOfRange = Tensor::copyOf(label);
  *outOfRange.as<int64_t>() = 99;
  EXPECT_THROW(step(second, outOfRange), Error);
  EXPECT_EQ(step(second, label), wanted[1]);
}

INSTANTIATE_TEST_SUITE_P(Precisions, Training,
                         testing::Combine(testing::Values("f32", "bf16"),
                                          testing::Values(0, 2)));

TEST(Detector, IsRightAtManySizesInOneSession) {
  std::filesystem::path folder = kRoot / "../shared/models/ppocrv6-tiny-det";
  if (!exists(folder))
    GTEST_SKIP() << "needs the trained detector";
  Session tuned = Model::load(folder).session();
  Session portable = Model::load(folder, {.optLevel = 0}).session();
  for (const Dims &shape :
       {Dims{1, 3, 64, 96}, {3, 3, 32, 160}, {1, 3, 224, 32}, {1, 3, 64, 96}}) {
    Tensor images = randomImages(shape);
    EXPECT_TRUE(isClose(tuned.run({{"x", images}})[0],
                        portable.run({{"x", images}})[0], 5e-3));
  }
}
