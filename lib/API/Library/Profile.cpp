#include "State.h"
#include "pirc/API/Inspect.h"
#include "pirc/Meta/Steps.h"

using namespace pirc;
using namespace pirc::internal;

static ProfileEntry entryFor(const interp::Instruction &instruction,
                             const Call &call) {
  ProfileEntry entry{std::string(instruction.schema->name),
                     std::string(nameOf(instruction.backend))};
  const KernelPlan *plan = call.context->plan;
  for (std::string_view variant :
       {instruction.kernel->variant(), plan ? plan->variant : ""})
    if (!variant.empty())
      entry.kernel += message("/", variant);
  for (size_t i = 0; i < call.operands.size(); ++i)
    if (isData(call.specOf(i).role))
      entry.types += message(entry.types.empty() ? "" : ", ", call.operands[i]);
  entry.types += message(entry.types.empty() ? "-> " : " -> ", call.results[0]);
  for (const Step &step : call.steps)
    entry.op += message("+", schemaOf(step.kind).name);
  entry.location = instruction.location;
  return entry;
}

std::vector<ProfileEntry>
internal::profile(Session &session,
                  const std::map<std::string, TensorView> &inputs, int runs) {
  std::map<uint32_t, ProfileEntry> byPosition;
  std::map<uint32_t, std::vector<double>> secondsByRun;
  int run = 0;
  auto &observer = Access::interpreterOf(session).observer;
  observer = [&](const interp::Instruction &instruction, const Call &call,
                 double seconds) {
    auto [found, isNew] = byPosition.try_emplace(instruction.position);
    ProfileEntry &entry = found->second;
    if (isNew)
      entry = entryFor(instruction, call);
    entry.calls += 1.0 / runs;
    secondsByRun.try_emplace(instruction.position, runs).first->second[run] +=
        seconds;
    entry.flops += instruction.schema->countFlops(call) / runs;
  };
  // Unsets the observer, which refers to this frame, however the runs end.
  std::shared_ptr<void> guard(nullptr, [&](void *) { observer = nullptr; });
  for (; run < runs; ++run)
    session.run(inputs);
  std::vector<ProfileEntry> entries;
  entries.reserve(byPosition.size());
  for (auto &[position, entry] : byPosition) {
    std::vector<double> &seconds = secondsByRun[position];
    std::ranges::sort(seconds);
    entry.seconds = seconds[seconds.size() / 2];
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<Parallelism>
internal::profileTasks(const Model &model,
                       const std::map<std::string, TensorView> &inputs,
                       int threads, int runs) {
  Session session = Access::wrap(
      std::make_unique<SessionState>(Access::ownerOf(model), threads));
  ThreadPool::Timing timing;
  Access::stateOf(session).threads.timing = &timing;
  session.run(inputs);
  std::map<uint32_t, std::vector<Parallelism>> byPosition;
  int run = 0;
  Access::interpreterOf(session)
      .observer = [&](const interp::Instruction &instruction, const Call &,
                      double seconds) {
    Parallelism &own =
        byPosition.try_emplace(instruction.position, runs).first->second[run];
    own.alone += seconds;
    own.together += seconds - timing.work + timing.span;
    timing = {};
  };
  for (timing = {}; run < runs; ++run)
    session.run(inputs);
  std::vector<Parallelism> medians;
  for (auto &[position, times] : byPosition) {
    std::ranges::sort(times, {}, &Parallelism::together);
    medians.push_back(times[times.size() / 2]);
  }
  return medians;
}

internal::PlanProfile
internal::profilePlans(Session &session,
                       const std::map<std::string, TensorView> &inputs) {
  interp::Interpreter &interpreter = Access::interpreterOf(session);
  std::array<double, 3> trials;
  for (double &seconds : trials) {
    interpreter.forgetPlans();
    interpreter.planning = {};
    session.run(inputs);
    seconds = interpreter.planning.seconds;
  }
  std::ranges::sort(trials);
  return {trials[1], interpreter.planning.arenaBytes,
          interpreter.planning.liveBytes};
}
