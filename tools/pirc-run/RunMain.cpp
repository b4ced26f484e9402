// Compiles a model and runs it, through the library.

#include "RunMain.h"

#include "Files.h"
#include "Report.h"
#include "Samples.h"
#include "pirc/API/WriteFile.h"
#include "pirc/Support/Spellings.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

#include <chrono>

#include <csignal>

using namespace pirc;
namespace cl = llvm::cl;
using Inputs = std::map<std::string, TensorView>;

namespace {
struct Flags {
  cl::OptionCategory category{"pirc-run options"};
  cl::cat own{category};
  cl::opt<std::string> model{cl::Positional, cl::Required, cl::desc("MODEL"),
                             own};
  cl::list<std::string> inputs{
      "input", cl::value_desc("NAME=FILE.npy"), own,
      cl::desc("An input; NAME=1x3x8x8xf32 makes seeded random data")};
  cl::list<std::string> shapes{
      "shape", cl::value_desc("NAME=-1x3x32x-1"), own,
      cl::desc("Replace an input's declared shape; -1 is a size that varies")};
  cl::opt<bool> randomInputs{
      "random-inputs", own,
      cl::desc("Make random data for the inputs that are not given")};
  cl::opt<std::string> outputDir{"output-dir", cl::value_desc("DIR"), own,
                                 cl::desc("Write NAME.npy for each output")};
  cl::opt<std::string> weights{
      "weights", cl::value_desc("FILE.pdiparams"), own,
      cl::desc("The weights, if they are not beside the program")};
  cl::opt<std::string> device{"device", cl::init("cpu"),
                              cl::desc("cpu, cuda or cuda:N"), own};
  cl::opt<bool> tf32{"tf32", own,
                     cl::desc("On a GPU, let f32 products use TF32")};
  cl::opt<bool> tune{
      "tune", own,
      cl::desc("On a GPU, time the libraries' algorithms for each shape")};
  cl::opt<bool> cudaGraphs{
      "cuda-graphs", cl::init(true), own,
      cl::desc("On a GPU, replay repeated runs as CUDA graphs")};
  cl::opt<bool> cpuFallback{
      "cpu-fallback", cl::init(true), own,
      cl::desc("Run an op that has no GPU kernel on the CPU")};
  cl::opt<unsigned> memoryLimit{
      "memory-limit", cl::value_desc("MB"), own,
      cl::desc("The most memory that a run may take, weights aside")};
  cl::opt<double> timeout{"timeout", cl::value_desc("SECONDS"), own,
                          cl::desc("Stop a run that takes longer")};
  cl::opt<int> threads{"threads", cl::value_desc("N"), own,
                       cl::desc("By default, one per usable core")};
  cl::opt<std::string> precision{"precision", cl::init("f32"),
                                 cl::desc("f32, bf16 or f16"), own};
  cl::opt<std::string> ampLevel{
      "amp-level", cl::init("O2"), own,
      cl::desc("In 16 bits: O2, or O1, which keeps more ops in f32")};
  cl::list<std::string> ampWhite{
      "amp-white", cl::CommaSeparated, cl::value_desc("OP|LAYER,..."), own,
      cl::desc("Further ops, or layers, that run in 16 bits")};
  cl::list<std::string> ampBlack{
      "amp-black", cl::CommaSeparated, cl::value_desc("OP|LAYER,..."), own,
      cl::desc("Further ops, or layers, that stay in f32")};
  cl::opt<int> optLevel{
      "O",         cl::Prefix,
      cl::init(2), cl::value_desc("0|2"),
      own,         cl::desc("-O0 uses portable kernels and no optimisation")};
  cl::opt<bool> info{"info", own,
                     cl::desc("List inputs, outputs, ops and unsupported ops")};
  cl::opt<bool> verify{
      "verify", own,
      cl::desc("Name the first value that departs from -O0 in f32")};
  cl::opt<double> tolerance{
      "tolerance", own,
      cl::desc("For --verify: a value's error, as a share of its norm")};
  cl::opt<int> benchmark{"benchmark", cl::value_desc("N"), own,
                         cl::desc("Time N runs after warm-up")};
  cl::opt<bool> resident{
      "resident", own,
      cl::desc("For --benchmark on a GPU: keep inputs and outputs there")};
  cl::opt<bool> profile{"profile", own,
                        cl::desc("Show time, GFLOP/s and kernel for each op")};
  cl::opt<int> boundThreads{
      "bound-threads", cl::init(16), cl::value_desc("N"), own,
      cl::desc("For --profile: bound the speed-up at this many threads")};
  cl::opt<std::string> save{
      "save", cl::value_desc("FILE.mlirbc"), own,
      cl::desc("Save the model with its weights; with no inputs, run nothing")};
  cl::opt<std::string> calibrate{
      "calibrate", cl::value_desc("DIR"), own,
      cl::desc(
          "For --save: quantise to 8 bits, on these .npy or .npz samples")};
  cl::opt<double> maxError{
      "max-error", cl::init(internal::QuantizeOptions().maxError), own,
      cl::desc("For --calibrate: an output's error, as a share of its norm")};
  cl::opt<bool> quantizeWeights{
      "quantize-weights", own,
      cl::desc(
          "For --save: quantise only the weights, which needs no samples")};
  cl::opt<bool> remarks{
      "remarks", own,
      cl::desc("Show corrected types, rewrites and kernel fallbacks")};
  cl::opt<bool> json{"json", own,
                     cl::desc("Print one line of JSON in place of text")};
};
} // namespace

