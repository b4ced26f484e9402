// Compares every value that a model computes with the one that the reference
// computes for the same op of the source.

#include "State.h"
#include "pirc/API/Inspect.h"
#include "pirc/Meta/BinaryOps.h"
#include "pirc/Meta/MathOps.h"
#include "pirc/Support/Elements.h"

#include <deque>

using namespace pirc;
using namespace pirc::internal;

/// The position in an NHWC tensor of the `index`th element in NCHW order.
static int64_t positionInNhwc(int64_t index, const Dims &nchw) {
  int64_t pixels = nchw[2] * nchw[3], plane = index / pixels;
  return (plane / nchw[1] * pixels + index % pixels) * nchw[1] +
         plane % nchw[1];
}

namespace {
/// A value of the reference, and the size that its error is measured against.
struct Expected : Tensor {
  double scale = 0;
};

/// A sum that cancels is zero but for rounding, and so has no digits of its
/// own. Its scale is then that of its terms, and so on for what is computed
/// from it.
class Scales {
public:
  double of(const TensorView &tensor) const {
    auto found = cancelled.find(tensor.data);
    return found == cancelled.end() ? rootMeanSquare(tensor) : found->second;
  }
  void update(const Call &call);

private:
  static double rootMeanSquare(const TensorView &tensor);
  std::map<const void *, double> cancelled;
};
} // namespace

/// A complex tensor as the list of its parts. Any other stays as it is.
static TensorView inParts(TensorView tensor) {
  if (kComplex.contains(tensor.dtype)) {
    tensor.shape = {2 * tensor.numElements()};
    tensor.dtype = partType(tensor.dtype);
  }
  return tensor;
}

double Scales::rootMeanSquare(const TensorView &given) {
  TensorView tensor = inParts(given);
  int64_t count =
      kReal.contains(tensor.dtype) && tensor.data ? tensor.numElements() : 0;
  double squares = 0;
  for (int64_t i = 0; i < count; ++i)
    if (double x = loadFloat(tensor, i); std::isfinite(x))
      squares += x * x;
  return count ? std::sqrt(squares / double(count)) : 0;
}

void Scales::update(const Call &call) {
  constexpr double kRounding = 1e-5;
  const OpSchema *op = call.schema;
  double terms = 0;
  if (op == &ops::Divide::kSchema)
    terms = of(call.operands[0]) / of(call.operands[1]);
  else if (op == &ops::Multiply::kSchema || op == &ops::Scale::kSchema ||
           op->has(OpFlag::TakesEpilogue))
    terms = of(call.operands[0]) * of(call.operands[1]);
  else
    for (size_t i = 0; i < call.operands.size(); ++i)
      if (isData(call.specOf(i).role) || op->has(OpFlag::Elementwise))
        terms = std::max(terms, call.specOf(i).role == Role::Host
                                    ? 0
                                    : of(call.operands[i]));
  for (const TensorView &result : call.results) {
    cancelled.erase(result.data);
    if (std::isfinite(terms) && rootMeanSquare(result) < kRounding * terms)
      cancelled[result.data] = terms;
  }
}

/// Says how `got` departs from `want`, or returns nothing.
static std::string compare(TensorView got, const Expected &expected,
                           bool isChannelsLast, double tolerance) {
  TensorView want = expected;
  isChannelsLast &= got.rank() == 4;
  const Dims &s = got.shape;
  if ((isChannelsLast ? Dims{s[0], s[3], s[1], s[2]} : s) != want.shape)
    return message("it is ", got, ", and the reference is ", want);
  Dims shape = want.shape;
  int64_t parts = kComplex.contains(want.dtype) ? 2 : 1;
  got = inParts(got);
  want = inParts(want);
  if (!kReal.contains(want.dtype))
    return "";
  double errors = 0, worst = 0, worstGot = 0, worstWant = 0;
  int64_t worstIndex = 0, count = want.numElements();
  for (int64_t i = 0; i < count; ++i) {
    double a = loadFloat(got, isChannelsLast
                                  ? positionInNhwc(i / parts, shape) * parts +
                                        i % parts
                                  : i);
    double b = loadFloat(want, i);
    if (a == b || (std::isnan(a) && std::isnan(b)))
      continue;
    double error = std::isnan(a - b) ? INFINITY : std::abs(a - b);
    errors += error * error;
    if (error > worst)
      std::tie(worst, worstIndex, worstGot, worstWant) =
          std::tuple(error, i, a, b);
  }
  double squares = expected.scale * expected.scale * double(count);
  double allowed = kFloat.contains(want.dtype) ? tolerance : 0;
  if (errors <= allowed * allowed * squares)
    return "";
  return message("its relative error is ", std::sqrt(errors / squares),
                 ", beyond the tolerance of ", allowed, "; the worst of ",
                 count / parts, " elements is number ", worstIndex / parts,
                 ", which is ", worstGot, " for ", worstWant);
}

