// graphc compare
#include "lib/io/File.h"
#include "lib/support/Json.h"
#include "tools/graphc/Commands.h"
#include "tools/graphc/Console.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace json = llvm::json;

namespace graphc::cli {
namespace {

/// What is compared of the output of `graphc bench --json`.
struct BenchRecord {
  double median = 0, p10 = 0, p90 = 0;
  bool hasSpread = true;
  /// By names such as `settings.tuned`.
  std::map<std::string, json::Value> conditions;
  /// Microseconds by source nodes, which last when kernels are renamed.
  std::map<std::string, double> profile;
};

void addConditions(BenchRecord &record, const std::string &name,
                   const json::Value &value) {
  if (const json::Object *object = value.getAsObject())
    for (const auto &[key, inner] : *object)
      addConditions(record, name + "." + key.str(), inner);
  else
    record.conditions.try_emplace(name, value);
}

void addDispatch(BenchRecord &record, const json::Object &dispatch) {
  std::vector<std::string> names;
  if (const json::Array *nodes = dispatch.getArray("nodes"))
    for (const json::Value &node : *nodes)
      if (const json::Object *fields = node.getAsObject())
        names.push_back(fields->getString("name").value_or("").str());
  std::string label = llvm::join(names, ", ");
  record.profile[label.empty() ? "(no nodes)" : label] +=
      dispatch.getNumber("us").value_or(0);
}

llvm::Expected<BenchRecord> readRecord(const std::string &path) {
  GRAPHC_EXPECT(file, io::readFile(path));
  GRAPHC_EXPECT(value, inFile(path, parseJson(file->getBuffer())));
  const json::Object *fields = value.getAsObject();
  BenchRecord record;
  for (auto [name, time] : {std::pair{"median_ms", &record.median},
                            {"p10_ms", &record.p10},
                            {"p90_ms", &record.p90}}) {
    *time = fields ? fields->getNumber(name).value_or(0) : 0;
    if (!(*time > 0 && std::isfinite(*time)))
      return makeError("{}: this is not a record of `graphc bench --json`: it "
                       "has no time \"{}\"",
                       path, name);
  }
  record.hasSpread =
      fields->getNumber("calls").value_or(kFewestCalls) >= kFewestCalls;
  for (const char *name : {"model", "inputs", "device", "dispatches", "kernels",
                           "settings", "system"})
    if (const json::Value *condition = fields->get(name))
      addConditions(record, name, *condition);
  if (const json::Array *profile = fields->getArray("profile"))
    for (const json::Value &dispatch : *profile)
      if (const json::Object *object = dispatch.getAsObject())
        addDispatch(record, *object);
  return record;
}

/// A difference counts if the middle 80% of the calls do not overlap.
const char *verdictOf(const BenchRecord &before, const BenchRecord &after) {
  if (!before.hasSpread || !after.hasSpread)
    return "unclear";
  return after.p90 < before.p10   ? "faster"
         : after.p10 > before.p90 ? "slower"
                                  : "unclear";
}

template <typename T>
struct Change {
  std::string name;
  std::optional<T> before, after;
};

template <typename T>
std::vector<Change<T>> changesOf(const std::map<std::string, T> &before,
                                 const std::map<std::string, T> &after) {
  std::map<std::string, Change<T>> all;
  for (const auto &[name, value] : before)
    all[name].before = value;
  for (const auto &[name, value] : after)
    all[name].after = value;
  std::vector<Change<T>> changes;
  for (const auto &[name, change] : all)
    if (change.before != change.after)
      changes.push_back({name, change.before, change.after});
  return changes;
}

double growthOf(const Change<double> &change) {
  return change.after.value_or(0) - change.before.value_or(0);
}

/// The largest come first. Empty unless both records have a profile.
std::vector<Change<double>> profileChanges(const BenchRecord &before,
                                           const BenchRecord &after) {
  if (before.profile.empty() || after.profile.empty())
    return {};
  auto changes = changesOf(before.profile, after.profile);
  std::ranges::sort(changes, std::greater(), [](const auto &change) {
    return std::abs(growthOf(change));
  });
  return changes;
}

template <typename T>
json::Array changesJson(const std::vector<Change<T>> &changes,
                        const std::string &unit = "") {
  json::Array entries;
  for (const auto &[name, before, after] : changes)
    entries.push_back(json::Object{
        {"name", name}, {"before" + unit, before}, {"after" + unit, after}});
  return entries;
}

void printComparison(const BenchRecord &before, const BenchRecord &after) {
  for (auto [label, record] : {std::pair{"before", &before}, {"after", &after}})
    print("{:<8} {:.3f} ms (80% of calls took {:.3f} to {:.3f})\n", label,
          record->median, record->p10, record->p90);
  print("speedup  {:.3f}x, {}\n", before.median / after.median,
        verdictOf(before, after));
  auto text = [](const std::optional<json::Value> &value) {
    return value ? llvm::formatv("{0}", *value).str() : "none";
  };
  for (const auto &change : changesOf(before.conditions, after.conditions))
    print("changed  {}: {} -> {}\n", change.name, text(change.before),
          text(change.after));

  std::vector<Change<double>> changes = profileChanges(before, after);
  if (!changes.empty())
    print("\n{:>10} {:>10} {:>10}  nodes\n", "µs before", "µs after", "change");
  auto cell = [](std::optional<double> time) {
    return time ? fmt::format("{:.1f}", *time) : "-";
  };
  for (const Change<double> &change : changes)
    print("{:>10} {:>10} {:>+10.1f}  {}\n", cell(change.before),
          cell(change.after), growthOf(change), change.name);
}

} // namespace

llvm::Error compareCommand(const Options &options) {
  GRAPHC_EXPECT(before, readRecord(options.before));
  GRAPHC_EXPECT(after, readRecord(options.after));
  if (!options.json) {
    printComparison(before, after);
    return llvm::Error::success();
  }
  printJson(json::Object{
      {"before_ms", before.median},
      {"after_ms", after.median},
      {"speedup", before.median / after.median},
      {"verdict", verdictOf(before, after)},
      {"changed", changesJson(changesOf(before.conditions, after.conditions))},
      {"profile", changesJson(profileChanges(before, after), "_us")}});
  return llvm::Error::success();
}

} // namespace graphc::cli
