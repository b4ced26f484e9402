// Runs the samples, and searches for the layers that can be quantised within
// the bound on the error.

#include "pirc/API/Quantize.h"

#include "Loader.h"
#include "pirc/API/Inspect.h"
#include "pirc/API/Pipeline.h"
#include "pirc/API/WriteFile.h"
#include "pirc/Dialect/PdOp/Calibration.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Support/Elements.h"
#include "pirc/Support/Random.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::internal;
using pd::Quantization;

/// One for each layer.
using Forms = std::vector<Quantization>;
using Tensors = std::vector<Tensor>;

static void addPreparation(OpPassManager &manager) {
  buildNeutralPipeline(manager);
  OpPassManager &passes = manager.nest<func::FuncOp>();
  passes.addPass(pd::createChannelsLastPass());
  passes.addPass(pd::createSimplifyPass());
  passes.addPass(pd::createRestructurePass({.forIntegers = true}));
}

static OwningOpRef<ModuleOp> prepare(Loader &loader, const ModelState &model) {
  OwningOpRef<ModuleOp> module =
      simplifyForAnySizes(loader, model, addPreparation);
  if (!module) {
    module = loader.read(Weights::Require);
    require(model.first->guesses.empty(), loader.name,
            ": a rank depends on the inputs' sizes, so quantising needs their "
            "shapes");
    PassManager manager(&loader.context);
    addPreparation(manager);
    loader.check(succeeded(manager.run(*module)));
  }
  module->walk([&](Operation *op) {
    auto described = dyn_cast<pd::SchemaOp>(op);
    require(!described || !described.getSchema().has(OpFlag::Quantizes),
            loader.name, ": the model is quantised already");
  });
  return module;
}

static Tensors runOn(Session &session, std::span<const TensorView> inputs) {
  Tensors outputs(Access::stateOf(session).model->outputs.size());
  session.run(inputs, outputs);
  return outputs;
}

struct Calibrator::State {
  State(const std::string &path, std::string output, const Options &options,
        QuantizeOptions settings)
      : output(std::move(output)),
        options{.threads = options.threads, .memoryLimit = options.memoryLimit},
        settings(std::move(settings)), model(Model::load(path, options)),
        loader(Access::stateOf(model)),
        calibration(*prepare(loader, Access::stateOf(model)),
                    this->settings.weightsOnly) {}

  template <class... Parts>
  void tell(const Parts &...parts) const {
    if (settings.onProgress)
      settings.onProgress(message(parts...));
  }
  void observe(std::span<const TensorView> inputs);
  /// Calls `visit(sample, outputs)` for each kept sample.
  void runKept(const Forms &forms,
               function_ref<void(size_t, const Tensors &)> visit);
  double errorOf(const Forms &forms);
  double leaveWorstInFloats(Forms &forms, std::vector<double> &harms);

  std::string output;
  Options options;
  QuantizeOptions settings;
  Model model;
  Loader loader;
  pd::Calibration calibration;
  OutputFiles files;
  std::optional<Session> observed;
  int64_t samples = 0;
  /// A random few of the samples, and what floats give for them.
  std::vector<Tensors> kept, expected;
};

Calibrator::Calibrator(const std::string &path, const std::string &output,
                       const Options &options, QuantizeOptions settings) {
  require(settings.maxError > 0, "the bound on the error must be above 0, not ",
          settings.maxError);
  state = std::make_unique<State>(path, output, options, std::move(settings));
  protectSource(state->model, state->files);
  state->files.requireWritable(output, FileKind::Bytecode);
}

Calibrator::~Calibrator() = default;

const Model &Calibrator::model() const { return state->model; }

void Calibrator::State::observe(std::span<const TensorView> inputs) {
  if (!observed) {
    observed =
        compileModule(*calibration.numbered(), options, Purpose::Diagnose)
            .session();
    Access::interpreterOf(*observed).observer =
        [&](const interp::Instruction &op, const Call &call, double) {
          if (op.origin < 0 || !op.schema->has(OpFlag::TakesEpilogue))
            return;
          pd::WeightedLayer &layer = calibration.layers[op.origin];
          layer.flops += op.schema->countFlops(call);
          if (layer.usual == Quantization::Static) {
            layer.ranges.add(call.operands[0]);
            layer.covariance.add(call.operands[0]);
          }
        };
  }
  runOn(*observed, inputs);
}

void Calibrator::add(std::span<const TensorView> inputs) {
  constexpr int64_t kKept = 16;
  for (auto [spec, input] : llvm::zip_equal(model().inputs(), inputs))
    for (int64_t i = 0,
                 count = kFloat.contains(input.dtype) ? input.numElements() : 0;
         i < count; ++i)
      require(!std::isnan(loadFloat(input, i)), "the input '", spec.name,
              "' holds a NaN");
  try {
    state->observe(inputs);
  } catch (const Error &) {
    // The model itself can name the op in the user's terms.
    Session session = model().session();
    runOn(session, inputs);
    throw;
  }
  int64_t seen = state->samples++,
          slot = seen < kKept
                     ? seen
                     : int64_t(uniformAt(/*seed=*/0, seen) * double(seen + 1));
  state->tell("measured sample ", state->samples);
  if (slot >= kKept)
    return;
  state->kept.resize(std::min(state->samples, kKept));
  state->kept[slot].clear();
  for (const TensorView &input : inputs)
    state->kept[slot].push_back(Tensor::copyOf(input));
}

