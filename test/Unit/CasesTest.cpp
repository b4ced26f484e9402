// Small programs that Paddle exported, with right answers. Each case.json says
// what the case is about, and what Paddle does with it.

#include "Files.h"

#include <regex>
#include <simdjson.h>

using namespace pirc;
using namespace pirc::test;
namespace fs = std::filesystem;

static std::map<std::string, Tensor> readFolder(const fs::path &folder) {
  std::map<std::string, Tensor> tensors;
  if (fs::exists(folder))
    for (const fs::path &file : fs::directory_iterator(folder))
      tensors[file.stem()] = readNpy(file);
  return tensors;
}

static std::vector<fs::path> allCases() {
  std::vector<fs::path> folders(
      fs::directory_iterator(kRoot / "test/Inputs/cases"), {});
  folders.push_back(kExample);
  std::ranges::sort(folders);
  return folders;
}

namespace {
struct Settings {
  explicit Settings(const fs::path &file) {
    if (!fs::exists(file))
      return;
    simdjson::dom::parser parser;
    for (auto [key, value] :
         simdjson::dom::object(parser.load(file.string()))) {
      if (key == "tolerance")
        tolerance = value;
      else if (key == "precision" || key == "error")
        (key == "error" ? error : precision) = std::string_view(value);
    }
  }

  double tolerance = 1e-4;
  std::string precision = "f32", error;
};

class Case
    : public testing::TestWithParam<std::tuple<fs::path, int, std::string>> {};
} // namespace

TEST_P(Case, IsRightInOneSession) {
  auto [folder, level, device] = GetParam();
  Settings settings(folder / "case.json");
  Options options{.device = device,
                  .precision = settings.precision,
                  .optLevel = level,
                  .allowCpuFallback = false};
  if (!settings.error.empty()) {
    try {
      Model::load(folder, options);
      FAIL() << "it was not refused";
    } catch (const Error &error) {
      EXPECT_TRUE(std::regex_search(error.what(), std::regex(settings.error)))
          << error.what();
      return;
    }
  }

  Model model = Model::load(folder, options);
  Session session = model.session();
  std::vector<std::string> suffixes{""};
  while (fs::exists(folder / message("expected.", suffixes.size())))
    suffixes.push_back(message(".", suffixes.size()));
  // Everything is checked after the last run, which must have left it alone.
  std::vector<std::map<std::string, Tensor>> inputs;
  std::vector<std::vector<Tensor>> results;
  for (const std::string &suffix : suffixes) {
    inputs.push_back(readFolder(folder / ("inputs" + suffix)));
    results.push_back(
        session.run({inputs.back().begin(), inputs.back().end()}));
  }
  for (size_t run = 0; run < suffixes.size(); ++run) {
    for (const auto &[name, saved] :
         readFolder(folder / ("inputs" + suffixes[run])))
      EXPECT_TRUE(isClose(inputs[run][name], saved, 0))
          << name << " was changed";
    std::map<std::string, Tensor> named,
        expected = readFolder(folder / ("expected" + suffixes[run]));
    for (size_t i = 0; i < results[run].size(); ++i)
      named[model.outputs()[i].name] = results[run][i];
    ASSERT_FALSE(expected.empty());
    for (const auto &[name, want] : expected)
      EXPECT_TRUE(isClose(named[name], want, settings.tolerance))
          << name << " in run " << run;
  }
}

INSTANTIATE_TEST_SUITE_P(Exported, Case,
                         testing::Combine(testing::ValuesIn(allCases()),
                                          testing::Values(0, 2),
                                          testing::Values("cpu", "cuda")),
                         [](const auto &info) {
                           std::string name =
                               std::get<0>(info.param).filename();
                           std::ranges::replace(name, '-', '_');
                           return message(name, "_O", std::get<1>(info.param),
                                          "_", std::get<2>(info.param));
                         });
