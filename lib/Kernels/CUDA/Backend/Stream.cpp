#include "Backend.h"

#include <bit>
#include <cstring>
#include <map>
#include <utility>
#include <variant>

using namespace pirc;
using namespace pirc::cuda;

static size_t bytesOf(const gpu::Array4 &array, DType dtype) {
  int64_t last = 0;
  for (size_t axis = 0; axis < array.sizes.size(); ++axis)
    last += (array.sizes[axis] - 1) * array.strides[axis];
  return (last + 1) * sizeOf(dtype);
}

/// The sizes of a routine's buffers, or more.
static std::vector<size_t> bufferSizes(const gpu::Gemm &p) {
  size_t size = sizeOf(p.dtype), result = size * p.batch * p.m * p.n;
  return {size * (p.a.batchStride * (p.batch - 1) + p.m * p.k),
          size * (p.b.batchStride * (p.batch - 1) + p.k * p.n), result,
          size * p.m, result};
}

static std::vector<size_t> bufferSizes(const gpu::Convolution &p) {
  size_t x = bytesOf(p.x, p.dtype), y = bytesOf(p.y, p.dtype);
  return {p.isBackward ? y : x, bytesOf(p.w, p.dtype), y,
          p.y.sizes[1] * sizeOf(p.dtype), p.isBackward ? x : y};
}

static std::vector<size_t> bufferSizes(const gpu::Attention &p) {
  return {bytesOf(p.q, p.dtype), bytesOf(p.k, p.dtype), bytesOf(p.v, p.dtype),
          bytesOf(p.out, p.dtype)};
}

namespace {

struct CudaGraph final : gpu::Graph {
  CudaGraph(cudaGraph_t graph, cudaStream_t stream)
      : executable(own(check, cudaGraphExecDestroy,
                       cudaGraphInstantiateWithFlags, graph, 0)),
        stream(stream) {}
  void launch() const override {
    check(cudaGraphLaunch(executable.get(), stream));
  }

  std::shared_ptr<CUgraphExec_st> executable;
  cudaStream_t stream;
};

class CudaStream final : public gpu::Stream {
public:
  CudaStream(const gpu::DeviceOptions &options, int architecture,
             Kernels &kernels)
      : index(options.index), search{options.tunes ? kTunedCandidates : 1,
                                     options.allowsTf32, architecture},
        kernels(kernels) {
    Activation activation(this);
    marker = own(check, cudaEventDestroy, cudaEventCreateWithFlags,
                 cudaEventDisableTiming);
    queue = own(check, cudaStreamDestroy, cudaStreamCreateWithFlags,
                cudaStreamNonBlocking);
    pinned = own(check, cudaFreeHost, cudaHostAlloc,
                 kStagingBytes + sizeof(gpu::Fault), cudaHostAllocMapped);
    fault = new (staging() + kStagingBytes) gpu::Fault();
    check(cudaHostGetDevicePointer(&faultOnDevice, fault, 0));
    cub = createCub(queue.get());
  }

  ~CudaStream() override {
    whileEnding = {enterDevice(index), restoreContext};
    cudaStreamSynchronize(queue.get());
  }

  void follow(intptr_t other) override {
    if (other == 0)
      return check(cudaDeviceSynchronize());
    check(cudaEventRecord(marker.get(), std::bit_cast<cudaStream_t>(other)));
    check(cudaStreamWaitEvent(queue.get(), marker.get()));
  }

  std::shared_ptr<void> allocate(size_t bytes) override {
    leaveRecording();
    void *memory = nullptr;
    check(cudaMalloc(&memory, std::max<size_t>(bytes, 1)));
    // cudaFree waits for the work that may still use the memory.
    return {memory, [index = index](void *address) {
              void *before = enterDevice(index);
              cudaFree(address);
              restoreContext(before);
            }};
  }

  void upload(void *to, const void *from, size_t bytes) override {
    if (isRehearsing())
      return;
    leaveRecording();
    for (size_t done = 0, part; done < bytes; done += part, staged += part) {
      if (staged == kStagingBytes)
        synchronize();
      // In pieces, so that the device copies one while the host stages the
      // next.
      part =
          std::min({bytes - done, kStagingBytes - staged, kStagingBytes / 8});
      std::memcpy(staging() + staged, static_cast<const char *>(from) + done,
                  part);
      check(cudaMemcpyAsync(static_cast<char *>(to) + done, staging() + staged,
                            part, cudaMemcpyHostToDevice, queue.get()));
    }
  }

  void download(void *to, const void *from, size_t bytes) override {
    leaveRehearsal();
    leaveRecording();
    for (size_t done = 0, part; done < bytes; done += part) {
      part = std::min(bytes - done, kStagingBytes);
      check(cudaMemcpyAsync(staging(), static_cast<const char *>(from) + done,
                            part, cudaMemcpyDeviceToHost, queue.get()));
      wait();
      std::memcpy(static_cast<char *>(to) + done, staging(), part);
    }
  }

