// Asks NVIDIA's own libraries what they would do on cards that are not here.

#include "Machine.h"

using namespace pirc;

static const char *cardFolder() {
  return std::getenv("PIRC_HOST_DEVICE_CARDS");
}

bool test::onlyPlans() { return cardFolder() != nullptr; }

#ifdef PIRC_HAS_NVRTC

#include "Backend.h"
#include "Compiler.h"

#include <filesystem>
#include <set>

static bool asksCards() { return cardFolder() && *cardFolder(); }

template <class Problem>
static void ask(const Problem &problem, const std::string &description) {
  static std::set<Problem> asked;
  if (!asksCards() || !asked.insert(problem).second)
    return;
  for (const auto &file : std::filesystem::directory_iterator(cardFolder())) {
    std::string card =
        (std::ostringstream() << std::ifstream(file.path()).rdbuf()).str();
    constexpr std::string_view kVersion = "\"deviceVer\":";
    int architecture =
        std::stoi(card.substr(card.find(kVersion) + kVersion.size())) / 10;
    bool plans = !cuda::Cudnn::forCard(card, {1, false, architecture})
                      ->find(problem)
                      .empty();
    test::log(plans ? "plans " : "refuses ", file.path().stem().string(), " ",
              problem.dtype, " ", description);
  }
}

void test::askCards(const gpu::Convolution &p) {
  ask(p, message(p.isBackward ? "transposed" : "convolution",
                 p.hasZ ? "+residual" : "", p.hasBias ? "+bias" : "",
                 p.hasRelu ? "+relu" : "",
                 p.y.strides[1] == 1 ? " NHWC " : " NCHW ", Dims(p.x.sizes),
                 Dims(p.w.sizes), " strides ", Dims(p.strides), " dilations ",
                 Dims(p.dilations), " padding ", Dims(p.padding)));
}

void test::askCards(const gpu::Attention &p) {
  ask(p,
      message("attention ", Dims(p.q.sizes), Dims(p.k.sizes), Dims(p.v.sizes)));
}

void test::askPtxas(const gpu::Source &source,
                    const std::vector<std::string> &instantiations) {
  static std::set<std::string> asked;
  std::string entries, report;
  for (const std::string &text : instantiations)
    if (asked.insert(text).second) {
      entries +=
          message("#define run run", asked.size(), "\n", text, "#undef run\n");
      log("run", asked.size(), " is ", text);
    }
  for (int architecture : {75, 90})
    if (!entries.empty() && std::getenv("PIRC_HOST_DEVICE_PTXAS")) {
      cuda::compile(source, entries, architecture, &report);
      log(report.c_str());
    }
}

#else

void test::askCards(const gpu::Convolution &) {}
void test::askCards(const gpu::Attention &) {}
void test::askPtxas(const gpu::Source &, const std::vector<std::string> &) {}

#endif
