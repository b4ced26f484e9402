#include "pirc/Meta/Einsum.h"

#include "pirc/Meta/LinearOps.h"
#include "pirc/Meta/Rules.h"

#include <map>
#include <ranges>

using namespace pirc;

static constexpr std::string_view kEllipsis = "...",
                                  kEllipsisLabels = "876543210";

/// The letters before and after the ellipsis, if there is one.
static size_t lettersIn(std::string term) {
  if (size_t at = term.find(kEllipsis); at != std::string::npos)
    term.erase(at, kEllipsis.size());
  require(std::ranges::all_of(
              term, [](char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }),
          "cannot read the term '", term, "'");
  return term.size();
}

static std::string spelledOut(std::string term, size_t axes) {
  if (size_t at = term.find(kEllipsis); at != std::string::npos)
    term.replace(at, kEllipsis.size(),
                 kEllipsisLabels.substr(kEllipsisLabels.size() - axes));
  return term;
}

EinsumLabels::EinsumLabels(std::string_view equation,
                           std::span<const TensorView> tensors) {
  std::string text(equation), all;
  std::erase(text, ' ');
  size_t arrow = text.find("->"), widest = 0;
  for (auto term :
       std::views::split(std::string_view(text).substr(0, arrow), ','))
    operands.emplace_back(term.begin(), term.end());
  operands.resize(std::max<size_t>(operands.size(), 1));
  require(operands.size() == tensors.size(), "has ", tensors.size(),
          " operands for the equation '", equation, "'");
  for (size_t i = 0; i < tensors.size(); ++i) {
    size_t rank = tensors[i].rank(),
           spare = rank - std::min(rank, lettersIn(operands[i]));
    all += operands[i] = spelledOut(operands[i], spare);
    require(operands[i].size() == rank, "cannot label ", tensors[i], " as in '",
            equation, "'");
    widest = std::max(widest, spare);
  }
  if (arrow != std::string::npos) {
    lettersIn(result = text.substr(arrow + 2));
  } else {
    std::ranges::copy_if(all, std::back_inserter(result), [&](char label) {
      return label > '9' && std::ranges::count(all, label) == 1;
    });
    std::ranges::sort(result);
    result.insert(0, kEllipsis);
  }
  result = spelledOut(result, widest);
  for (char label : result)
    require(std::ranges::count(all, label) &&
                std::ranges::count(result, label) == 1,
            "cannot give the result of '", equation, "'");
}

void ops::Einsum::infer() const {
  EinsumLabels labels(equation, x);
  std::map<char, Dims> sizes;
  for (size_t i = 0; i < x.size(); ++i) {
    for (int64_t axis = 0; axis < x[i].rank(); ++axis) {
      char label = labels.operands[i][axis];
      mergeSizes(x[i].shape[axis],
                 x[i].shape[int64_t(labels.operands[i].find(label))],
                 "takes a diagonal of axes whose sizes");
      sizes[label] = broadcastShapes(sizes[label], {x[i].shape[axis]});
    }
  }
  out = {x.front().dtype};
  for (char label : labels.result)
    out.shape.append(sizes[label]);
  std::ranges::fill(call.results.subspan(1), TensorView{out.dtype, {0}});
}
