#include "Fuzzing.h"

#include "pirc/API/Pipeline.h"

using namespace mlir;
using namespace pirc;

MLIRContext *fuzz::sharedContext() {
  constexpr int kUses = 2000;
  static MLIRContext *context = nullptr;
  if (static int uses = 0; uses++ % kUses == 0) {
    delete context;
    DialectRegistry registry;
    registerDialects(registry);
    context = new MLIRContext(registry, MLIRContext::Threading::DISABLED);
    context->loadAllAvailableDialects();
    context->printOpOnDiagnostic(false);
    context->getDiagEngine().registerHandler([](Diagnostic &) {});
  }
  return context;
}

void fuzz::checkRefusal(const Error &error, StringRef file) {
  if (!StringRef(error.what()).contains(file))
    llvm::report_fatal_error(Twine("this names no file: ") + error.what());
}

int64_t fuzz::Dice::integer() {
  static constexpr int64_t kEdges[] = {
      15,        16,        17,        31,        33,           64,
      65,        255,       1000,      16384,     16385,        65536,
      1 << 24,   INT32_MAX, INT32_MIN, 1LL << 31, 1LL << 32,    1LL << 47,
      1LL << 62, INT64_MAX, INT64_MIN, -1000,     INT64_MIN + 1};
  return oneIn(3) ? pick(kEdges) : static_cast<int64_t>(below(14)) - 4;
}

double fuzz::Dice::number() {
  static constexpr double kEdges[] = {0.5,   -0.5,     1e-9,      1e-300,
                                      1.5,   1e9,      1e30,      -1e30,
                                      1e300, INFINITY, -INFINITY, NAN};
  return oneIn(2) ? pick(kEdges) : static_cast<double>(integer());
}
