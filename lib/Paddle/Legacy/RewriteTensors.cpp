// Old ops that make, cut and index tensors, and those on tensor arrays.

#include "Rewrites.h"
#include "pirc/Support/Elements.h"

using namespace pirc;
using namespace pirc::paddle;
using namespace pirc::paddle::legacy;

void rewrite::identity(Draft &op) {
  Ref x = op.take("x");
  if (Draft::Output *output = op.findOutput("out"))
    output->values.assign(output->variables.size(), x);
}

void rewrite::assertion(Draft &op) {
  op.builder.make("assert", {op.take("x")});
}

/// `value` is an f32, so the exact number is given as text too.
static double takeFillValue(Draft &op) {
  double value = op.takeFloat("value", 0);
  std::string text = op.takeString("str_value", "");
  if (text == "True" || text == "False")
    return text == "True";
  require(text.empty() || llvm::to_float(text, value), "has the str_value \"",
          text, "\", which is not a number");
  return value;
}

void rewrite::fillConstant(Draft &op) {
  double value = takeFillValue(op);
  if (!op.hasInput("shape") && !op.hasInput("value")) {
    Dims shape = Ints(op.takeInts("shape"));
    return op.setResult(
        op.builder.full(shape, value, op.takeDType("dtype", DType::F32)));
  }
  op.set("value", Attribute{value});
  op.emit();
}

void rewrite::fillBatchSizeLike(Draft &op) {
  op.set("value", Attribute{takeFillValue(op)});
  op.emit();
}

/// Before `values`, each dtype had a list of its own.
static void mergeValueLists(Draft &op) {
  Attribute merged = listOf({});
  for (StringRef name :
       {"values", "bool_values", "fp16_values", "fp32_values", "fp64_values",
        "int32_values", "int64_values", "int8_values"})
    if (std::optional<Attribute> list = op.takeAttribute(name);
        list && !hasNoEffect(name, *list))
      merged = std::move(*list);
  op.set("values", std::move(merged));
}

void rewrite::assignValue(Draft &op) {
  mergeValueLists(op);
  std::vector<double> values = op.takeFloats("values");
  if (values.size() != 1) {
    op.set("values", listOfFloats(values));
    return (void)op.emit();
  }
  Dims shape = Ints(op.takeInts("shape"));
  require(shape.product() == 1, "has one value for the shape ", shape);
  op.setResult(
      op.builder.full(shape, values[0], op.takeDType("dtype", DType::F32)));
}

void rewrite::range(Draft &op) {
  DType given = op.builder.typeOf(op.peek("start")).dtype;
  op.set("dtype", attributeOf(op.takeDType("dtype", given)));
  op.emit();
}

/// This one makes a matrix.
void rewrite::flatten(Draft &op) {
  Builder &builder = op.builder;
  Ref x = op.take("x");
  int64_t axis = op.takeInt("axis", 1);
  op.setResult(
      builder.flatten(builder.flatten(x, axis, builder.rankOf(x)), 0, axis));
}

void rewrite::split(Draft &op) {
  int64_t count = op.takeInt("num", 0);
  if (count <= 0)
    return (void)op.emit();
  op.takeOperand("sections");
  op.set("num", Attribute{count});
  op.emit("split_with_num");
}

static Ref takeList(Draft &op, StringRef name) {
  Group values = op.takeOperand(name);
  require(!values.empty(), "lacks its '", name, "'");
  return values.size() == 1 ? values[0] : op.builder.joinSizes(values);
}

static Ref takeArray(Draft &op, StringRef name) {
  Ref array = op.take(name);
  require(op.builder.isArray(array), "needs a tensor array as '", name, "'");
  return array;
}

/// What is read has the kind of what was written; or, at the start of a loop
/// that writes it later, the kind that the program states.
static Ref defineElement(Draft &op, Ref array, int64_t newAxes = 0) {
  const TensorView &element = op.builder.typeOf(array);
  const TensorView &known =
      element.dtype == DType::None ? op.declared().tensor : element;
  int64_t rank = known.rank() + (&known == &element ? newAxes : 0);
  return op.builder.define(
      {Type::Tensor, {known.dtype, Dims::filled(rank, kDynamic)}});
}

static void readElement(Draft &op, Ref array, Ref index) {
  Ref element = defineElement(op, array);
  op.builder.append("pd_op.array_read", {array, index}, element);
  op.setResult(element);
}

void rewrite::arrayRead(Draft &op) {
  readElement(op, takeArray(op, "x"), op.take("i"));
}

void rewrite::arrayWrite(Draft &op) {
  Ref x = op.take("x"), array = takeArray(op, "array");
  require(!op.builder.isArray(x), "cannot write an array into an array");
  Ref written = op.builder.define({Type::Array, op.builder.typeOf(x)});
  op.builder.append("pd_op.array_write", {array, x, op.take("i")}, written);
  op.setResult(written);
}

void rewrite::arrayLength(Draft &op) {
  Ref length = op.builder.define({Type::Tensor, {DType::I64, {1}}});
  op.builder.append("pd_op.array_length", takeArray(op, "x"), length);
  op.setResult(length);
}

void rewrite::arrayToTensor(Draft &op) {
  Ref array = takeArray(op, "x");
  bool stacks = op.takeInt("use_stack", 0);
  Ref joined = defineElement(op, array, stacks);
  Ref sizes = op.builder.define({Type::Tensor, {DType::I32, {kDynamic}}});
  op.builder.append(
      "pd_op.array_to_tensor", array, {joined, sizes},
      {{"axis", {op.takeInt("axis", 0)}}, {"use_stack", {stacks}}});
  op.setResult(joined);
  op.setOutput("out_index", sizes);
}

