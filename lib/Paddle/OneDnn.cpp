#include "OneDnn.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringSwitch.h"

using namespace pirc;
using namespace pirc::paddle;
using llvm::StringRef;

namespace {

using Attrs = decltype(Op::attrs);
using List = Attribute::List;

/// Writes one op as several. Each attribute that it accounts for is taken off
/// the op, and the others go to the one that does the main work.
class Expansion {
public:
  Expansion(Op op, int64_t &lastId) : op(std::move(op)), lastId(lastId) {}
  /// `name` is without its dialect. `rank` is the first operand's, or -1.
  std::vector<Op> expand(StringRef name, int64_t rank);

private:
  template <class T>
  T take(StringRef name, T fallback = {});
  double takeNumber(StringRef name, double fallback);
  void rename(StringRef from, StringRef to);
  int64_t operand(size_t index) const {
    return index < op.operands.size() ? op.operands[index] : kNullValue;
  }

  /// These return their result, whose sizes are left to inference if its
  /// `rank` is given, and are otherwise those that the op declares.
  int64_t add(StringRef name, std::vector<int64_t> operands, Attrs attrs = {},
              int64_t rank = -1);
  int64_t addMain(StringRef name, std::vector<int64_t> operands,
                  int64_t rank = -1);
  int64_t addIfGiven(int64_t x, int64_t addend);
  int64_t addScale(int64_t x, StringRef attr);
  int64_t addActivation(int64_t x, StringRef attr);
  int64_t addMovement(StringRef name, int64_t x, StringRef attr);

  int64_t expandConv(StringRef name);
  int64_t expandFc(int64_t rank);
  int64_t expandMatmul();

  Op op;
  /// New values count down, away from those of the text.
  int64_t &lastId;
  std::vector<Op> ops;
  size_t main = 0;
};

} // namespace

template <class T>
T Expansion::take(StringRef name, T fallback) {
  const Attribute *attr = op.find(name);
  const T *value = attr ? std::get_if<T>(&attr->value) : nullptr;
  if (!value)
    return fallback;
  T taken = *value;
  std::erase_if(op.attrs, [&](const auto &each) { return each.first == name; });
  return taken;
}

static std::optional<double> numberIn(const Attribute &attr) {
  if (const auto *integer = std::get_if<int64_t>(&attr.value))
    return static_cast<double>(*integer);
  const auto *number = std::get_if<double>(&attr.value);
  return number ? std::optional(*number) : std::nullopt;
}

double Expansion::takeNumber(StringRef name, double fallback) {
  const Attribute *attr = op.find(name);
  double number = attr ? numberIn(*attr).value_or(fallback) : fallback;
  take<int64_t>(name);
  take<double>(name);
  return number;
}

void Expansion::rename(StringRef from, StringRef to) {
  for (std::string &name : llvm::make_first_range(op.attrs))
    if (name == from)
      name = to.str();
}

int64_t Expansion::add(StringRef name, std::vector<int64_t> operands,
                       Attrs attrs, int64_t rank) {
  Value result{--lastId, op.results.front().type};
  if (rank >= 0)
    result.type.tensor.shape = Dims::filled(rank, kDynamic);
  if (const Attribute *layer = op.find("struct_name"))
    attrs.emplace_back("struct_name", *layer);
  ops.push_back({"pd_op." + name.str(),
                 std::move(operands),
                 {result},
                 std::move(attrs),
                 {},
                 op.line,
                 op.column});
  return result.id;
}

int64_t Expansion::addMain(StringRef name, std::vector<int64_t> operands,
                           int64_t rank) {
  main = ops.size();
  return add(name, std::move(operands), {}, rank);
}

int64_t Expansion::addIfGiven(int64_t x, int64_t addend) {
  return addend == kNullValue ? x : add("add", {x, addend});
}

int64_t Expansion::addScale(int64_t x, StringRef attr) {
  double factor = takeNumber(attr, 1);
  return factor == 1 ? x : add("scale", {x}, {{"scale", {factor}}});
}

