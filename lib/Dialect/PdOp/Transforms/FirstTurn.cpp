#include "FirstTurn.h"

#include "pirc/Dialect/PdOp/MovementOps.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/ViewOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

IfOp pd::peelFirstTurn(WhileOp loop, WhileOp rest) {
  IRRewriter rewriter(loop);
  Location loc = loop.getLoc();
  auto peeled =
      IfOp::create(rewriter, loc, loop.getResultTypes(), loop.getCond());
  rewriter.createBlock(&peeled.getElseRegion());
  YieldOp::create(rewriter, loc, loop.getInputs());

  Block *first = rewriter.createBlock(&peeled.getThenRegion());
  rewriter.mergeBlocks(&loop.getBody().front(), first, loop.getInputs());
  Operation *yield = first->getTerminator();
  rest->setOperands(yield->getOperands());
  yield->setOperands(rest.getResults());
  rewriter.setInsertionPoint(yield);
  rewriter.insert(rest);
  rewriter.replaceOp(loop, peeled);
  return peeled;
}

void pd::convertUnturned(OpOperand &yielded, const TensorView &wanted,
                         bool isRead) {
  OpBuilder builder(yielded.getOwner());
  Location loopLoc = yielded.getOwner()->getLoc(), loc = helperLoc(loopLoc);
  TensorView given = typeOf(yielded.get());
  int64_t extra = std::max<int64_t>(given.rank() - wanted.rank(), 0);
  if (given.shape.slice(0, extra) != Dims::filled(extra, 1)) {
    if (isRead)
      AssertOp::create(
          builder, loopLoc, {createScalar(builder, loc, 0, DType::Bool)},
          {{"complaint",
            message("stands for a loop that ran no turn, and so would give ",
                    given, " where its turns give a rank of ",
                    wanted.rank())}});
    Tensor zero =
        Tensor::allocate(wanted.dtype, Dims::filled(wanted.rank(), 1));
    std::fill_n(zero.as<char>(), zero.numBytes(), 0);
    return yielded.set(createConstant(builder, loc, zero));
  }
  Value value = castTo(builder, loc, yielded.get(), wanted.dtype);
  for (int64_t rank = given.rank(); rank < wanted.rank(); ++rank)
    value = UnsqueezeOp::create(builder, loc,
                                {value, createInts(builder, loc, Dims{0})});
  for (int64_t rank = given.rank(); rank > wanted.rank(); --rank)
    value = SqueezeOp::create(builder, loc,
                              {value, createInts(builder, loc, Dims{0})});
  yielded.set(value);
}
