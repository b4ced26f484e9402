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
  // The outer braces, if there are any, open with the last brace before that.
  auto before = llvm::reverse(llvm::make_range(lines.begin(), first));
  auto brace = llvm::find_if(before, [](StringRef line) {
    return line.rtrim().ends_with('{') || line.rtrim().ends_with('}');
  });
  if (brace != before.end() && brace->rtrim().ends_with('{'))
    first = &*brace;

  const auto *end = llvm::find_if(llvm::reverse(lines), hasOp).base();
  std::string text(first - lines.begin(), '\n');
  int64_t open = 0;
  for (auto *line = first; line < end || (open > 0 && line != lines.end());
       ++line) {
    size_t start = hasOp(*line) ? findOp(*line) : findStructure(*line);
    // What may be a damaged op stays, for the parser to refuse.
    if (start == kNowhere)
      start = std::min(line->find("(%"), line->size());
    StringRef kept = line->substr(start).rtrim();
    open += kept.ends_with('{') - kept.starts_with('}');
    text.append(start, ' ').append(kept).push_back('\n');
  }
  return text;
}
