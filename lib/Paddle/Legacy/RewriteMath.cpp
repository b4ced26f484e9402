// Old arithmetic, reductions and layers.

#include "Rewrites.h"

using namespace pirc;
using namespace pirc::paddle;
using namespace pirc::paddle::legacy;

/// The operand of lower rank lines up with the other from `axis` on, where
/// Paddle 3 lines up their last axes.
void rewrite::elementwise(Draft &op) {
  Builder &builder = op.builder;
  int64_t axis = op.takeInt("axis", -1);
  Dims x = builder.typeOf(op.peek("x")).shape,
       y = builder.typeOf(op.peek("y")).shape;
  StringRef name = x.size() >= y.size() ? "y" : "x";
  int64_t rank = std::min(x.size(), y.size()),
          gap = std::abs(x.size() - y.size());
  require(axis >= -gap - 1 && axis <= rank + gap, "has the axis ", axis,
          ", which is out of range for the shapes ", x, " and ", y);
  int64_t after = axis < 0 ? -1 - axis : gap - axis;
  // Paddle 1 drops trailing ones that reach past the other operand.
  Dims extra =
      (name == "y" ? y : x).dropFront(rank + std::min<int64_t>(after, 0));
  if (after < 0 && (x == y || llvm::count(extra, 1) != extra.size())) {
    require(gap == 0, "cannot line up the shapes ", x, " and ", y, " at axis ",
            axis);
  } else if (rank > 0) {
    Dims axes;
    for (int64_t i = std::min<int64_t>(after, 0); i < after || i < 0; ++i)
      axes.append(rank + i);
    Ref small = op.take(name);
    op.set(name, after > 0 ? builder.unsqueeze(small, axes)
                           : builder.squeeze(small, axes));
  }
  op.emit();
}

void rewrite::scale(Draft &op) {
  if (!op.hasInput("BiasTensor"))
    return (void)op.emit();
  Builder &builder = op.builder;
  op.takeAttribute("bias");
  Ref bias =
      builder.cast(op.take("BiasTensor"), builder.typeOf(op.peek("x")).dtype);
  if (op.takeInt("bias_after_scale", 1))
    return op.setResult(builder.make("add", {op.emit(), bias}));
  op.set("x", builder.make("add", {op.take("x"), bias}));
  op.emit();
}

void rewrite::pow(Draft &op) {
  if (!op.hasInput("y"))
    return (void)op.emit();
  DType dtype = op.builder.typeOf(op.peek("x")).dtype;
  op.set("y", op.builder.cast(op.take("y"), dtype));
  op.emit("elementwise_pow");
}

void rewrite::relu6(Draft &op) {
  double limit = op.takeFloat("threshold", 6);
  op.setResult(limit == 6 ? op.emit()
                          : op.builder.clip(op.take("x"), 0, limit));
}

void rewrite::softRelu(Draft &op) {
  double limit = op.takeFloat("threshold", 40);
  Ref x = op.builder.clip(op.take("x"), -limit, limit);
  op.setResult(op.builder.make("softplus", {x}));
}

void rewrite::swish(Draft &op) {
  double beta = op.takeFloat("beta", 1);
  if (beta == 1)
    return (void)op.emit();
  Builder &builder = op.builder;
  Ref x = op.take("x");
  op.setResult(builder.make(
      "multiply", {x, builder.make("sigmoid", {builder.scale(x, beta)})}));
}

void rewrite::hardSwish(Draft &op) {
  double limit = op.takeFloat("threshold", 6), scale = op.takeFloat("scale", 6),
         offset = op.takeFloat("offset", 3);
  if (limit == 6 && scale == 6 && offset == 3)
    return (void)op.emit();
  Builder &builder = op.builder;
  Ref x = op.take("x");
  Ref gate = builder.clip(builder.scale(x, 1, offset), 0, limit);
  op.setResult(builder.scale(builder.make("multiply", {x, gate}), 1 / scale));
}

void rewrite::reduce(Draft &op) {
  if (op.takeInt("reduce_all", 0)) {
    op.takeOperand("axis");
    op.set("axis", listOf({}));
  }
  op.takeAttribute("in_dtype");
  if (DType dtype = op.takeDType("out_dtype", DType::None);
      dtype != DType::None)
    op.set("x", op.builder.cast(op.take("x"), dtype));
  op.emit();
}

