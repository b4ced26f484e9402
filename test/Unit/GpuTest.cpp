// Sessions on `cuda`, which is the host device under lit.

#include "Files.h"

using namespace pirc;
using namespace pirc::test;

static const Options kCuda{.device = "cuda", .allowCpuFallback = false};

static Tensor flipped(const TensorView &tensor) {
  Tensor copy = Tensor::copyOf(tensor);
  std::reverse(copy.as<float>(), copy.as<float>() + copy.numElements());
  return copy;
}

TEST(Gpu, AReplayedGraphReadsNewInputs) {
  Session gpu = Model::load(kExample, kCuda).session(),
          cpu = Model::load(kExample, {.optLevel = 0}).session();
  Tensor small = readNpy(kExample / "inputs/image.npy"),
         other = readNpy(kExample / "inputs.1/image.npy");
  for (int run = 0; run < 12; ++run) {
    Tensor image = run / 4 == 1 ? other : small;
    image = run % 2 ? flipped(image) : image;
    EXPECT_TRUE(isClose(gpu.run({{"image", image}})[0],
                        cpu.run({{"image", image}})[0], 1e-4))
        << "run " << run;
  }
}

TEST(Gpu, TensorsCanStayOnTheDevice) {
  Session session = Model::load(kExample, kCuda).session();
  Tensor image = session.toDevice(readNpy(kExample / "inputs/image.npy"));
  Tensor output =
      session.run({{"image", image}}, {.keepOutputsOnDevice = true})[0];
  EXPECT_EQ(output.place, Place::Gpu);
  EXPECT_TRUE(isClose(session.toHost(output),
                      readNpy(kExample / "expected/fetch_name_0.npy"), 1e-4));
  EXPECT_THROW(Model::load(kExample).session().run({{"image", image}}), Error);
}

TEST(Gpu, AnIndexOutOfRangeNamesItsOp) {
  Session session = compile(R"(
    func.func @main(%ids: tensor<1xi64>) -> tensor<1x1xf32> {
      %table = pd_op.constant dense<[[1.0], [-2.0]]> : tensor<2x1xf32>
      %0 = pd_op.embedding(%ids, %table) : (tensor<1xi64>, tensor<2x1xf32>) -> tensor<1x1xf32>
      %1 = pd_op.abs(%0) : (tensor<1x1xf32>) -> tensor<1x1xf32>
      return %1 : tensor<1x1xf32>
    })",
                            kCuda)
                        .session();
  auto lookUp = [&](int64_t id) {
    return loadFloat(session.run({{"arg0", {DType::I64, {1}, &id}}})[0]);
  };
  for (int run = 0; run < 3; ++run) {
    EXPECT_EQ(lookUp(1), 2);
    EXPECT_TRUE(
        failsWith([&] { lookUp(7); }, "'pd_op.embedding' op has the index 7"));
  }
}

TEST(Gpu, WorksAfterRunningOutOfMemory) {
  Session session = compile(R"(
    func.func @main(%x: tensor<1xf32>, %size: tensor<1xi64>) -> tensor<?xf32> {
      %0 = pd_op.expand(%x, %size) : (tensor<1xf32>, tensor<1xi64>) -> tensor<?xf32>
      return %0 : tensor<?xf32>
    })",
                            kCuda)
                        .session();
  float x = 3;
  auto expand = [&](int64_t size) {
    return session.run({{"arg0", {DType::F32, {1}, &x}},
                        {"arg1", {DType::I64, {1}, &size}}})[0];
  };
  EXPECT_TRUE(
      failsWith([&] { expand(int64_t{1} << 38); }, "out of memory on the GPU"));
  EXPECT_EQ(loadFloat(expand(1000), 999), 3);
}

TEST(Gpu, TrainsInOneSession) {
  std::filesystem::path folder = kRoot / "test/Inputs/training-step";
  Session session = Model::load(folder, kCuda).session();
  Tensor x = readNpy(folder / "x.npy"), label = readNpy(folder / "label.npy"),
         losses = readNpy(folder / "losses.npy");
  for (int64_t i = 0; i < losses.numElements(); ++i)
    EXPECT_NEAR(loadFloat(session.run({{"x", x}, {"label", label}})[0]),
                loadFloat(losses, i), 1e-4);
  EXPECT_EQ(session.state().begin()->second.place, Place::Cpu);
}
