#include "pirc/Paddle/Log.h"

#include "pirc/Paddle/Program.h"
#include "pirc/Support/Message.h"
#include "llvm/ADT/StringExtras.h"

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

static bool hasOp(StringRef line) { return findOp(line) != kNowhere; }

/// From the last line like "IRPrinting on builtin.module after NAME pass".
static std::string findTitle(llvm::ArrayRef<StringRef> lines) {
  for (StringRef line : llvm::reverse(lines)) {
    StringRef title = line.split("IRPrinting on ").second.split(' ').second;
    title = title.take_while(llvm::isPrint).rtrim();
    if (title.consume_back(" pass"))
      return title.str();
  }
  return "";
}

std::vector<paddle::Dump> paddle::findDumps(StringRef log) {
  if (!log.contains(") = "))
    return {};
  llvm::SmallVector<StringRef> lines;
  log.split(lines, '\n');
  const auto *end = llvm::find_if(llvm::reverse(lines), hasOp).base();
  std::vector<Dump> dumps;
  for (const auto *line = lines.begin(); line < end;) {
    const auto *first = std::find_if(line, end, hasOp);
    // The outer braces, if there are any, open with the last brace before that.
    auto before = llvm::reverse(llvm::make_range(line, first));
    auto brace = llvm::find_if(before, [](StringRef text) {
      return text.rtrim().ends_with('{') || text.rtrim().ends_with('}');
    });
    bool hasBraces = brace != before.end() && brace->rtrim().ends_with('{');
    if (hasBraces)
      first = &*brace;

    Dump dump{findTitle({line, first}),
              static_cast<size_t>(first - lines.begin())};
    int64_t open = 0;
    line = first;
    do {
      size_t start = hasOp(*line) ? findOp(*line) : findStructure(*line);
      // What may be a damaged op stays, for the parser to refuse.
      if (start == kNowhere)
        start = std::min(line->find("(%"), line->size());
      StringRef kept = line->substr(start).rtrim();
      open += kept.ends_with('{') - kept.starts_with('}');
      dump.text.append(start, ' ').append(kept).push_back('\n');
      ++line;
    } while (line != lines.end() && (open > 0 || (!hasBraces && line < end)));
    dumps.push_back(std::move(dump));
  }
  return dumps;
}

std::optional<std::string> paddle::findTextInLog(StringRef log) {
  std::vector<Dump> dumps = findDumps(log);
  require(dumps.size() < 2, "the log holds ", dumps.size(),
          " dumps; pirc-opt --dump=N picks one");
  return dumps.empty() ? std::nullopt
                       : std::optional(dumps.front().positioned());
}