void rewrite::reduceSum(Draft &op) {
  DType dtype = op.takeDType("out_dtype", DType::None);
  // Before Paddle 2.4, a sum of i32 stayed i32.
  if (dtype == DType::None && op.declared().tensor.dtype == DType::I32 &&
      op.builder.typeOf(op.peek("x")).dtype == DType::I32)
    dtype = DType::I32;
  op.set("dtype", attributeOf(dtype));
  reduce(op);
}

/// The product of the matrices that x and y are when each is cut after that
/// many axes.
static Ref multiplyFlattened(Builder &builder, Ref x, int64_t xRows, Ref y,
                             int64_t yRows) {
  int64_t yRank = builder.rankOf(y);
  Ref left = builder.flatten(x, xRows, builder.rankOf(x));
  Ref right = builder.flatten(builder.flatten(y, yRows, yRank), 0, yRows);
  Ref product = builder.make("matmul", {left, right});
  if (yRank - yRows == 1)
    return product;
  Ref shape = builder.concat(
      {builder.sizes(x, 0, xRows), builder.sizes(y, yRows, yRank)});
  return builder.make("reshape", {product, shape});
}

void rewrite::mul(Draft &op) {
  op.setResult(multiplyFlattened(op.builder, op.take("x"),
                                 op.takeInt("x_num_col_dims", 1), op.take("y"),
                                 op.takeInt("y_num_col_dims", 1)));
}

void rewrite::fc(Draft &op) {
  Builder &builder = op.builder;
  Ref sums =
      multiplyFlattened(builder, op.take("input"),
                        op.takeInt("in_num_col_dims", 1), op.take("w"), 1);
  if (op.hasInput("bias")) {
    Ref bias = op.take("bias");
    sums = builder.make("add",
                        {sums, builder.flatten(bias, 0, builder.rankOf(bias))});
  }
  std::string activation = op.takeString("activation_type", "");
  require(activation.empty() || activation == "relu",
          "does not support activation_type \"", activation, "\"");
  op.setResult(activation.empty() ? sums : builder.make("relu", {sums}));
}

void rewrite::matmul(Draft &op) {
  int64_t heads = op.takeInt("head_number", 1);
  require(heads == 1, "does not support head_number = ", heads);
  double alpha = op.takeFloat("alpha", 1);
  Ref product = op.emit();
  op.setResult(alpha == 1 ? product : op.builder.scale(product, alpha));
}

/// Before Paddle 2.5, the products of rows stayed a column.
void rewrite::dot(Draft &op) {
  Ref products = op.emit();
  if (int64_t rank = op.builder.rankOf(products);
      op.declared().tensor.rank() > rank)
    op.setResult(op.builder.unsqueeze(products, {rank}));
}

void rewrite::matrixRank(Draft &op) {
  if (op.hasInput("atol_tensor")) {
    op.takeAttribute("tol");
    op.target = "matrix_rank_tol";
  }
  op.setResult(op.builder.cast(op.emit(), DType::I32));
}

void rewrite::batchNorm(Draft &op) {
  int64_t isTest = op.takeInt("is_test", 0),
          isGlobal = op.takeInt("use_global_stats", 0),
          isTrainable = op.takeInt("trainable_statistics", 0);
  // Inference names the statistics as outputs too, but does not change them.
  bool isInference = (isTest && !isTrainable) || isGlobal;
  op.set("is_test", Attribute{isInference});
  if (isInference) {
    op.takeOperand("MomentumTensor");
    for (StringRef name : {"mean_out", "variance_out"})
      if (Draft::Output *statistic = op.findOutput(name))
        statistic->isRead = false;
  }
  op.emit();
}

void rewrite::rnn(Draft &op) {
  // Paddle 3 needs this operand, though only training on a GPU uses it.
  op.set("dropout_state_in", op.builder.full({0}, 0, DType::U8));
  op.emit();
}

/// Before `qmin` and `qmax`, the range followed from the number of bits.
void rewrite::quantizeLinear(Draft &op) {
  int64_t bits = op.takeInt("bit_length", 8);
  require(bits >= 1 && bits <= 16, "does not support bit_length = ", bits);
  int64_t half = int64_t{1} << (bits - 1);
  op.set("bit_length", Attribute{bits});
  // Paddle 3 needs these operands, though only training reads them.
  for (StringRef name : {"in_accum", "in_state"})
    if (!op.hasInput(name))
      op.set(name, op.peek("scale"));
  op.set("qmin", Attribute{op.takeInt("qmin", -half)});
  op.set("qmax", Attribute{op.takeInt("qmax", half - 1)});
  op.emit();
}