int64_t Expansion::addActivation(int64_t x, StringRef attr) {
  auto name = take<std::string>(attr);
  if (name.empty())
    return x;
  Attribute alpha{takeNumber("fuse_alpha", 0)},
      beta{takeNumber("fuse_beta", 0)};
  if (name == "clip")
    return add(name, {x}, {{"min", alpha}, {"max", beta}});
  if (name == "leaky_relu")
    return add(name, {x}, {{"negative_slope", alpha}});
  if (name == "hard_sigmoid" || name == "hardsigmoid")
    return add("hardsigmoid", {x}, {{"slope", alpha}, {"offset", beta}});
  if (name == "hard_swish" || name == "hardswish")
    return add("hardswish", {x});
  if (name == "gelu" || name == "gelu_erf" || name == "gelu_tanh")
    return add("gelu", {x}, {{"approximate", {name == "gelu_tanh"}}});
  if (llvm::is_contained<StringRef>(
          {"abs", "mish", "relu", "relu6", "sigmoid", "sqrt", "swish", "tanh"},
          name))
    return add(name, {x});
  op.attrs.emplace_back(attr, Attribute{name});
  return x;
}

/// A reshape, transpose, squeeze or unsqueeze, if `attr` lists anything.
int64_t Expansion::addMovement(StringRef name, int64_t x, StringRef attr) {
  auto list = take<List>(attr);
  if (list.empty())
    return x;
  StringRef key = llvm::StringSwitch<StringRef>(name)
                      .Case("reshape", "shape")
                      .Case("transpose", "perm")
                      .Default("axis");
  return add(name, {x}, {{key.str(), {list}}},
             key == "axis" ? -1 : std::ssize(list));
}

int64_t Expansion::expandConv(StringRef name) {
  bool isTransposed = name == "conv2d_transpose",
       hasResidual = take<bool>("fuse_residual_connection");
  std::vector<int64_t> operands{operand(0), operand(1)};
  if (isTransposed)
    operands.push_back(operand(3));
  int64_t result = addMain(name, operands), bias = operand(2);
  if (bias != kNullValue) {
    // It is a vector, or has the shape that it broadcasts in already.
    auto format = take<std::string>("data_format", "NCHW");
    op.attrs.emplace_back("data_format", Attribute{format});
    List shape;
    for (char axis : format)
      shape.push_back({int64_t{axis == 'C' ? -1 : 1}});
    bias = add("reshape", {bias}, {{"shape", {shape}}}, std::ssize(shape));
  }
  result = addIfGiven(result, bias);
  return hasResidual && !isTransposed ? addIfGiven(result, operand(3)) : result;
}

int64_t Expansion::expandFc(int64_t rank) {
  int64_t x = operand(0), rows = take<int64_t>("in_num_col_dims", 1);
  if (rank - 1 != rows)
    x = add("flatten", {x},
            {{"start_axis", {rows}}, {"stop_axis", {int64_t{-1}}}},
            op.results.front().type.tensor.rank());
  x = addIfGiven(addMain("matmul", {x, operand(1)}), operand(2));
  return addActivation(x, "activation_type");
}

int64_t Expansion::expandMatmul() {
  rename("trans_x", "transpose_x");
  rename("trans_y", "transpose_y");
  // For a matmul, this is the value that does nothing.
  std::erase_if(op.attrs, [](const auto &attr) {
    return attr.first == "scale_in_eltwise" && numberIn(attr.second) == 0;
  });
  auto arrange = [&](int64_t value, const std::string &side) {
    value = addMovement("reshape", value, "fused_reshape_" + side);
    return addMovement("transpose", value, "fused_transpose_" + side);
  };
  int64_t x = arrange(operand(0), "x"), y = arrange(operand(1), "y");
  const Attribute *perm = op.find("fused_transpose_out");
  const List *axes = perm ? std::get_if<List>(&perm->value) : nullptr;
  x = addMain("matmul", {x, y},
              axes && !axes->empty() ? std::ssize(*axes) : -1);
  x = addMovement("transpose", x, "fused_transpose_out");
  x = addMovement("reshape", x, "fused_reshape_out");
  return addIfGiven(addScale(x, "matmul_alpha"), operand(2));
}

