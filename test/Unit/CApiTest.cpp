#include "Files.h"
#include "pirc/pirc.h"

#include <gmock/gmock.h>

using testing::HasSubstr;

static std::string messageOf(PircError *error) {
  std::string text = error ? pircErrorMessage(error) : "";
  pircErrorFree(error);
  return text;
}

namespace {
class CApi : public testing::TestWithParam<const char *> {
protected:
  void SetUp() override {
    std::string program = R"(
      func.func @main(%x: tensor<?xf32> {pd_op.name = "x"}) -> tensor<?xf32> {
        %0 = pd_op.square(%x) : (tensor<?xf32>) -> tensor<?xf32>
        return %0 : tensor<?xf32>
      })";
    std::array<const char *, 3> options{"device", GetParam()};
    ASSERT_EQ(
        messageOf(pircModelLoadFromMemory(program.data(), program.size(),
                                          nullptr, 0, options.data(), &model)),
        "");
    ASSERT_EQ(messageOf(pircSessionCreate(model, &session)), "");
  }
  void TearDown() override {
    pircModelFree(model);
    pircSessionFree(session);
  }

  PircModel *model = nullptr;
  PircSession *session = nullptr;
  std::array<float, 4> numbers{1, 2, 3, 4}, results{};
  int64_t size = 3, room = 4;
  DLTensor input{numbers.data(), {kDLCPU, 0},  1, {kDLFloat, 32, 1}, &size,
                 nullptr,        sizeof(float)};
  DLTensor buffer{results.data(), {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &room};
};
} // namespace

TEST_P(CApi, DescribesAModel) {
  size_t count = 0;
  const PircSpec *spec = pircModelInputs(model, &count);
  ASSERT_EQ(count, 1U);
  EXPECT_STREQ(spec->name, "x");
  EXPECT_EQ(std::tuple(spec->dtype.code, spec->dtype.bits, spec->rank,
                       spec->shape[0]),
            std::tuple(kDLFloat, 32, 1, -1));
  EXPECT_STREQ(pircModelOutputs(model, &count)->name, "fetch_name_0");
}

TEST_P(CApi, ReplacesADeclaredShape) {
  std::string program = "func.func @main(%x: tensor<?xf32>) { return }";
  std::array<const char *, 3> options{"shape", "arg0=2"};
  pircModelFree(model);
  pircSessionFree(session);
  ASSERT_EQ(
      messageOf(pircModelLoadFromMemory(program.data(), program.size(), nullptr,
                                        0, options.data(), &model)),
      "");
  ASSERT_EQ(messageOf(pircSessionCreate(model, &session)), "");
  EXPECT_THAT(messageOf(pircSessionRunInto(session, &input, 1, nullptr, 0)),
              HasSubstr(R"(the option "shape", "arg0=-1")"));
  size = 2;
  EXPECT_EQ(messageOf(pircSessionRunInto(session, &input, 1, nullptr, 0)), "");
}

TEST_P(CApi, TakesAmpOptions) {
  std::string program = "func.func @main(%x: tensor<?xf32>) { return }";
  auto load = [&](const char *name, const char *value) {
    std::array<const char *, 5> options{"precision", "bf16", name, value};
    PircModel *loaded = nullptr;
    std::string error = messageOf(pircModelLoadFromMemory(
        program.data(), program.size(), nullptr, 0, options.data(), &loaded));
    pircModelFree(loaded);
    return error;
  };
  EXPECT_EQ(load("amp-black", "exp,log"), "");
  EXPECT_THAT(load("amp-black", "exp,/Head"), HasSubstr("named '/Head'"));
  EXPECT_THAT(load("amp-white", "expp"), HasSubstr("named 'expp'"));
  EXPECT_THAT(load("amp-level", "O3"), HasSubstr("O1 or O2, not 'O3'"));
}

TEST_P(CApi, FeedsAnOutputBackWhereItIs) {
  DLDeviceType device =
      GetParam() == std::string_view("cpu") ? kDLCPU : kDLCUDA;
  DLManagedTensorVersioned *squares = nullptr;
  ASSERT_EQ(messageOf(pircSessionRun(session, &input, 1, &squares, 1, device)),
            "");
  EXPECT_EQ(squares->dl_tensor.device.device_type, device);
  ASSERT_EQ(messageOf(pircSessionRunInto(session, &squares->dl_tensor, 1,
                                         &buffer, 1)),
            "");
  EXPECT_EQ(room, 3);
  EXPECT_EQ(results, (std::array<float, 4>{16, 81, 256, 0}));
  pircSessionFree(std::exchange(session, nullptr));
  squares->deleter(squares);
}

TEST_P(CApi, GivesErrorsAsValues) {
  auto refusal = [&] {
    return messageOf(pircSessionRunInto(session, &input, 1, &buffer, 1));
  };
  room = 2;
  EXPECT_THAT(refusal(),
              HasSubstr("is 3xf32, which does not fit the buffer 2xf32"));
  EXPECT_EQ(results[0], 0);
  int64_t stride = 2;
  input.strides = &stride;
  EXPECT_THAT(refusal(), HasSubstr("is not dense"));
  input.device = {kDLCUDA, 5};
  EXPECT_THAT(refusal(),
              HasSubstr("on a device that the model was not loaded for"));
  EXPECT_THAT(messageOf(pircSessionRunInto(session, nullptr, 0, &buffer, 1)),
              HasSubstr("the model takes x: ?xf32"));

  PircModel *other = nullptr;
  for (auto [name, cause] :
       {std::pair("threads", "cannot be 'many'"), {"cores", "no option named"}})
    EXPECT_THAT(messageOf(pircModelLoad(
                    "nowhere", std::array<const char *, 3>{name, "many"}.data(),
                    &other)),
                HasSubstr(cause));
  EXPECT_EQ(other, nullptr);
}

INSTANTIATE_TEST_SUITE_P(Devices, CApi, testing::Values("cpu", "cuda"),
                         [](const auto &info) {
                           return pirc::message("on_", info.param);
                         });