static double usualTolerance(DType dtype) {
  return dtype == DType::BF16 ? 1e-1 : dtype == DType::F16 ? 2e-2 : 1e-3;
}

/// One whose next run will not be abandoned halfway for another variant.
static Session settledSession(const Model &model,
                              const std::map<std::string, TensorView> &inputs) {
  Session session = model.session();
  if (!Access::stateOf(model).first->guesses.empty()) {
    session.run(inputs);
    session.reset();
  }
  return session;
}

Verification internal::verify(const ModelPair &models,
                              const std::map<std::string, TensorView> &inputs,
                              DType precision,
                              std::optional<double> tolerance) {
  double usual = usualTolerance(precision);
  // An op in a loop has one entry for each iteration.
  std::map<int64_t, std::deque<std::vector<Expected>>> recorded;
  Scales scales;
  Session reference = settledSession(models.reference, inputs);
  Access::interpreterOf(reference).observer = [&](const interp::Instruction &op,
                                                  const Call &call, double) {
    scales.update(call);
    for (const TensorView &tensor :
         llvm::concat<const TensorView>(call.operands, call.results))
      usual = std::max(usual, usualTolerance(tensor.dtype));
    if (op.origin < 0)
      return;
    std::vector<Expected> &results = recorded[op.origin].emplace_back();
    for (const TensorView &result : call.results)
      results.push_back({Tensor::copyOf(result), scales.of(result)});
  };
  std::vector<Tensor> expected = reference.run(inputs);

  Verification report{.tolerance = tolerance.value_or(usual)};
  Session session = settledSession(models.model, inputs);
  auto check = [&](const std::string &what, const TensorView &got,
                   const Expected &want, bool isChannelsLast) {
    if (!report.departure.empty() || got.dtype == DType::None ||
        want.dtype == DType::None)
      return;
    ++report.valuesCompared;
    if (std::string how = compare(Access::interpreterOf(session).fetch(got),
                                  want, isChannelsLast, report.tolerance);
        !how.empty())
      report.departure =
          message(what, " departs from the f32 reference: ", how);
  };

  // An op that was computed in a wider dtype is followed by casts of its
  // results. Those round, and may overflow, so they are checked in the op's
  // name too.
  std::map<const void *, std::function<void(const TensorView &)>> latest;
  Access::interpreterOf(session).observer = [&](const interp::Instruction &op,
                                                const Call &call, double) {
    if (op.schema == &ops::Cast::kSchema && op.origin < 0 &&
        latest.contains(call.operands[0].data))
      return latest[call.operands[0].data](call.results[0]);
    latest.clear();
    std::deque<std::vector<Expected>> &runs = recorded[op.origin];
    if (runs.empty())
      return;
    for (size_t i = 0; i < std::min(call.results.size(), runs.front().size());
         ++i) {
      auto checkResult = [&, i, want = runs.front()[i]](const TensorView &got) {
        check(message(op.location, ": error: result ", i, " of 'pd_op.",
                      op.schema->name, "'"),
              got, want, op.isChannelsLast);
      };
      checkResult(call.results[i]);
      latest[call.results[i].data] = checkResult;
    }
    runs.pop_front();
  };
  std::vector<Tensor> outputs = session.run(inputs);
  for (size_t i = 0; i < outputs.size(); ++i)
    check(message("error: the output '", models.model.outputs()[i].name, "'"),
          outputs[i], {expected[i], scales.of(expected[i])}, false);
  return report;
}