/// Whether an attribute of oneDNN's leaves the result as the plain op's.
static bool changesNothing(StringRef name, const Attribute &attr) {
  const auto *text = std::get_if<std::string>(&attr.value);
  const auto *flag = std::get_if<bool>(&attr.value);
  const auto *list = std::get_if<List>(&attr.value);
  auto isOne = [](const Attribute &number) { return numberIn(number) == 1; };
  return llvm::StringSwitch<bool>(name)
      .Cases("data_format_tensors", "dynamic_fallback", "extra_args",
             "is_onednn_only", "skip_transform_inputs", true)
      .Cases("dst_layout", "force_fp32_output", "fuse_alpha", "fuse_beta",
             "use_mkldnn", "use_onednn", true)
      .Cases("mkldnn_data_type", "onednn_data_type", "output_data_type",
             text && (text->empty() || *text == "float32" || *text == "fp32"))
      .Case("data_format", text && *text == "AnyLayout")
      .Cases("use_quantizer", "padding_weights", "fuse_residual_connection",
             "fuse_relu_before_depthwise_conv", flag && !*flag)
      .Cases("scale_in", "scale_in_eltwise", "scale_out", "scale_x", "scale_y",
             isOne(attr))
      .Case("scale_weights", list && llvm::all_of(*list, isOne))
      .Default(false);
}

std::vector<Op> Expansion::expand(StringRef name, int64_t rank) {
  if (name != "batch_norm" && name != "batch_norm_" && name != "dropout")
    take<bool>("is_test");
  StringRef arithmetic = llvm::StringSwitch<StringRef>(name)
                             .Case("fused_elementwise_add", "add")
                             .Case("fused_elementwise_sub", "subtract")
                             .Case("fused_elementwise_mul", "multiply")
                             .Case("fused_elementwise_div", "divide")
                             .Default("");
  // Any other axis, scale or shift stays, and is refused.
  auto dropIf = [&](StringRef attr, double neutral) {
    if (const Attribute *given = op.find(attr);
        given && numberIn(*given) == neutral)
      takeNumber(attr, neutral);
  };
  int64_t x = kNullValue;
  if (name == "fused_conv2d" || name == "fused_conv3d") {
    x = expandConv(name.substr(name.find('_') + 1));
  } else if (name == "conv2d_transpose_bias") {
    x = expandConv("conv2d_transpose");
  } else if (name == "fc") {
    x = expandFc(rank);
  } else if (name == "fused_matmul") {
    x = expandMatmul();
  } else if (!arithmetic.empty()) {
    dropIf("axis", -1);
    x = addMain(arithmetic, op.operands);
  } else if (name == "fused_transpose") {
    dropIf("scale", 1);
    dropIf("shift", 0);
    rename("axis", "perm");
    x = addMain("transpose",
                {addMovement("squeeze", operand(0), "fused_squeeze2_axes")});
  } else {
    if (name == "shuffle_channel")
      rename("group", "groups");
    x = addMain(llvm::StringSwitch<StringRef>(name)
                    .Case("fused_softplus", "softplus")
                    .Case("shuffle_channel", "channel_shuffle")
                    .Case("onednn_to_paddle_layout", "assign")
                    .Default(name),
                op.operands);
  }

  if (take<bool>("fuse_with_relu"))
    x = add("relu", {x});
  x = addScale(addActivation(x, "fuse_activation"), "fused_output_scale");
  x = addMovement("unsqueeze", x, "fused_unsqueeze2_axes");
  addMovement("reshape", x, "fused_reshape2_shape");

  std::erase_if(op.attrs, [](const auto &attr) {
    return changesNothing(attr.first, attr.second);
  });
  ops[main].attrs = std::move(op.attrs);
  llvm::append_range(ops[main].results, llvm::drop_begin(op.results));
  ops.back().results.front() = op.results.front();
  return std::move(ops);
}

static void raiseOps(Block &block, llvm::DenseMap<int64_t, int64_t> &ranks,
                     int64_t &lastId) {
  for (Op &op : std::exchange(block.ops, {})) {
    for (Block &region : op.regions)
      raiseOps(region, ranks, lastId);
    for (const Value &result : op.results)
      ranks[result.id] = result.type.tensor.rank();
    auto [dialect, name] = StringRef(op.name).split('.');
    bool isOneDnn = dialect == "onednn_op" || op.name == "pd_op.fc" ||
                    op.name == "pd_op.onednn_to_paddle_layout";
    if (!isOneDnn || op.results.empty() || !op.regions.empty()) {
      block.ops.push_back(std::move(op));
      continue;
    }
    llvm::append_range(
        block.ops,
        Expansion(op, lastId)
            .expand(name, op.operands.empty()
                              ? -1
                              : ranks.lookup_or(op.operands[0], -1)));
  }
}

void paddle::raiseOneDnnOps(Block &program) {
  llvm::DenseMap<int64_t, int64_t> ranks;
  int64_t lastId = kNullValue;
  raiseOps(program, ranks, lastId);
}
