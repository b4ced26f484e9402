#include "pirc/Interpreter/Transfer.h"
#include "pirc/Meta/ViewOps.h"

using namespace pirc;

const OpSchema &interp::transferSchema() {
  static const OpSchema schema = [] {
    OpSchema copy = ops::Assign::kSchema;
    copy.name = "copy";
    copy.flags = 0;
    return copy;
  }();
  return schema;
}

std::unique_ptr<Kernel> interp::createTransfer(Place from, Place to) {
  using Move = void (gpu::Stream::*)(void *, const void *, size_t);
  struct Transfer final : Kernel {
    explicit Transfer(Move move) : move(move) {}
    void run(const Call &call) const override {
      (call.context->stream->*move)(call.results[0].data, call.operands[0].data,
                                    call.results[0].numBytes());
    }
    Move move;
  };
  require(from != to, "must change the place");
  return std::make_unique<Transfer>(to == Place::Gpu ? &gpu::Stream::upload
                                                     : &gpu::Stream::download);
}
