#include "pirc/Support/Brackets.h"

#include "pirc/Support/Limits.h"
#include "pirc/Support/Message.h"

using std::string_view;

void pirc::requireShallow(string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    string_view rest = text.substr(at);
    if (rest.starts_with('"')) {
      for (++at; at < text.size() && text[at] != '"'; ++at)
        at += text[at] == '\\';
    } else if (rest.starts_with("//")) {
      at += std::min(rest.find_first_of("\r\n"), rest.size());
    } else if (rest.starts_with("->")) {
      ++at;
    } else if (string_view(")]}>").find(text[at]) != string_view::npos) {
      depth = std::max(depth - 1, 0);
    } else if (string_view("([{<").find(text[at]) != string_view::npos &&
               ++depth > kMaxBrackets) {
      fail("its brackets nest more than ", kMaxBrackets, " deep in line ",
           1 + std::ranges::count(text.substr(0, at), '\n'));
    }
  }
}