/// concat and stack take an array in place of their list.
void rewrite::join(Draft &op) {
  Group parts = op.takeOperand("x");
  op.set("x", parts);
  if (parts.size() != 1 || !op.builder.isArray(parts[0]))
    return (void)op.emit();
  op.set("use_stack", Attribute{op.target == "stack"});
  arrayToTensor(op);
}

static int64_t takeConstantBound(Draft &op, StringRef name) {
  const Tensor *bound = op.builder.contentsOf(takeList(op, name));
  require(bound && bound->numElements() == 1, "needs one constant as '", name,
          "' to slice a tensor array");
  return loadInt(*bound);
}

void rewrite::slice(Draft &op) {
  if (!op.builder.isArray(op.peek("input")))
    return (void)op.emit();
  Ref array = op.take("input");
  for (StringRef name : {"axes", "infer_flags", "decrease_axis"})
    op.takeAttribute(name);
  if (op.declared().kind != Type::Array) {
    op.takeOperand("ends");
    return readElement(op, array, takeList(op, "starts"));
  }
  Ref part = op.builder.define(op.builder.valueOf(array).type);
  op.builder.append("pd_op.slice_array", array, part,
                    {{"starts", listOf(Dims{takeConstantBound(op, "starts")})},
                     {"ends", listOf(Dims{takeConstantBound(op, "ends")})}});
  op.setResult(part);
}

void rewrite::stridedSlice(Draft &op) {
  Dims dropped = Ints(op.takeInts("decrease_axis"));
  op.setResult(op.builder.squeeze(op.emit(), dropped));
}

void rewrite::setValue(Draft &op) {
  std::vector<int64_t> axes = op.takeInts("axes"), steps = op.takeInts("steps");
  if (steps.empty())
    steps.assign(axes.size(), 1);
  op.set("axes", listOf(axes));
  op.set("steps", listOf(steps));
  mergeValueLists(op);
  if (!op.hasInput("ValueTensor"))
    return (void)op.emit();
  op.takeAttribute("shape");
  DType dtype = op.builder.typeOf(op.peek("input")).dtype;
  op.set("values", op.builder.cast(op.take("ValueTensor"), dtype));
  op.emit("set_value_with_tensor");
}

void rewrite::crop(Draft &op) {
  int64_t rank = op.builder.rankOf(op.peek("x"));
  if (op.hasInput("y"))
    op.set("shape", op.builder.sizes(op.take("y"), 0, rank));
  std::vector<int64_t> offsets = op.takeInts("offsets");
  offsets.resize(std::max<size_t>(offsets.size(), rank));
  op.set("offsets", listOf(offsets));
  op.emit();
}

/// This one repeats x, whose sizes need not be 1.
void rewrite::expandAs(Draft &op) {
  Builder &builder = op.builder;
  op.set("repeat_times",
         builder.make("floor_divide",
                      {builder.make("shape64", {op.take("target_tensor")}),
                       builder.make("shape64", {op.peek("x")})}));
  op.emit();
}

/// Paddle 1's indices end in an axis of size 1.
static void dropLastAxis(Draft &op) {
  Ref x = op.take("x");
  int64_t rank = op.builder.rankOf(x);
  require(rank > 0, "needs indices that end in an axis of size 1");
  op.set("x", rank == 1 ? op.builder.squeeze(x, {0})
                        : op.builder.flatten(x, rank - 2, rank));
}

void rewrite::lookupTable(Draft &op) {
  dropLastAxis(op);
  op.emit();
}

void rewrite::oneHot(Draft &op) {
  dropLastAxis(op);
  oneHotV2(op);
}

void rewrite::oneHotV2(Draft &op) {
  Builder &builder = op.builder;
  DType dtype = op.takeDType("dtype", DType::F32);
  if (!op.takeInt("allow_out_of_range", 0))
    return op.setResult(builder.cast(op.emit(), dtype));
  Ref x = builder.unsqueeze(op.take("x"), {-1});
  Ref classes =
      builder.make("arange",
                   {builder.ints(Dims{0}),
                    builder.cast(takeList(op, "num_classes"), DType::I64),
                    builder.ints(Dims{1})},
                   {{"dtype", attributeOf(builder.typeOf(x).dtype)}});
  op.setResult(builder.cast(builder.make("equal", {x, classes}), dtype));
}

void rewrite::repeatInterleave(Draft &op) {
  op.emit(op.hasInput("repeats") ? "repeat_interleave_with_tensor_index"
                                 : op.target);
}

void rewrite::triangle(Draft &op) {
  op.emit(op.takeInt("lower", 0) ? "tril" : "triu");
}

/// Unless `is_sorted`, values keep the order in which they first appear.
void rewrite::unique(Draft &op) {
  if (op.takeInt("is_sorted", 0)) {
    op.set("is_sorted", Attribute{true});
    return (void)op.emit();
  }
  Builder &builder = op.builder;
  Attribute dtype = attributeOf(op.takeDType("dtype", DType::I64));
  std::vector wanted(4, std::vector<TensorView>(1));
  std::vector<Group> sorted = builder.create(
      *findSchema("unique"), {op.take("x")},
      {{"return_index", {true}}, {"return_inverse", {true}}, {"dtype", dtype}},
      wanted);
  auto argsort = [&](const Group &x) {
    return builder.create(*findSchema("argsort"), x, {}, {})[1][0];
  };
  Ref order = argsort(sorted[1]), axis = builder.ints(Dims{0});
  op.setResult(builder.make("gather", {sorted[0], order, axis}));
  Ref inverse = builder.make("gather", {argsort(order), sorted[2], axis});
  op.setOutput("inverse", builder.make("cast", {inverse}, {{"dtype", dtype}}));
}
