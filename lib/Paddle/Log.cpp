// Finds Paddle's printed PIR in a log.

#include "pirc/Paddle/Program.h"

using namespace pirc;
using llvm::StringRef;

static constexpr size_t kNowhere = StringRef::npos;

/// Where `(%0, %1) = ` or `() = ` starts, unless that is in a comment.
static size_t findOp(StringRef line) {
  size_t close = line.find(") = "), open = line.rfind('(', close);
  if (close == kNowhere || open == kNowhere ||
      (open + 1 != close && line[open + 1] != '%'))
    return kNowhere;
  StringRef prefix = line.take_front(open);
  bool isComment = prefix.starts_with("//") || prefix.contains(" //");
  return isComment || prefix.ends_with("->") ? kNowhere : open;
}

/// Where a block's arguments start, or the braces that end a line.
static size_t findStructure(StringRef line) {
  if (size_t at = std::min(line.find("^%"), line.find("^kw:")); at != kNowhere)
    return at;
  line = line.rtrim();
  for (StringRef braces : {"} else {", "{", "}"})
    if (StringRef prefix = line;
        prefix.consume_back(braces) && (braces != "}" || !prefix.contains('{')))
      return prefix.size();
  return kNowhere;
}

std::optional<std::string> paddle::findTextInLog(StringRef log) {
  llvm::SmallVector<StringRef> lines;
  log.split(lines, '\n');
  auto hasOp = [](StringRef line) { return findOp(line) != kNowhere; };
  auto *first = llvm::find_if(lines, hasOp);
  if (first == lines.end())
    return std::nullopt;
  // The dump reaches from the braces before its first op to those after its
  // last.
  auto *end = llvm::find_if(llvm::reverse(lines), hasOp).base();
  while (first != lines.begin() && findStructure(first[-1]) != kNowhere &&
         !first[-1].rtrim().ends_with('}'))
    --first;
  while (end != lines.end() && findStructure(*end) != kNowhere &&
         end->rtrim().ends_with('}'))
    ++end;

  std::string text(first - lines.begin(), '\n');
  for (StringRef line : llvm::make_range(first, end)) {
    size_t start = hasOp(line) ? findOp(line) : findStructure(line);
    // What may be a damaged op stays, for the parser to refuse.
    if (start == kNowhere)
      start = std::min(line.find("(%"), line.size());
    text.append(start, ' ').append(line.substr(start)).push_back('\n');
  }
  return text;
}
