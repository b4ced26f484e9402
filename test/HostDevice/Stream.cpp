#include "Machine.h"

#include <cstring>
#include <mutex>
#include <utility>

using namespace pirc;
using namespace pirc::test;

namespace {

/// How many activations the calling thread is within.
thread_local int activations = 0;

using Queue = std::vector<std::function<void()>>;
class HostStream final : public gpu::Stream {
public:
  explicit HostStream(const gpu::Source &source)
      : source(source),
        loops(createCollectives([this](std::function<void()> work) {
          queue.push_back(std::move(work));
        })) {}

  void follow(intptr_t other) override { log("follow ", other); }

  /// As on a GPU, queued work finishes before memory is freed.
  std::shared_ptr<void> allocate(size_t bytes) override {
    leaveRecording();
    requireActive();
    log("allocate ", bytes);
    std::shared_ptr<void> memory = allocateOnDevice(bytes);
    return {memory.get(), [memory, freed = std::weak_ptr(freed)](void *) {
              if (auto list = freed.lock())
                list->push_back(memory);
            }};
  }

  void upload(void *to, const void *from, size_t bytes) override {
    if (isRehearsing())
      return;
    leaveRecording();
    expectOnDevice(to, bytes);
    queue.emplace_back(
        [to, staged = std::string(static_cast<const char *>(from), bytes)] {
          staged.copy(static_cast<char *>(to), staged.size());
        });
  }

  void download(void *to, const void *from, size_t bytes) override {
    leaveRehearsal();
    leaveRecording();
    expectOnDevice(from, bytes);
    require(!isOnDevice(to), "downloads to the device");
    queue.emplace_back([=] { std::memcpy(to, from, bytes); });
    wait();
  }

  void copy(void *to, const void *from, size_t bytes) override {
    if (isRehearsing())
      return;
    expectOnDevice(from, bytes);
    expectOnDevice(to, bytes);
    log("launch a copy");
    queue.emplace_back([=] { std::memcpy(to, from, bytes); });
  }

  void wait() override {
    leaveRehearsal();
    static std::mutex oneMachine;
    leaveRecording();
    std::lock_guard lock(oneMachine);
    Queue work = std::exchange(queue, {});
    requireActive();
    log("wait");
    if (onlyPlans()) {
      askPtxas(source, std::exchange(instantiations, {}));
      return;
    }
    compileKernels(source, std::exchange(instantiations, {}));
    withDeviceMemory([&] {
      for (const std::function<void()> &step : work)
        step();
    });
    freed->clear();
    if (fault.origin)
      throw gpu::LateError(std::exchange(fault, {}));
  }

  void launch(const gpu::Launch &given) override {
    constexpr size_t kMaxParameterBytes = 4000;
    require(given.size <= kMaxParameterBytes,
            "has a body that is too large for a kernel's parameters");
    if (given.count == 0)
      return;
    requireActive();
    log(isRehearsing() ? "prepare " : "launch ", given.type);
    if (isRehearsing())
      return;
    instantiations.push_back(given.instantiation());
    queue.emplace_back(
        [this, launch = given, text = instantiations.back(), origin = origin,
         body = std::string(static_cast<const char *>(given.body),
                            given.size)]() mutable {
          launch.body = body.data();
          runThreads(findKernel(text), launch, fault, origin);
        });
  }

  std::unique_ptr<gpu::Graph> record(FunctionRef<void()> work) override {
    struct Recording final : gpu::Graph {
      void launch() const override {
        log("graph of ", steps.size());
        target->insert(target->end(), steps.begin(), steps.end());
      }
      Queue steps, *target;
    };
    auto recording = std::make_unique<Recording>();
    recording->target = &queue;
    std::swap(queue, recording->steps);
    bool isWhole = runRecorded(work);
    std::swap(queue, recording->steps);
    return isWhole ? std::move(recording) : nullptr;
  }

  std::shared_ptr<gpu::Routine> plan(const gpu::Gemm &p) override {
    return routineFor(loopFor(p), p.hasBias || p.hasC);
  }
  std::shared_ptr<gpu::Routine> plan(const gpu::Convolution &p) override {
    askCards(p);
    return routineFor(loopFor(p), p.hasBias || p.hasZ);
  }
  std::shared_ptr<gpu::Routine> plan(const gpu::Attention &p) override {
    askCards(p);
    return routineFor(loopFor(p), false);
  }
  std::shared_ptr<gpu::Routine> plan(const gpu::AffineGrid &p) override {
    return routineFor(loopFor(p), false);
  }
  gpu::Collectives &collectives() override {
    leaveRehearsal();
    return *loops;
  }

private:
  void *activate() override {
    log("activate");
    ++activations;
    return nullptr;
  }
  void restore(void *) noexcept override {
    log("restore");
    --activations;
  }
  static void requireActive() {
    require(activations > 0, "uses a device that is not the thread's");
  }

  /// `PIRC_HOST_DEVICE_DECLINES` is "fused" or "all", to test what happens
  /// then.
  std::shared_ptr<gpu::Routine> routineFor(Loop loop, bool isFused) {
    struct Queued final : gpu::Routine {
      void run(std::span<void *const> buffers, void *workspace) const override {
        expectOnDevice(workspace, workspaceBytes, kWorkspaceAlignment);
        log("launch a routine");
        target->emplace_back(
            [loop = loop, kept = std::vector(buffers.begin(), buffers.end())] {
              loop(kept);
            });
      }
      Loop loop;
      Queue *target;
    };
    const char *declines = std::getenv("PIRC_HOST_DEVICE_DECLINES");
    if (declines && (declines == std::string_view("all") ||
                     (declines == std::string_view("fused") && isFused)))
      return nullptr;
    auto routine = std::make_shared<Queued>();
    routine->loop = std::move(loop);
    routine->target = &queue;
    routine->workspaceBytes = 1000;
    return routine;
  }

  const gpu::Source &source;
  Queue queue;
  std::vector<std::string> instantiations;
  std::shared_ptr<std::vector<std::shared_ptr<void>>> freed =
      std::make_shared<std::vector<std::shared_ptr<void>>>();
  gpu::Fault fault{};
  std::unique_ptr<gpu::Collectives> loops;
};

struct HostDevice final : gpu::Device {
  explicit HostDevice(const gpu::Source &source) : source(source) {}
  std::unique_ptr<gpu::Stream> createStream() override {
    return std::make_unique<HostStream>(source);
  }
  const gpu::Source &source;
};

} // namespace

gpu::Device *pircCreateDevice(const gpu::DeviceOptions &options) {
  return new HostDevice(*options.source);
}
