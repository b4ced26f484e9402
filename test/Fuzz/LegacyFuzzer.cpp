#include "Fuzzing.h"
#include "pirc/API/Source.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/PdOpDialect.h"
#include "pirc/Paddle/Import.h"

using namespace pirc;

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  try {
    std::optional<paddle::Block> program =
        readPaddleProgram({{data, size}, "m.pdmodel"});
    if (!program)
      return 0;
    // Translation leaves most faults for inference to find.
    if (auto module = paddle::importProgram(fuzz::sharedContext(), *program,
                                            "m.pdmodel", /*weightCount=*/0))
      (void)pd::inferTypes(pd::findProgram(*module));
  } catch (const Error &error) {
    fuzz::checkRefusal(error, "m.pdmodel");
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room,
                               unsigned seed) {
  return fuzz::mutateProtobuf(data, size, room, seed);
}
