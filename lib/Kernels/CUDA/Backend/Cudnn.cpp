#include "Compiler.h"
#include "CudnnDescriptor.h"

#include <bit>
#include <optional>
#include <utility>

using namespace pirc;
using namespace pirc::cuda;

static cudnnDataType_t typeOf(DType dtype) {
  return dtype == DType::F16    ? CUDNN_DATA_HALF
         : dtype == DType::BF16 ? CUDNN_DATA_BFLOAT16
         : dtype == DType::F32  ? CUDNN_DATA_FLOAT
                                : CUDNN_DATA_DOUBLE;
}

namespace {

/// A graph of operations. A stored tensor's id is the position of its buffer.
struct Operations {
  static constexpr int64_t kScalarId = 10;

  Descriptor tensor(const gpu::Array4 &array, DType dtype, int64_t id) const {
    return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, typeOf(dtype))
        .setList<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS, array.sizes)
        .setList<int64_t>(CUDNN_ATTR_TENSOR_STRIDES, array.strides)
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT,
             int64_t{id == kScalarId ? 4 : 16})
        .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, id == kScalarId)
        .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, id > kScalarId)
        .finalized();
  }
  Descriptor stored(const gpu::Array4 &array, int64_t buffer) {
    return tensor(array, dtype, buffers.emplace_back(buffer));
  }
  Descriptor unstored(const gpu::Array4 &array) {
    return tensor(array, computeType(dtype), ++lastId);
  }

  void addPointwise(cudnnPointwiseMode_t mode, const Descriptor &x,
                    const std::optional<Descriptor> &b, const Descriptor &y) {
    Descriptor function =
        Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
            .set(CUDNN_ATTR_POINTWISE_MODE, mode)
            .set(CUDNN_ATTR_POINTWISE_MATH_PREC, typeOf(computeType(dtype)))
            .set(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_PROPAGATE_NAN)
            .finalized();
    Descriptor &step =
        steps.emplace_back(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    step.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function)
        .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x)
        .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y);
    if (b)
      step.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *b);
  }

  void setFactor(Descriptor::Name name, double value) {
    dtype == DType::F64 ? steps.back().set(name, value)
                        : steps.back().set(name, float(value));
  }

  DType dtype;
  std::vector<Descriptor> steps;
  std::vector<int64_t> buffers;
  std::optional<float> scalar;
  int64_t lastId = kScalarId;
};

struct Execution final : gpu::Routine {
  Execution(cudnnHandle_t handle, const Descriptor &plan,
            const Operations &graph)
      : handle(handle), plan(plan), ids(graph.buffers), scalar(graph.scalar) {
    workspaceBytes =
        plan.list<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 1).front();
    if (scalar)
      ids.push_back(Operations::kScalarId);
  }

  void run(std::span<void *const> buffers, void *workspace) const override {
    float value = scalar.value_or(0);
    std::vector<void *> addresses(ids.size());
    std::ranges::transform(ids, addresses.begin(), [&](int64_t id) {
      return id == Operations::kScalarId ? &value : buffers[id];
    });
    Descriptor pack =
        Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
            .setList<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
            .setList<void *>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, addresses)
            .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace)
            .finalized();
    verify(cudnnBackendExecute(handle, plan.get(), pack.get()));
  }

  cudnnHandle_t handle;
  Descriptor plan;
  std::vector<int64_t> ids;
  std::optional<float> scalar;
};

struct GridGenerator final : gpu::Routine {
  GridGenerator(cudnnHandle_t handle, const gpu::AffineGrid &p)
      : handle(handle),
        transformer(own(verify, cudnnDestroySpatialTransformerDescriptor,
                        cudnnCreateSpatialTransformerDescriptor)) {
    std::array sizes{p.batch, 1, p.height, p.width};
    verify(cudnnSetSpatialTransformerNdDescriptor(
        transformer.get(), CUDNN_SAMPLER_BILINEAR, typeOf(p.dtype),
        sizes.size(), sizes.data()));
  }