static Options optionsFrom(const Flags &flags) {
  auto print = [](const std::string &line) { llvm::errs() << line << '\n'; };
  Options options{flags.device,   flags.precision, flags.threads,
                  flags.optLevel, flags.weights,   print};
  if (flags.remarks)
    options.onRemark = print;
  options.memoryLimit = size_t{flags.memoryLimit} << 20;
  options.allowTf32 = flags.tf32;
  options.tune = flags.tune;
  options.useCudaGraphs = flags.cudaGraphs;
  options.ampLevel = flags.ampLevel;
  llvm::append_range(options.ampWhite, flags.ampWhite);
  llvm::append_range(options.ampBlack, flags.ampBlack);
  options.allowCpuFallback = flags.cpuFallback;
  for (const std::string &shape : flags.shapes)
    addNamedShape(shape, options.shapes);
  return options;
}

static std::vector<double> timeRuns(Session &session,
                                    std::map<std::string, Tensor> tensors,
                                    int runs, bool isResident) {
  if (isResident)
    for (auto &[name, tensor] : tensors)
      tensor = session.toDevice(tensor);
  Inputs inputs(tensors.begin(), tensors.end());
  using Clock = std::chrono::steady_clock;
  constexpr int kWarmUpRuns = 2;
  std::vector<double> milliseconds;
  for (int run = -kWarmUpRuns; run < runs; ++run) {
    Clock::time_point start = Clock::now();
    session.run(inputs, {.keepOutputsOnDevice = isResident});
    if (run >= 0)
      milliseconds.push_back(
          std::chrono::duration<double, std::milli>(Clock::now() - start)
              .count());
  }
  return milliseconds;
}

static void quantizeModel(const Flags &flags, Report &report) {
  require(!flags.save.empty(), "quantising needs --save=FILE.mlirbc");
  require(flags.inputs.empty() && !flags.randomInputs && !flags.verify &&
              !flags.profile && flags.benchmark == 0 && flags.outputDir.empty(),
          "quantising runs nothing; run the saved model afterwards");
  require(namesCpu(flags.device) &&
              parsePrecision(flags.precision) == DType::F32 &&
              flags.optLevel == 2,
          "quantising is done on the CPU in f32 at -O2; the saved model takes "
          "any of those settings");
  std::vector<std::string> paths;
  if (flags.calibrate.getNumOccurrences())
    paths = listSamples(flags.calibrate);
  auto tell = [last = std::chrono::steady_clock::now()](
                  const std::string &line) mutable {
    if (auto now = std::chrono::steady_clock::now();
        now >= last + std::chrono::seconds(1)) {
      last = now;
      llvm::errs() << "pirc-run: " << line << '\n';
    }
  };
  internal::Calibrator calibrator(
      flags.model, flags.save, optionsFrom(flags),
      {flags.maxError, flags.quantizeWeights, tell});
  for (const std::string &path : paths) {
    try {
      std::vector<Tensor> inputs =
          readSample(path, calibrator.model().inputs());
      calibrator.add(std::vector<TensorView>(inputs.begin(), inputs.end()));
    } catch (const internal::UndeclaredSize &error) {
      throw internal::UndeclaredSize(message(path, ": ", error.cause),
                                     error.input, error.shape);
    } catch (const Error &error) {
      fail(path, ": ", error.what());
    }
  }
  report.addQuantization(calibrator.finish());
}

