// What the fuzzers share.

#ifndef PIRC_TEST_FUZZ_FUZZING_H
#define PIRC_TEST_FUZZ_FUZZING_H

#include "mlir/IR/MLIRContext.h"
#include "pirc/Support/Error.h"

#include <random>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses these names.
extern "C" {
int LLVMFuzzerTestOneInput(const char *data, size_t size);
size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room,
                               unsigned seed);
size_t LLVMFuzzerMutate(char *data, size_t size, size_t room);
}
// NOLINTEND(readability-identifier-naming)

namespace pirc::fuzz {

/// A context that is silent, and is replaced now and then, as it only grows.
mlir::MLIRContext *sharedContext();
/// Ends the process unless the refusal names `file`.
void checkRefusal(const Error &error, llvm::StringRef file);

struct Dice {
  explicit Dice(uint64_t seed) : engine(seed) {}
  size_t below(size_t count) { return engine() % count; }
  bool oneIn(size_t count) { return below(count) == 0; }
  auto pick(const auto &range) {
    return *std::next(std::begin(range), below(std::size(range)));
  }
  /// Mostly small, and otherwise at the edge of some type.
  int64_t integer();
  double number();

  std::mt19937_64 engine;
};

/// These work as `LLVMFuzzerCustomMutator`: on JSON or Paddle's text, on MLIR
/// text, and on a protobuf.
size_t mutateTokens(char *data, size_t size, size_t room, unsigned seed);
size_t mutateProgram(char *data, size_t size, size_t room, unsigned seed);
size_t mutateProtobuf(char *data, size_t size, size_t room, unsigned seed);

} // namespace pirc::fuzz

#endif // PIRC_TEST_FUZZ_FUZZING_H