void Calibrator::State::runKept(
    const Forms &forms, function_ref<void(size_t, const Tensors &)> visit) {
  {
    OwningOpRef<ModuleOp> module = calibration.build(forms);
    pd::returnContinuousValues(loader.programOf(*module));
    Session session = compileModule(*module, options, Purpose::Run).session();
    for (auto [index, sample] : llvm::enumerate(kept))
      visit(index, runOn(session, std::vector<TensorView>(sample.begin(),
                                                          sample.end())));
  }
  calibration.releaseCopies();
}

double Calibrator::State::errorOf(const Forms &forms) {
  std::vector<OutputError> errors(expected.front().size());
  runKept(forms, [&](size_t sample, const Tensors &outputs) {
    for (auto [error, got, want] :
         llvm::zip_equal(errors, outputs, expected[sample]))
      error.add(got, want);
  });
  double worst = 0;
  for (const OutputError &error : errors)
    worst = std::max(worst, error.relative());
  return worst;
}

/// Returns the error that is left.
double Calibrator::State::leaveWorstInFloats(Forms &forms,
                                             std::vector<double> &harms) {
  std::vector<size_t> order;
  for (auto [index, form] : llvm::enumerate(forms))
    if (form != Quantization::None)
      order.push_back(index);
  double work = 0;
  for (auto [done, index] : llvm::enumerate(order)) {
    tell("measuring the harm of layer ", done + 1, " of ", order.size());
    Forms alone(forms.size(), Quantization::None);
    alone[index] = forms[index];
    harms[index] = errorOf(alone);
    work += calibration.layers[index].flops / double(order.size());
  }
  // Errors add up as squares. A layer in floats also slows its neighbours.
  auto harmForWork = [&](size_t index) {
    return harms[index] * harms[index] /
           (calibration.layers[index].flops + work + 1);
  };
  std::ranges::stable_sort(order, std::greater(), harmForWork);
  auto without = [&, all = forms](size_t count) {
    Forms fewer = all;
    for (size_t index : ArrayRef(order).take_front(count))
      fewer[index] = Quantization::None;
    return fewer;
  };
  size_t tooFew = 0, enough = order.size();
  double error = 0;
  while (tooFew + 1 < enough) {
    size_t count = (tooFew + enough) / 2;
    double found = errorOf(without(count));
    tell("with ", count, " more layers in floats, the error is ",
         llvm::formatv("{0:f4}", found).str());
    if (found <= settings.maxError)
      std::tie(enough, error) = std::pair(count, found);
    else
      tooFew = count;
  }
  forms = without(enough);
  return error;
}

QuantizeReport Calibrator::finish() {
  State &own = *state;
  std::vector<pd::WeightedLayer> &layers = own.calibration.layers;
  require(own.samples > 0 || own.settings.weightsOnly, own.loader.name,
          ": there are no samples to measure scales on");
  own.observed.reset();
  own.calibration.settle();
  Forms forms, floats(layers.size(), Quantization::None);
  for (const pd::WeightedLayer &layer : layers)
    forms.push_back(layer.usual);
  QuantizeReport report{.samples = own.samples};
  std::vector<double> harms(layers.size());
  if (own.samples > 0) {
    own.runKept(floats, [&](size_t, const Tensors &outputs) {
      own.expected.push_back(outputs);
    });
    double error = own.errorOf(forms);
    own.tell("with all layers quantised, the error is ",
             llvm::formatv("{0:f4}", error).str());
    Forms byRow = forms;
    for (auto [layer, form] : llvm::zip_equal(layers, byRow))
      form = layer.isMatmul && form == Quantization::Static
                 ? Quantization::PerRow
                 : form;
    if (error > own.settings.maxError && byRow != forms) {
      // Scales for rows cost time, so they must gain clearly.
      constexpr double kClearGain = 0.9;
      if (double less = own.errorOf(byRow); less < kClearGain * error)
        std::tie(forms, error) = std::pair(byRow, less);
    }
    report.error = error > own.settings.maxError
                       ? own.leaveWorstInFloats(forms, harms)
                       : error;
  }

  Forms wanted = forms;
  report.floatBytes = savedForm(*own.calibration.build(floats)).size();
  std::string bytes = savedForm(*own.calibration.build(forms));
  report.quantizedBytes = bytes.size();
  report.scalesRows = llvm::is_contained(forms, Quantization::PerRow);
  for (auto [layer, form, wish, harm] :
       llvm::zip_equal(layers, forms, wanted, harms)) {
    if (form != Quantization::None)
      ++report.quantizedLayers;
    else if (layer.reason || wish != form)
      report.floatLayers.push_back(
          {layer.name, layer.reason ? layer.reason
                                    : "its input is stored as floats anyway"});
    else
      report.floatLayers.push_back(
          {layer.name,
           llvm::formatv("alone, it gives an error of {0:f4}", harm).str()});
  }
  own.files.add(own.output, FileKind::Bytecode,
                [&](raw_ostream &os) { os << bytes; });
  own.files.commit();
  return report;
}

std::string internal::describe(const QuantizeReport &report) {
  std::string text = message(
      "quantised ", report.quantizedLayers, " of ",
      report.quantizedLayers + report.floatLayers.size(), " layers",
      report.scalesRows ? ", with a scale for each row of a matmul\n" : "\n");
  for (const auto &[name, reason] : report.floatLayers)
    text += message("  in floats: ", name, ": ", reason, "\n");
  text += report.error ? llvm::formatv("error: {0:f4}, from {1} samples\n",
                                       *report.error, report.samples)
                             .str()
                       : "error: not measured\n";
  return text + message("size: ", report.quantizedBytes, " bytes, from ",
                        report.floatBytes, "\n");
}