  void run(std::span<void *const> buffers, void *) const override {
    verify(cudnnSpatialTfGridGeneratorForward(handle, transformer.get(),
                                              buffers[0], buffers[1]));
  }

  cudnnHandle_t handle;
  std::shared_ptr<cudnnSpatialTransformerStruct> transformer;
};

class Graphs final : public Cudnn {
public:
  Graphs(cudaStream_t stream, Search search)
      : handle(own(verify, cudnnDestroy, cudnnCreate)), search(search) {
    verify(cudnnSetStream(handle.get(), stream));
  }

  Graphs(const std::string &description, Search search)
      : card(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR), search(search) {
    card->setList<char>(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, description)
        .finalized();
  }

  Candidates find(const gpu::Convolution &p) override {
    Operations graph{p.dtype};
    Descriptor window =
        Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
            .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, typeOf(computeType(p.dtype)))
            .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
            .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, int64_t{2})
            .setList<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, p.strides)
            .setList<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS, p.dilations)
            .setList<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, p.padding)
            .setList<int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, p.padding)
            .finalized();
    p.isBackward ? addBackward(graph, p, window) : addForward(graph, p, window);
    // Compiling an engine takes about a second, and a pass of our own stands
    // in.
    return candidatesFor(graph, /*mayCompile=*/search.most > 1);
  }

  Candidates find(const gpu::Attention &p) override {
    Operations graph{.dtype = p.dtype, .scalar = p.scale};
    graph.steps.emplace_back(CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, graph.stored(p.q, 0))
        .set(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, graph.stored(p.k, 1))
        .set(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, graph.stored(p.v, 2))
        .set(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, graph.stored(p.out, 3))
        .set(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC,
             graph.tensor({{1, 1, 1, 1}, {1, 1, 1, 1}}, DType::F32,
                          Operations::kScalarId));
    if (search.most > 1)
      return candidatesFor(graph, /*mayCompile=*/true);

    // Its engines are compiled for each shape, so their plans are kept on disk.
    std::string key = message(p.dtype, " ", std::bit_cast<uint32_t>(p.scale));
    for (const gpu::Array4 &array : {p.q, p.k, p.v, p.out})
      key += message(Dims(array.sizes), Dims(array.strides));
    std::string name =
                    message("attention-", std::hash<std::string>()(key), "-sm",
                            search.architecture, "-cudnn", cudnnGetVersion()),
                stored = readCached(name);
    if (Descriptor plan = emptyPlan();
        !stored.empty() &&
        plan.trySetting(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION,
                        stored) &&
        plan.tryToFinalize())
      return {std::make_shared<Execution>(handle.get(), plan, graph)};
    Candidates found = candidatesFor(graph, /*mayCompile=*/true);
    if (!found.empty())
      writeCached(name, static_cast<Execution &>(*found[0]).plan.text(
                            CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION));
    return found;
  }

  Candidates find(const gpu::AffineGrid &p) override {
    return {std::make_shared<GridGenerator>(handle.get(), p)};
  }

