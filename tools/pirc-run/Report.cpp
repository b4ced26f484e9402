#include "Report.h"

#include "pirc/Support/Elements.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace pirc;
using llvm::ArrayRef;
using llvm::formatv;
using llvm::json::Array;
using llvm::json::fixUTF8;
using llvm::json::Object;

/// A name from a model may not move the cursor, or start a line of its own.
static std::string printable(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return name;
}

static llvm::json::Value toJson(const TensorSpec &spec) {
  return Object{{"name", fixUTF8(spec.name)},
                {"dtype", std::string(nameOf(spec.dtype))},
                {"shape", Array(spec.shape)}};
}

static std::string toText(const TensorSpec &spec) {
  return message(printable(spec.name), ": ",
                 TensorView{spec.dtype, spec.shape});
}

void Report::addInfo(const internal::ModelInfo &info) {
  for (auto [key, specs] :
       {std::pair("inputs", &info.inputs), {"outputs", &info.outputs}}) {
    json[key] = Array(llvm::map_range(*specs, toJson));
    text += message(key, ":\n");
    for (const TensorSpec &spec : *specs)
      text += message("  ", toText(spec), "\n");
  }
  Object counts;
  text += "ops:\n";
  for (const auto &[name, count] : info.opCounts) {
    counts[fixUTF8(name)] = count;
    text += formatv("{0,7}  {1}\n", count, printable(name));
  }
  json["ops"] = std::move(counts);
  json["unsupported_ops"] =
      Array(llvm::map_range(info.unsupportedOps, fixUTF8));
  if (!info.unsupportedOps.empty())
    text += message("unsupported ops: ",
                    printable(llvm::join(info.unsupportedOps, ", ")), "\n");
}

namespace {
/// Of a tensor's finite elements.
struct Statistics {
  explicit Statistics(const TensorView &tensor) {
    visitReal(tensor.dtype, [&]<class T>() {
      for (T element : std::span(tensor.as<T>(), tensor.numElements())) {
        if (auto value = convert<double>(element); std::isfinite(value)) {
          min = std::min(min, value);
          max = std::max(max, value);
          sum += value;
          ++count;
        }
      }
    });
  }

  double mean() const { return sum / static_cast<double>(count); }

  double min = INFINITY, max = -INFINITY, sum = 0;
  int64_t count = 0;
};
} // namespace

/// The numbers of a tensor that is small enough to read at a glance.
static std::string listed(const TensorView &tensor) {
  std::vector<std::string> values(tensor.numElements());
  for (auto [i, value] : llvm::enumerate(values))
    value = kFloat.contains(tensor.dtype)
                ? message(loadFloat(tensor, int64_t(i)))
                : message(loadInt(tensor, int64_t(i)));
  return message(" [", llvm::join(values, ", "), "]");
}

static llvm::json::Value outputAsJson(const std::string &name,
                                      const TensorView &output) {
  llvm::json::Value value = toJson({name, output.dtype, output.shape});
  if (!kReal.contains(output.dtype))
    return value;
  Statistics finite(output);
  Object &entry = *value.getAsObject();
  entry["non_finite"] = output.numElements() - finite.count;
  for (auto [key, number] : {std::pair("min", finite.min),
                             {"max", finite.max},
                             {"mean", finite.mean()}})
    entry[key] = std::isfinite(number) ? llvm::json::Value(number) : nullptr;
  return value;
}

static std::string outputAsText(const std::string &name,
                                const TensorView &output) {
  constexpr int64_t kMaxListed = 16;
  std::string head = toText({name, output.dtype, output.shape});
  if (!kReal.contains(output.dtype))
    return head;
  if (output.numElements() <= kMaxListed)
    return head + listed(output);
  Statistics finite(output);
  int64_t others = output.numElements() - finite.count;
  return message(head, " min ", finite.min, ", max ", finite.max, ", mean ",
                 finite.mean(),
                 others ? message(", ", others, " not finite") : "");
}

void Report::addOutputs(ArrayRef<TensorSpec> specs, ArrayRef<Tensor> outputs) {
  Array list;
  // Only one form is made: there may be very many outputs.
  for (auto [spec, output] : llvm::zip_equal(specs, outputs)) {
    if (asJson)
      list.push_back(outputAsJson(spec.name, output));
    else
      text += outputAsText(spec.name, output) + '\n';
  }
  json["outputs"] = std::move(list);
}

