// Ops of Paddle 1 that pirc has no op for, in terms of those that it has.

#include "Rewrites.h"

using namespace pirc;
using namespace pirc::paddle;
using namespace pirc::paddle::legacy;

static Ref product(Builder &builder, Ref x, Ref y) {
  return builder.make("matmul", {x, y});
}

static Ref normOf(Builder &builder, Ref x, int64_t axis) {
  return builder.make("p_norm", {x}, {{"axis", {axis}}, {"keepdim", {true}}});
}

/// Y has one row, or one for each of X.
void rewrite::cosSim(Draft &op) {
  Builder &builder = op.builder;
  auto rowsOf = [&](Ref x) { return builder.flatten(x, 1, builder.rankOf(x)); };
  Ref x = rowsOf(op.take("x")), y = rowsOf(op.take("y"));
  Ref products = builder.make(
      "sum", {builder.make("multiply", {x, y}), builder.ints(Dims{1})},
      {{"keepdim", {true}}});
  Ref norms =
      builder.make("multiply", {normOf(builder, x, 1), normOf(builder, y, 1)});
  op.setResult(builder.make("divide", {products, norms}));
}

static Ref activate(Draft &op, StringRef name, int64_t fallback, Ref x) {
  static constexpr StringRef kActivations[] = {"assign", "sigmoid", "tanh",
                                               "relu"};
  int64_t code = op.takeInt(name, fallback);
  require(code >= 0 && code < std::ssize(kActivations), "does not support ",
          name, " = ", code);
  return op.builder.make(kActivations[code], {x});
}

/// The weight is stored as two matrices, one after the other: [n, 2n] for the
/// gates, and [n, n] for the candidate.
void rewrite::gruUnit(Draft &op) {
  Builder &builder = op.builder;
  Ref x = op.take("input"), before = op.take("HiddenPrev"),
      weight = op.take("weight");
  if (op.hasInput("bias"))
    x = builder.make("add", {x, op.take("bias")});
  require(builder.rankOf(weight) == 2 && builder.typeOf(weight).shape[0] > 0,
          "needs a weight of known size, not ", builder.typeOf(weight));
  int64_t size = builder.typeOf(weight).shape[0],
          area = Dims{size, size}.product();
  auto project = [&](Ref state, int64_t from, int64_t to) {
    Ref part =
        builder.slice(builder.flatten(weight, 0, 2), 0, from * area, to * area);
    part = builder.make("reshape", {part, builder.ints(Dims{size, -1})});
    return builder.make("add", {builder.slice(x, 1, from * size, to * size),
                                product(builder, state, part)});
  };
  Ref gates = activate(op, "gate_activation", 1, project(before, 0, 2));
  Ref reset = builder.make("multiply",
                           {builder.slice(gates, 1, size, 2 * size), before});
  Ref candidate = activate(op, "activation", 2, project(reset, 2, 3));
  op.setOutput("ResetHiddenPrev", reset);
  op.setOutput("Gate", builder.concat({gates, candidate}, 1));
  if (op.takeInt("origin_mode", 0))
    std::swap(before, candidate);
  op.setOutput("Hidden",
               builder.make("lerp", {before, candidate,
                                     builder.slice(gates, 1, 0, size)}));
}

/// Pads Y at the ends of its axes, up to X's shape.
void rewrite::padConstantLike(Draft &op) {
  Builder &builder = op.builder;
  Ref y = op.take("y");
  int64_t rank = builder.rankOf(y);
  Ref padding = builder.make(
      "full_like",
      {op.take("x"), builder.constant({op.takeFloat("pad_value", 0)}, "")},
      {{"dtype", attributeOf(builder.typeOf(y).dtype)}});
  op.setResult(builder.make(
      "set_value_with_tensor",
      {padding, y, builder.ints(Dims::filled(rank, 0)),
       builder.sizes(y, 0, rank), builder.ints(Dims::filled(rank, 1))},
      {{"axes", listOf(llvm::to_vector(llvm::seq(rank)))}}));
}

/// Darknet's "reorg", which spreads channels over space, and then gives the
/// result the shape that the opposite would have.
void rewrite::spaceToDepth(Draft &op) {
  Builder &builder = op.builder;
  Ref x = op.take("x");
  int64_t side = op.takeInt("blocksize", 2);
  require(side > 0 && builder.rankOf(x) == 4, "cannot cut ", builder.typeOf(x),
          " into blocks of ", side);
  Ref pixels = builder.sizes(x, 2, 4);
  Ref blocks = builder.make(
      "reshape",
      {x, builder.concat({builder.ints(Dims{0, side, side, -1}), pixels})});
  blocks = builder.make("transpose", {blocks},
                        {{"perm", listOf(Dims{0, 3, 4, 1, 5, 2})}});
  pixels = builder.make("floor_divide", {pixels, builder.ints(Dims{side})});
  op.setResult(builder.make(
      "reshape",
      {blocks, builder.concat({builder.ints(Dims{0, -1}), pixels})}));
}

