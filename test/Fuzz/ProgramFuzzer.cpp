// Compiles and runs MLIR text, in pd_op or in phi_kernel.

#include "Fuzzing.h"
#include "pirc/Model.h"
#include "pirc/Support/Elements.h"
#include "llvm/Support/xxhash.h"

using namespace pirc;
using llvm::StringRef;

/// An input's name may list its sizes, as in "x 2 3", for those that its type
/// leaves open.
static Dims shapeFor(const TensorSpec &spec, fuzz::Dice &dice, bool isOdd) {
  Dims shape = spec.shape;
  StringRef rest = StringRef(spec.name).split(' ').second;
  for (int64_t &size : shape) {
    uint16_t listed = 3;
    rest = rest.ltrim();
    rest.consumeInteger(10, listed);
    if (size == kDynamic)
      size =
          isOdd && dice.oneIn(4) ? static_cast<int64_t>(dice.below(8)) : listed;
  }
  return shape;
}

/// Nothing, if the input would be too large to be quick.
static std::optional<Tensor> makeInput(const TensorSpec &spec, fuzz::Dice &dice,
                                       bool isOdd) {
  constexpr double kMostElements = 1 << 16;
  Dims shape = shapeFor(spec, dice, isOdd);
  double count = 1, extent = 1;
  for (int64_t size : shape) {
    count *= static_cast<double>(size);
    extent *= static_cast<double>(std::max<int64_t>(size, 1));
  }
  if (count > kMostElements || extent > 0x1p48)
    return std::nullopt;
  // Unlike a tensor's own memory, this ends with its last element.
  Tensor tensor{{spec.dtype, shape}};
  tensor.owner = {std::malloc(std::max<size_t>(tensor.numBytes(), 1)),
                  std::free};
  tensor.data = tensor.owner.get();
  DType part = partType(spec.dtype);
  TensorView parts{part,
                   {static_cast<int64_t>(tensor.numBytes() / sizeOf(part))},
                   tensor.data};
  bool hasOddValues = isOdd && dice.oneIn(2);
  for (int64_t i = 0; i < parts.shape[0]; ++i) {
    bool isEdge = hasOddValues && dice.oneIn(4);
    if (kFloat.contains(part))
      store(parts, i,
            isEdge ? dice.number()
                   : static_cast<double>(dice.below(64)) / 16 - 1);
    else
      store(parts, i,
            isEdge ? dice.integer() : static_cast<int64_t>(dice.below(2)));
  }
  return tensor;
}

static void runOnce(const Model &model, Session &session, fuzz::Dice &dice,
                    bool isOdd) {
  std::vector<Tensor> held, outputs(model.outputs().size());
  for (const TensorSpec &spec : model.inputs()) {
    std::optional<Tensor> input = makeInput(spec, dice, isOdd);
    if (!input)
      return;
    held.push_back(*input);
  }
  try {
    session.run(std::vector<TensorView>(held.begin(), held.end()), outputs,
                {.timeoutSeconds = 0.05});
  } catch (const Error &error) {
    return fuzz::checkRefusal(error, "<program>");
  }
  for (const Tensor &output : outputs)
    Tensor::copyOf(output);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  StringRef text(data, size);
  fuzz::Dice dice(llvm::xxh3_64bits(text));
  bool isLowered = text.contains("phi_kernel.device");
  for (int level : {0, 2}) {
    if (isLowered && level == 0)
      continue;
    Options options{.threads = dice.oneIn(16) ? 3 : 1,
                    .optLevel = level,
                    .memoryLimit = size_t{16} << 20};
    if (!isLowered && level == 2 && dice.oneIn(4))
      options.precision = dice.oneIn(4) ? "f16" : "bf16";
    try {
      Model model = Model::loadFromMemory(text, {}, options);
      Session session = model.session();
      for (bool isOdd : {false, true, true})
        runOnce(model, session, dice, isOdd);
    } catch (const Error &error) {
      fuzz::checkRefusal(error, "<program>");
      break;
    }
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room,
                               unsigned seed) {
  return fuzz::mutateProgram(data, size, room, seed);
}