private:
  Descriptor emptyPlan() const {
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    return card ? plan.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, *card)
                : plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle.get());
  }

  static void addBackward(Operations &graph, const gpu::Convolution &p,
                          const Descriptor &window) {
    graph.steps
        .emplace_back(
            CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, window)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, graph.stored(p.y, 0))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, graph.stored(p.w, 1))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
             graph.stored(p.x, 4));
    graph.setFactor(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, 1);
    graph.setFactor(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, 0);
  }

  /// The steps come in the order that cuDNN's precompiled engines match.
  static void addForward(Operations &graph, const gpu::Convolution &p,
                         const Descriptor &window) {
    int stepsLeft = 1 + p.hasZ + p.hasBias + p.hasRelu;
    auto nextResult = [&] {
      return --stepsLeft ? graph.unstored(p.y) : graph.stored(p.y, 4);
    };
    Descriptor value = nextResult();
    graph.steps
        .emplace_back(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, graph.stored(p.x, 0))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, graph.stored(p.w, 1))
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, value);
    graph.setFactor(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1);
    graph.setFactor(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0);

    auto apply = [&](cudnnPointwiseMode_t mode,
                     const std::optional<Descriptor> &other) {
      Descriptor before = std::exchange(value, nextResult());
      graph.addPointwise(mode, before, other, value);
    };
    int64_t channels = p.y.sizes[1], pixel = p.y.strides[1] == 1 ? channels : 1;
    if (p.hasZ)
      apply(CUDNN_POINTWISE_ADD, graph.stored(p.y, 2));
    if (p.hasBias)
      apply(
          CUDNN_POINTWISE_ADD,
          graph.stored({{1, channels, 1, 1}, {channels, 1, pixel, pixel}}, 3));
    if (p.hasRelu)
      apply(CUDNN_POINTWISE_RELU_FWD, std::nullopt);
  }

  bool isAllowed(const Descriptor &config, DType dtype, bool mayCompile) const {
    Descriptor engine = config
                            .children(CUDNN_ATTR_ENGINECFG_ENGINE,
                                      CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
                            .front();
    auto changesResults = [&](cudnnBackendNumericalNote_t note) {
      return note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
             note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
             note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
             (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && dtype == DType::F32 &&
              !search.allowsTf32);
    };
    return std::ranges::none_of(engine.list<cudnnBackendNumericalNote_t>(
                                    CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                    CUDNN_NUMERICAL_NOTE_TYPE_COUNT),
                                changesResults) &&
           (mayCompile ||
            !std::ranges::count(engine.list<cudnnBackendBehaviorNote_t>(
                                    CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE,
                                    CUDNN_BEHAVIOR_NOTE_TYPE_COUNT),
                                CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION));
  }

  Candidates candidatesFor(const Operations &operations,
                           bool mayCompile) const {
    constexpr int64_t kMostConfigs = 64;
    Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    if (handle)
      graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle.get());
    if (!std::ranges::all_of(operations.steps, &Descriptor::tryToFinalize) ||
        !graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations.steps)
             .tryToFinalize())
      return {};

    Candidates found;
    for (cudnnBackendHeurMode_t mode :
         {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      // The fallback engines are slow: two passes are better than one of those.
      Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
      if (card)
        heuristics.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *card);
      if (!found.empty() ||
          (mode == CUDNN_HEUR_MODE_FALLBACK && operations.steps.size() > 1) ||
          !heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
               .set(CUDNN_ATTR_ENGINEHEUR_MODE, mode)
               .tryToFinalize())
        continue;
      for (const Descriptor &config : heuristics.children(
               CUDNN_ATTR_ENGINEHEUR_RESULTS,
               CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, kMostConfigs)) {
        Descriptor plan = emptyPlan();
        if (found.size() == search.most ||
            !isAllowed(config, operations.dtype, mayCompile) ||
            !plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config)
                 .tryToFinalize())
          continue;
        if (auto execution =
                std::make_shared<Execution>(handle.get(), plan, operations);
            execution->workspaceBytes <= kMaxWorkspace)
          found.push_back(execution);
      }
    }
    return found;
  }

  /// One of these two.
  std::shared_ptr<cudnnContext> handle;
  std::optional<Descriptor> card;
  Search search;
};

} // namespace

std::unique_ptr<Cudnn> Cudnn::create(cudaStream_t stream, Search search) {
  return std::make_unique<Graphs>(stream, search);
}

std::unique_ptr<Cudnn> Cudnn::forCard(const std::string &description,
                                      Search search) {
  return std::make_unique<Graphs>(description, search);
}

void Cudnn::checkVersion(size_t version) {
  require(version >= 91301, "cuDNN is ", version / 10000, ".",
          version / 100 % 100, ".", version % 100, ", and pirc needs 9.13.1");
}