void Report::addBenchmark(std::vector<double> milliseconds) {
  llvm::sort(milliseconds);
  size_t runs = milliseconds.size();
  double median = (milliseconds[(runs - 1) / 2] + milliseconds[runs / 2]) / 2;
  json["runs"] = runs;
  json["median_ms"] = median;
  json["min_ms"] = milliseconds.front();
  json["max_ms"] = milliseconds.back();
  text += formatv("{0} runs: median {1:f3} ms, min {2:f3} ms, max {3:f3} ms\n",
                  runs, median, milliseconds.front(), milliseconds.back());
}

void Report::addProfile(ArrayRef<internal::ProfileEntry> entries) {
  double total = 0;
  for (const internal::ProfileEntry &entry : entries)
    total += entry.seconds;
  Array list;
  text += formatv("{0,9} {1,6} {2,8}  {3,-22} {4,-16} types\n", "ms", "share",
                  "GFLOP/s", "op", "kernel");
  for (const internal::ProfileEntry &entry : entries) {
    double rate = entry.seconds > 0 ? entry.flops / entry.seconds / 1e9 : 0;
    text += formatv("{0,9:f3} {1,6:p1} {2,8}  {3,-22} {4,-16} {5}\n",
                    entry.seconds * 1e3, entry.seconds / total,
                    rate > 0 ? formatv("{0:f1}", rate).str() : "", entry.op,
                    entry.kernel, entry.types);
    list.push_back(Object{{"op", entry.op},
                          {"kernel", entry.kernel},
                          {"types", entry.types},
                          {"location", fixUTF8(entry.location)},
                          {"calls", std::lround(entry.calls)},
                          {"ms", entry.seconds * 1e3},
                          {"gflops", rate}});
  }
  text += formatv("{0,9:f3} in {1} kernels\n", total * 1e3, entries.size());
  json["profile"] = std::move(list);
}

void Report::addBound(ArrayRef<internal::Parallelism> entries, int threads) {
  double alone = 0, together = 0;
  for (auto [entry, listed] : llvm::zip(entries, *json.getArray("profile"))) {
    alone += entry.alone;
    together += entry.together;
    (*listed.getAsObject())["bound_ms"] = entry.together * 1e3;
  }
  double bound = together > 0 ? alone / together : 1;
  text += formatv("{0,9:f1} times one thread's speed is the most that the "
                  "tasks allow at {1} threads: "
                  "a bound, which leaves out memory and waiting\n",
                  bound, threads);
  json["speedup_bound"] = bound;
  json["bound_threads"] = threads;
}

void Report::addPlans(const internal::PlanProfile &plans) {
  double arena = double(plans.arenaBytes) / 0x1p20,
         live = double(plans.liveBytes) / 0x1p20;
  text += formatv("{0,9:f3} more to plan a new shape, which lays {1:f1} MB of "
                  "live values out in {2:f1} MB\n",
                  plans.seconds * 1e3, live, arena);
  json["planning_ms"] = plans.seconds * 1e3;
  json["live_mb"] = live;
  json["arena_mb"] = arena;
}

void Report::addVerification(const internal::Verification &verification) {
  json["verified_values"] = verification.valuesCompared;
  text +=
      message("verified: ", verification.valuesCompared, " values are within ",
              verification.tolerance, " of the f32 reference\n");
}

void Report::addQuantization(internal::QuantizeReport report) {
  Array floats;
  for (auto &[name, reason] : report.floatLayers) {
    floats.push_back(Object{{"name", fixUTF8(name)}, {"reason", reason}});
    name = printable(name);
  }
  text += describe(report);
  json["samples"] = report.samples;
  json["quantized_layers"] = report.quantizedLayers;
  json["float_layers"] = std::move(floats);
  json["scales_rows"] = report.scalesRows;
  json["error"] = report.error && std::isfinite(*report.error) ? report.error
                                                               : std::nullopt;
  json["float_bytes"] = report.floatBytes;
  json["quantized_bytes"] = report.quantizedBytes;
}

void Report::print(llvm::raw_ostream &os) {
  if (asJson)
    os << llvm::json::Value(std::move(json)) << '\n';
  else
    os << text;
}