static Ref floatsOf(Builder &builder, const Dims &shape,
                    ArrayRef<double> values) {
  return builder.make("assign_value", {},
                      {{"shape", listOf(shape)},
                       {"dtype", attributeOf(DType::F32)},
                       {"values", listOfFloats(values)}});
}

/// Each size has a square grid of boxes in each pixel's step, as dense as its
/// density says. The grid's spacing is a whole number of the image's pixels.
void rewrite::densityPriorBox(Draft &op) {
  constexpr double kMaxBoxes = 1 << 16;
  std::vector<double> sizes = op.takeFloats("fixed_sizes"),
                      ratios = op.takeFloats("fixed_ratios");
  std::vector<int64_t> densities = op.takeInts("densities");
  require(sizes.size() == densities.size(), "needs a density for each size");
  // For each box, an x and a y.
  std::vector<double> halves, cells, grids;
  for (auto [size, density] : llvm::zip_equal(sizes, densities))
    for (double ratio : ratios) {
      auto side = static_cast<double>(density);
      require(density > 0 && side * side + cells.size() <= kMaxBoxes,
              "does not support a density of ", density);
      for (int64_t cell = 0; cell < density * density; ++cell) {
        double width = size * std::sqrt(ratio),
               height = size / std::sqrt(ratio);
        llvm::append_values(halves, width / 2, height / 2);
        llvm::append_values(cells, std::fmod(cell, side) + 0.5,
                            std::floor(cell / side) + 0.5);
        grids.push_back(side);
      }
    }

  Builder &builder = op.builder;
  auto make = [&](StringRef name, Ref x, Ref y) {
    return builder.make(name, {x, y});
  };
  auto widthAndHeight = [&](Ref x) {
    return builder.cast(
        builder.concat({builder.sizes(x, 3, 4), builder.sizes(x, 2, 3)}),
        DType::F32);
  };
  Ref map = widthAndHeight(op.take("input")),
      image = widthAndHeight(op.take("image"));
  std::array steps{op.takeFloat("step_w", 0), op.takeFloat("step_h", 0)};
  Ref step = steps[0] != 0 && steps[1] != 0 ? floatsOf(builder, {2}, steps)
                                            : make("divide", image, map);
  Ref reach = builder.make("floor", {make("mean", step, builder.ints({}))});
  int64_t count = std::ssize(grids);
  Ref spacing = builder.make(
      "floor", {make("divide", reach, floatsOf(builder, {count, 1}, grids))});
  Ref offsets =
      make("subtract",
           make("multiply", floatsOf(builder, {count, 2}, cells), spacing),
           builder.scale(reach, 0.5));

  auto positions = [&](int64_t axis) {
    return builder.make("arange",
                        {builder.number(0, map),
                         builder.slice(map, 0, axis, axis + 1),
                         builder.number(1, map)},
                        {{"dtype", attributeOf(DType::F32)}});
  };
  Group grid = builder.create(*findSchema("meshgrid"),
                              {ArrayRef{positions(1), positions(0)}}, {},
                              {std::vector<TensorView>(2)})[0];
  Ref pixels =
      builder.make("stack", {ArrayRef{grid[1], grid[0]}}, {{"axis", {-1}}});
  Ref centres = make(
      "multiply", builder.scale(pixels, 1, op.takeFloat("offset", 0.5)), step);
  centres = make("add", builder.unsqueeze(centres, {2}), offsets);
  Ref half = floatsOf(builder, {count, 2}, halves);
  Ref low = make("divide", make("subtract", centres, half), image),
      high = make("divide", make("add", centres, half), image);
  Ref boxes = builder.concat({make("maximum", low, builder.number(0, low)),
                              make("minimum", high, builder.number(1, high))},
                             3);
  if (op.takeInt("clip", 1))
    boxes = builder.clip(boxes, 0, 1);
  if (op.takeInt("flatten_to_2d", 0))
    boxes = builder.flatten(boxes, 0, 3);
  op.setOutput("Boxes", boxes);
  op.setOutput("Variances",
               make("expand_as",
                    floatsOf(builder, {4}, op.takeFloats("variances")), boxes));
}
