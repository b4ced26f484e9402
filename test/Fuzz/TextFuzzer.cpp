#include "Fuzzing.h"
#include "pirc/API/Source.h"
#include "pirc/Paddle/Import.h"

using namespace pirc;

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  try {
    if (std::optional<paddle::Block> program =
            readPaddleProgram({{data, size}, "dump.pir"}))
      paddle::importProgram(fuzz::sharedContext(), *program, "dump.pir",
                            /*weightCount=*/0);
  } catch (const Error &error) {
    fuzz::checkRefusal(error, "dump.pir");
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room,
                               unsigned seed) {
  return fuzz::mutateTokens(data, size, room, seed);
}