  void copy(void *to, const void *from, size_t bytes) override {
    if (isRehearsing())
      return;
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice,
                          queue.get()));
  }

  void wait() override {
    leaveRehearsal();
    leaveRecording();
    synchronize();
    if (fault->origin)
      throw gpu::LateError(std::exchange(*fault, {}));
  }

  void launch(const gpu::Launch &launch) override {
    if (launch.count == 0)
      return;
    if (isRehearsing())
      return kernels.prepare(launch);
    int64_t count = launch.count;
    std::array<void *, 4> arguments{const_cast<void *>(launch.body), &count,
                                    static_cast<void *>(&faultOnDevice),
                                    &origin};
    auto [width, height] = launch.blockShape();
    check(cudaLaunchKernel(kernels.find(launch), launch.blocks(),
                           dim3(width, height), arguments.data(), 0,
                           queue.get()));
  }

  std::unique_ptr<gpu::Graph> record(FunctionRef<void()> work) override {
    check(
        cudaStreamBeginCapture(queue.get(), cudaStreamCaptureModeThreadLocal));
    bool isWhole = runRecorded(work);
    cudaGraph_t graph = nullptr;
    isWhole &= cudaStreamEndCapture(queue.get(), &graph) == cudaSuccess;
    std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(
        graph, cudaGraphDestroy);
    cudaGetLastError();
    return isWhole ? std::make_unique<CudaGraph>(graph, queue.get()) : nullptr;
  }

  std::shared_ptr<gpu::Routine> plan(const gpu::Gemm &problem) override {
    return choose(cublas, problem);
  }
  std::shared_ptr<gpu::Routine> plan(const gpu::Convolution &problem) override {
    return choose(cudnn, problem);
  }
  std::shared_ptr<gpu::Routine> plan(const gpu::Attention &problem) override {
    return choose(cudnn, problem);
  }
  std::shared_ptr<gpu::Routine> plan(const gpu::AffineGrid &problem) override {
    return opened(cudnn).find(problem).front();
  }
  gpu::Collectives &collectives() override {
    leaveRehearsal();
    return *cub;
  }

private:
  static constexpr size_t kStagingBytes = size_t{8} << 20,
                          kTunedCandidates = 12;

  void *activate() override { return enterDevice(index); }
  void restore(void *before) noexcept override { restoreContext(before); }

  char *staging() const { return static_cast<char *>(pinned.get()); }

  void synchronize() {
    check(cudaStreamSynchronize(queue.get()));
    staged = 0;
  }

  /// A library takes long to start, so that waits until it is needed.
  template <class Library>
  Library &opened(std::unique_ptr<Library> &library) {
    if (!library)
      library = Library::create(queue.get(), search);
    return *library;
  }

  std::shared_ptr<gpu::Routine> fastest(const Candidates &candidates,
                                        std::vector<size_t> sizes) {
    constexpr int kTimedRuns = 5;
    sizes.push_back(kMaxWorkspace);
    std::vector<std::shared_ptr<void>> memory;
    std::vector<void *> buffers;
    for (size_t size : sizes) {
      buffers.push_back(memory.emplace_back(allocate(size)).get());
      check(cudaMemsetAsync(buffers.back(), 0, size, queue.get()));
    }
    auto start = own(check, cudaEventDestroy, cudaEventCreateWithFlags,
                     cudaEventDefault),
         end = own(check, cudaEventDestroy, cudaEventCreateWithFlags,
                   cudaEventDefault);
    std::map<float, std::shared_ptr<gpu::Routine>> byTime;
    for (const std::shared_ptr<gpu::Routine> &routine : candidates) {
      for (int run = 0; run <= kTimedRuns; ++run) {
        routine->run(std::span(buffers).first(buffers.size() - 1),
                     buffers.back());
        check(cudaEventRecord(run == 0 ? start.get() : end.get(), queue.get()));
      }
      synchronize();
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()));
      byTime.emplace(milliseconds, routine);
    }
    return byTime.begin()->second;
  }

  template <class Library, class Problem>
  std::shared_ptr<gpu::Routine> choose(std::unique_ptr<Library> &library,
                                       const Problem &problem) {
    // Networks repeat their layers. Plans own the routines, and so bound this.
    if (std::shared_ptr<gpu::Routine> known = routines[problem].lock())
      return known;
    std::erase_if(routines,
                  [](const auto &entry) { return entry.second.expired(); });
    Candidates candidates = opened(library).find(problem);
    if (candidates.empty())
      return nullptr;
    std::shared_ptr<gpu::Routine> best =
        candidates.size() == 1 ? candidates.front()
                               : fastest(candidates, bufferSizes(problem));
    routines[problem] = best;
    return best;
  }

  /// First, so that the other members end on their own device.
  std::shared_ptr<void> whileEnding;
  int index;
  Search search;
  Kernels &kernels;
  std::shared_ptr<CUevent_st> marker;
  std::shared_ptr<CUstream_st> queue;
  std::shared_ptr<void> pinned;
  size_t staged = 0;
  /// In host memory, so that looking at it costs no copy.
  gpu::Fault *fault;
  void *faultOnDevice;
  std::unique_ptr<gpu::Collectives> cub;
  std::unique_ptr<Cublas> cublas;
  std::unique_ptr<Cudnn> cudnn;
  std::map<std::variant<gpu::Gemm, gpu::Convolution, gpu::Attention>,
           std::weak_ptr<gpu::Routine>>
      routines;
};

} // namespace

std::unique_ptr<gpu::Stream>
cuda::createStream(const gpu::DeviceOptions &options, int architecture,
                   Kernels &kernels) {
  return std::make_unique<CudaStream>(options, architecture, kernels);
}
