#include "pirc/Dialect/PdOp/Locations.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "pirc/Support/Message.h"

using namespace mlir;
using namespace pirc;

static constexpr StringLiteral kHelper = "helper", kChannelsLast = "nhwc";

static Location annotate(Location loc, Attribute note) {
  return FusedLoc::get(loc.getContext(), {loc}, note);
}

Location pd::helperLoc(Location loc) {
  return annotate(loc, StringAttr::get(loc.getContext(), kHelper));
}

Location pd::channelsLastLoc(Location loc) {
  return annotate(loc, StringAttr::get(loc.getContext(), kChannelsLast));
}

Location pd::numberedLoc(Location loc, unsigned index) {
  return annotate(loc,
                  IntegerAttr::get(IndexType::get(loc.getContext()), index));
}

std::optional<pd::Origin> pd::originOf(Location loc) {
  bool channelsLast = false;
  for (auto fused = dyn_cast<FusedLoc>(loc);
       fused && !fused.getLocations().empty();
       fused = dyn_cast<FusedLoc>(fused.getLocations().back())) {
    if (auto index = dyn_cast_if_present<IntegerAttr>(fused.getMetadata()))
      return Origin{static_cast<unsigned>(index.getInt()), channelsLast};
    if (auto note = dyn_cast_if_present<StringAttr>(fused.getMetadata())) {
      if (note == kHelper)
        break;
      channelsLast |= note == kChannelsLast;
    }
  }
  return std::nullopt;
}

SmallVector<pd::SourceName> pd::sourceNamesOf(Location loc) {
  SmallVector<SourceName> names;
  loc->walk([&](Location inner) {
    if (auto name = dyn_cast<NameLoc>(inner)) {
      auto [value, layer] = name.getName().strref().split(" in ");
      names.push_back({value, layer});
    }
    return WalkResult::advance();
  });
  return names;
}

std::string pd::describe(Location loc) {
  auto file = loc->findInstanceOf<FileLineColLoc>();
  std::string text = file ? file.getFilename().str() : "<unknown>";
  if (file && file.getLine() != 0)
    return message(text, ":", file.getLine(), ":", file.getColumn());
  if (auto name = loc->findInstanceOf<NameLoc>())
    text += ": " + name.getName().str();
  return text;
}

std::string pd::describe(const Diagnostic &diagnostic) {
  static constexpr std::string_view kSeverities[] = {"note", "warning", "error",
                                                     "remark"};
  std::string text =
      message(describe(diagnostic.getLocation()), ": ",
              kSeverities[static_cast<size_t>(diagnostic.getSeverity())], ": ",
              diagnostic.str());
  for (const Diagnostic &note : diagnostic.getNotes())
    text += "\n" + describe(note);
  return text;
}
