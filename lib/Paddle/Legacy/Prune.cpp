#include "Prune.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"

using namespace pirc;
using namespace pirc::paddle;

namespace {
class Liveness {
public:
  explicit Liveness(const Block &program);
  void removeDead(Block &block) const;

private:
  /// Returns whether the block holds an assertion.
  bool index(const Block &block);
  void keep(const Op &op);

  /// The op that defines each value, and which of its results or arguments.
  llvm::DenseMap<int64_t, std::pair<const Op *, size_t>> definitions;
  llvm::DenseSet<const Op *> liveOps;
  llvm::DenseSet<int64_t> liveValues;
  std::vector<int64_t> worklist;
};
} // namespace

static bool isLoop(const Op &op) { return op.name == "pd_op.while"; }

bool Liveness::index(const Block &block) {
  bool anyAsserts = false;
  for (const Op &op : block.ops) {
    bool asserts = op.name == "pd_op.assert";
    for (auto [position, result] : llvm::enumerate(op.results))
      definitions[result.id] = {&op, position};
    for (const Block &region : op.regions) {
      for (auto [position, argument] : llvm::enumerate(region.arguments))
        definitions[argument.id] = {&op, position};
      asserts |= index(region);
    }
    anyAsserts |= asserts;
    // A parameter has a record in the weight file, whether or not it is read.
    if (asserts ||
        llvm::is_contained({"pd_op.data", "pd_op.fetch", "builtin.parameter",
                            "builtin.set_parameter"},
                           op.name))
      keep(op);
  }
  return anyAsserts;
}

void Liveness::keep(const Op &op) {
  if (!liveOps.insert(&op).second)
    return;
  if (op.regions.empty())
    return llvm::append_range(worklist, op.operands);
  worklist.push_back(op.operands[0]);
  if (isLoop(op))
    worklist.push_back(op.regions[0].ops.back().operands[0]);
}

Liveness::Liveness(const Block &program) {
  index(program);
  while (!worklist.empty()) {
    int64_t id = worklist.back();
    worklist.pop_back();
    if (id == kNullValue || !liveValues.insert(id).second)
      continue;
    auto [op, position] = definitions.at(id);
    keep(*op);
    for (const Block &region : op->regions)
      worklist.push_back(region.ops.back().operands[position + isLoop(*op)]);
    if (isLoop(*op))
      worklist.insert(worklist.end(),
                      {op->operands[position + 1], op->results[position].id});
  }
}

void Liveness::removeDead(Block &block) const {
  std::vector<Op> kept;
  for (Op &op : block.ops) {
    if (op.name != "cf.yield" && !liveOps.contains(&op))
      continue;
    // Keeps the entries that go with live results, which are the last ones.
    auto keepLive = [&, results = op.results](auto &list) {
      size_t first = list.size() - results.size(), end = first;
      for (auto [position, result] : llvm::enumerate(results))
        if (liveValues.contains(result.id))
          std::swap(list[end++], list[first + position]);
      list.resize(end);
    };
    for (Block &region : op.regions) {
      removeDead(region);
      keepLive(region.ops.back().operands);
    }
    if (isLoop(op)) {
      keepLive(op.operands);
      keepLive(op.regions[0].arguments);
    }
    if (!op.regions.empty())
      keepLive(op.results);
    kept.push_back(std::move(op));
  }
  block.ops = std::move(kept);
}

void legacy::prune(Block &program) { Liveness(program).removeDead(program); }
