// Changes a text's words and bracketed groups, so that it mostly still parses.

#include "Fuzzing.h"
#include "pirc/Meta/OpSchema.h"

using namespace pirc;
using llvm::StringRef;

static bool isWordPart(char c) {
  return llvm::isAlnum(c) || c == '_' || c == '-';
}

/// The first word at or after `at`, or the first that is a number.
static StringRef wordAt(StringRef text, size_t at, bool isNumber) {
  while (at > 0 && isWordPart(text[at - 1]))
    --at;
  for (StringRef rest = text.substr(at);;) {
    rest = rest.drop_until(isWordPart);
    StringRef word = rest.take_while(isWordPart);
    if (word.empty() ||
        llvm::isDigit(word.ltrim('-').empty() ? '0' : word.ltrim('-')[0]) ==
            isNumber)
      return word;
    rest = rest.drop_front(word.size());
  }
}

/// The first group in brackets at or after `at`.
static StringRef groupAt(StringRef text, size_t at, StringRef brackets) {
  StringRef rest = text.substr(text.find(brackets[0], at));
  int depth = 0;
  for (size_t i = 0; i < rest.size(); ++i) {
    depth += (rest[i] == brackets[0]) - (rest[i] == brackets[1]);
    if (depth == 0)
      return rest.take_front(i + 1);
  }
  return rest;
}

static StringRef lineAt(StringRef text, size_t at) {
  return text.slice(text.rfind('\n', at) + 1, text.find('\n', at));
}

/// A part of the text, and what to put in its place.
static std::pair<StringRef, std::string> chooseEdit(StringRef text,
                                                    fuzz::Dice &dice) {
  static const std::vector<const OpSchema *> schemas = builtinSchemas();
  static constexpr StringRef kBrackets[] = {"{}", "{}", "[]", "()"};
  size_t at = dice.below(text.size()), other = dice.below(text.size());
  StringRef brackets = dice.pick(kBrackets),
            group = groupAt(text, at, brackets);
  switch (dice.below(8)) {
  case 0:
    return {wordAt(text, at, true), std::to_string(dice.integer())};
  case 1:
    return {wordAt(text, at, true), wordAt(text, other, true).str()};
  case 2:
    return {wordAt(text, at, false), wordAt(text, other, false).str()};
  case 3: {
    size_t dot = std::min(text.find("\"1.", at), text.find("\"pd_op.", at));
    return {text.substr(dot)
                .drop_until([](char c) { return c == '.'; })
                .substr(1)
                .take_while(isWordPart),
            std::string(dice.pick(schemas)->name) + (dice.oneIn(3) ? "_" : "")};
  }
  case 4:
    return {group, groupAt(text, other, brackets).str()};
  case 5:
    return {group,
            dice.oneIn(2) ? brackets.str() : (group + "," + group).str()};
  case 6: {
    StringRef rest = text.substr(text.find(',', at));
    return {rest.take_front(rest.find_first_of(",)]}", 1)), ""};
  }
  default:
    return {lineAt(text, at), dice.oneIn(2) ? "" : lineAt(text, other).str()};
  }
}

size_t fuzz::mutateTokens(char *data, size_t size, size_t room, unsigned seed) {
  Dice dice(seed);
  if (size == 0 || dice.oneIn(4))
    return LLVMFuzzerMutate(data, size, room);
  std::string text(data, size);
  auto [part, replacement] = chooseEdit(text, dice);
  text.replace(part.data() - text.data(), part.size(), replacement);
  return text.copy(data, room);
}
