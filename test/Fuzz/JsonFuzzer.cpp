#include "Fuzzing.h"
#include "pirc/Paddle/Import.h"

using namespace pirc;

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  try {
    paddle::importProgram(fuzz::sharedContext(), paddle::readJson({data, size}),
                          "inference.json", /*weightCount=*/size % 4);
  } catch (const Error &) { // NOLINT(bugprone-empty-catch): a refusal is right.
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room,
                               unsigned seed) {
  return fuzz::mutateTokens(data, size, room, seed);
}