static void runModel(const Flags &flags, Report &report) {
  require(flags.boundThreads >= 1 && flags.boundThreads <= 1024,
          "--bound-threads is from 1 to 1024, not ", int(flags.boundThreads));
  require(!flags.maxError.getNumOccurrences(), "--max-error needs --calibrate");
  require(!flags.benchmark.getNumOccurrences() || flags.benchmark > 0,
          "--benchmark takes a number of runs above 0");
  require(!flags.verify || flags.save.empty(),
          "--save and --verify need a run each");
  std::optional<internal::ModelPair> pair;
  if (flags.verify)
    pair = internal::loadWithReference(flags.model, optionsFrom(flags));
  Model model =
      pair ? pair->model : Model::load(flags.model, optionsFrom(flags));
  OutputFiles written;
  internal::protectSource(model, written);
  std::map<std::string, Tensor> tensors = readInputs(
      {flags.inputs.begin(), flags.inputs.end()}, model.inputs(), written);
  if (!flags.save.empty()) {
    written.requireWritable(flags.save, FileKind::Bytecode);
    model.save(flags.save);
    written.protect(flags.save, FileKind::Bytecode);
    if (flags.inputs.empty() && !flags.randomInputs && !model.inputs().empty())
      return;
  }
  if (flags.randomInputs)
    addRandomInputs(model.inputs(), tensors);
  Inputs inputs(tensors.begin(), tensors.end());

  Session session = model.session();
  std::vector<Tensor> outputs =
      session.run(inputs, {.timeoutSeconds = flags.timeout});
  report.addOutputs(model.outputs(), outputs);
  if (pair) {
    internal::Verification verification = internal::verify(
        *pair, inputs, parsePrecision(flags.precision).value_or(DType::F32),
        flags.tolerance.getNumOccurrences()
            ? std::optional<double>(flags.tolerance)
            : std::nullopt);
    require(verification.departure.empty(), verification.departure);
    report.addVerification(verification);
  }
  if (flags.benchmark > 0)
    report.addBenchmark(
        timeRuns(session, tensors, flags.benchmark, flags.resident));
  constexpr int kProfiledRuns = 5;
  if (flags.profile) {
    report.addProfile(internal::profile(session, inputs,
                                        flags.benchmark > 0 ? flags.benchmark
                                                            : kProfiledRuns));
    report.addPlans(internal::profilePlans(session, inputs));
    if (model.gpuIndex() < 0)
      report.addBound(internal::profileTasks(model, inputs, flags.boundThreads,
                                             kProfiledRuns),
                      flags.boundThreads);
  }
  if (!flags.outputDir.empty())
    writeOutputs(flags.outputDir, model.outputs(), outputs, written);
}

int pirc::runMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  // A file size limit is then an error like a full disk, and not a crash.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::SetVersionPrinter(
      [](llvm::raw_ostream &os) { os << "pirc " PIRC_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv, "Runs a Paddle model\n");
  try {
    Report report(flags.json);
    if (flags.info)
      report.addInfo(internal::describeModel(flags.model, optionsFrom(flags)));
    else if (flags.calibrate.getNumOccurrences() || flags.quantizeWeights)
      quantizeModel(flags, report);
    else
      runModel(flags, report);
    OutputFiles().add("-", FileKind::Report,
                      [&](llvm::raw_ostream &os) { report.print(os); });
    return 0;
  } catch (const internal::UndeclaredSize &error) {
    llvm::errs() << "pirc-run: " << error.cause << "--shape=" << error.input
                 << '=' << joinSizes(error.shape, "x") << '\n';
    return 1;
  } catch (const std::exception &error) {
    llvm::errs() << "pirc-run: " << error.what() << '\n';
    return 1;
  }
}
