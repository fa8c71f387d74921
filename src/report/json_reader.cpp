#include "report/json_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <functional>
#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "analysis/gate.hpp"
#include "os/descriptor.hpp"
#include "os/text.hpp"
#include "report/formats.hpp"
#include "report/json_names.hpp"
#include "symbols/python_frames.hpp"
#include "symbols/source_lines.hpp"

namespace zeleak {
namespace {

using ParsedJson = nlohmann::json;

// A value with the path that led to it, so that an error can say where it is. An absent field is a null.
class Node {
 public:
  Node(const ParsedJson& json, const Node* parent, std::string_view key, std::size_t index = 0)
      : json_(json), parent_(parent), key_(key), index_(index) {}

  explicit operator bool() const { return !json_.is_null(); }

  [[noreturn]] void reject(std::string_view expected) const {
    throw std::runtime_error(fmt::format("{} should be {}", parent_ == nullptr ? "the report" : path(), expected));
  }

  Node operator[](std::string_view key) const {
    static const ParsedJson kAbsent;
    if (!json_.is_object()) reject("an object");
    const auto found = json_.find(key);
    return {found == json_.end() ? kAbsent : *found, this, key};
  }

  template <class T>
  [[nodiscard]] T get() const {
    if constexpr (std::is_same_v<T, bool>) {
      if (!json_.is_boolean()) reject("true or false");
    } else if constexpr (std::is_integral_v<T>) {
      const auto most = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
      // To JSON and its Schema 1.0 is a whole number too, and some tools write it so.
      const double real = json_.is_number_float() ? json_.get<double>() : -1;
      const bool is_whole = json_.is_number_unsigned() || (real >= 0 && real < 0x1p64 && std::trunc(real) == real);
      if (!is_whole || json_.get<std::uint64_t>() > most) reject("a whole number that is not negative");
    } else if (!json_.is_string()) {
      reject("a string");
    }
    return json_.get<T>();
  }

  [[nodiscard]] std::int64_t get_signed() const {
    const double real = json_.is_number() ? json_.get<double>() : NAN;
    if (!json_.is_number_integer() && (std::abs(real) >= 0x1p63 || std::trunc(real) != real)) reject("a whole number");
    return json_.get<std::int64_t>();
  }

  template <class T>
  [[nodiscard]] T get_or_default() const {
    return *this ? get<T>() : T{};
  }

  template <class Read>
  [[nodiscard]] auto list(Read read) const {
    std::vector<decltype(read(*this))> items;
    if (*this && !json_.is_array()) reject("a list");
    items.reserve(json_.size());
    for (const ParsedJson& item : json_) items.push_back(read(Node(item, this, "", items.size())));
    return items;
  }

  template <class T>
  [[nodiscard]] std::vector<T> list_of() const {
    return list([](const Node& item) { return item.get<T>(); });
  }

  // Of a list from which the objects have been taken.
  void expect_no_items_left() const {
    if (*this && (!json_.is_array() || !json_.empty())) reject("a list of objects");
  }

  template <class Visit>
  void for_each_field(Visit visit) const {
    if (*this && !json_.is_object()) reject("an object");
    for (auto field = json_.begin(); field != json_.end(); ++field) visit(field.key(), Node(*field, this, field.key()));
  }

 private:
  [[nodiscard]] std::string path() const {
    if (parent_ == nullptr) return "";
    const std::string above = parent_->path();
    return key_.empty() ? fmt::format("{}[{}]", above, index_)
                        : fmt::format("{}{}{}", above, above.empty() ? "" : ".", key_);
  }

  const ParsedJson& json_;
  const Node* parent_;
  std::string_view key_;
  std::size_t index_;
};

// Nothing for a name that only a later version knows.
template <class Enum>
std::optional<Enum> named(const Node& node, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, node.get_or_default<std::string>());
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

Stack stack_in(const Node& node) {
  Stack stack = node.list([](const Node& frame) {
    return Frame{frame["function"].get_or_default<std::string>(),
                 frame["file"].get_or_default<std::string>(),
                 frame["line"].get_or_default<unsigned>(),
                 frame["module"].get_or_default<std::string>(),
                 frame["offset"].get_or_default<std::uint64_t>(),
                 named<Language>(frame["language"], kLanguageNames).value_or(Language::native),
                 PartOf::program,
                 false,
                 as_quote(frame["source"].get_or_default<std::string>())};
  });
  mark_pythons_parts(stack);
  return stack;
}

Kind kind_in(const std::string& name, const Node& node) {
  const auto kind = kind_named(name);
  if (!kind) node.reject(fmt::format("a kind that this version knows, not {:?}", name));
  return *kind;
}

Ending ending_in(const Node& node) {
  if (!node) return {Ending::How::exit, 0};
  const auto* how = std::ranges::find(kEndingNames, node["how"].get<std::string>());
  if (how == kEndingNames.end()) return {};
  return {static_cast<Ending::How>(how - kEndingNames.begin()),
          node[node["signal"] ? "signal" : "status"].get_or_default<int>()};
}

Process::Counts counts_in(const Node& node) {
  Process::Counts counts;
  node.for_each_field(
      [&](const std::string& name, const Node& count) { counts.emplace_back(name, count.get<std::uint64_t>()); });
  return counts;
}

MemoryUser user_in(const Node& node) {
  const auto is = [&](std::string_view flag) { return node[flag].get_or_default<bool>(); };
  const auto labels = node["labels"].list_of<std::string>();
  return {.kind = node["kind"] ? kind_in(node["kind"].get<std::string>(), node["kind"]) : Kind::memory,
          .usage = is("idle")   ? Usage::idle
                   : is("rest") ? Usage::rest
                                : Usage::used,
          .function = node["function"].get_or_default<std::string>(),
          .pool = node["pool"].get_or_default<std::string>(),
          .amount = {node["count"].get_or_default<std::uint64_t>(), node["bytes"].get<std::uint64_t>()},
          .stack = stack_in(node["stack"]),
          .labels = {labels.begin(), labels.end()}};
}

Peak peak_in(const Node& node) {
  return {node["device"] ? std::optional(node["device"].get<unsigned>()) : std::nullopt,
          node["bytes"].get<std::uint64_t>(), node["sites"].list(user_in)};
}

Process process_in(const Node& node) {
  Process process{.pid = node["pid"].get<int>(),
                  .host = node["host"].get_or_default<std::string>(),
                  .command = node["command"].list_of<std::string>(),
                  .ending = ending_in(node["end"]),
                  .calls = counts_in(node["calls"]),
                  .logs = counts_in(node["logs"])};
  if (const Node launches = node["launches"]) {
    process.launches = {launches["checked"].get_or_default<std::uint64_t>(),
                        launches["unchecked"].get_or_default<std::uint64_t>()};
  }
  if (node["rank"]) process.rank = node["rank"].get<int>();
  node["kinds"].for_each_field([&](const std::string& name, const Node& counts) {
    const auto number = [&](std::string_view key) { return counts[key].get_or_default<std::uint64_t>(); };
    process.kinds.emplace_back(
        kind_in(name, counts),
        KindCounts{number("created"), number("destroyed"), {number("live"), number("live_bytes")}});
  });
  const auto pools = node["pools"].list([](const Node& pool) {
    const auto number = [&](std::string_view key) { return pool[key].get_or_default<std::uint64_t>(); };
    return std::pair(pool["name"].get<std::string>(), PoolUse{{number("blocks"), number("used")}, number("reserved")});
  });
  process.pools.insert(pools.begin(), pools.end());
  if (const Node peak = node["peak"]) {
    process.peak = {peak["objects"].get<std::uint64_t>(), peak["bytes"].get<std::uint64_t>()};
  }
  process.timeline = node["timeline"].list([](const Node& moment) {
    const auto numbers = moment.list_of<std::uint64_t>();
    if (numbers.size() < 3) moment.reject("[milliseconds, objects, bytes]");
    return Moment{numbers[0], {numbers[1], numbers[2]}};
  });
  process.bands = node["bands"].list([&](const Node& band) {
    Band read{user_in(band["site"]), band["bytes"].list_of<std::uint64_t>()};
    read.bytes.resize(process.timeline.size());
    return read;
  });
  if (node["peaks"]) process.peaks = node["peaks"].list(peak_in);
  return process;
}

Injected injected_in(const Node& node) {
  return {node["function"].get<std::string>(), node["call"].get_or_default<std::uint64_t>(), stack_in(node["stack"]),
          node["command"].get_or_default<std::string>()};
}

std::vector<Share> shares_in(const Node& node, std::uint64_t total) {
  const auto processes = node["processes"].list_of<std::uint32_t>();
  auto counts = node["counts"].list_of<std::uint64_t>();
  if (counts.size() != processes.size()) counts.assign(processes.size(), total);  // the most that any one can have
  std::vector<Share> shares;
  for (std::size_t i = 0; i < processes.size(); ++i) shares.push_back({processes[i], counts[i]});
  std::ranges::sort(shares, {}, &Share::process);
  return shares;
}

std::optional<TouchedBytes> access_in(const Node& node) {
  const auto by = node ? named<channel::By>(node["by"], kByNames) : std::nullopt;
  if (!by) return std::nullopt;
  TouchedBytes access{*by,
                      named<channel::Problem>(node["problem"], kProblemNames),
                      node["write"].get_or_default<bool>(),
                      node["size"].get_or_default<std::uint64_t>(),
                      node["offset"] ? node["offset"].get_signed() : 0,
                      node["allocated"].get_or_default<std::uint64_t>(),
                      {},
                      node["kernel"].get_or_default<std::string>()};
  if (const Node earlier = node["earlier"]) {
    access.earlier = {named<channel::By>(earlier["by"], kByNames).value_or(channel::By::kernel),
                      earlier["write"].get_or_default<bool>(), earlier["kernel"].get_or_default<std::string>()};
  }
  const auto work_item = node["work_item"].list_of<std::uint64_t>();
  std::copy_n(work_item.begin(), std::min(work_item.size(), access.work_item.size()), access.work_item.begin());
  return access;
}

Finding finding_in(const Node& node) {
  const auto type_name = node["type"].get<std::string>();
  const auto type = finding_type_named(type_name);
  if (!type) node["type"].reject(fmt::format("a type that this version knows, not {:?}", type_name));
  const auto devices = node["devices"].list_of<unsigned>();
  const auto names = node["names"].list_of<std::string>();
  const auto labels = node["labels"].list_of<std::string>();
  const auto count = node["count"].get<std::uint64_t>();
  const auto is = [&](std::string_view flag) { return node[flag].get_or_default<bool>(); };
  Finding finding{.type = *type,
                  .kind = kind_in(node["kind"].get<std::string>(), node["kind"]),
                  .function = node["function"].get<std::string>(),
                  .pool = node["pool"].get_or_default<std::string>(),
                  .amount = {count, node["bytes"].get_or_default<std::uint64_t>()},
                  .stack = stack_in(node["stack"]),
                  .shares = shares_in(node, count),
                  .devices = {devices.begin(), devices.end()},
                  .names = {names.begin(), names.end()},
                  .labels = {labels.begin(), labels.end()},
                  .lost_reference = is("lost_reference"),
                  .detail = node["detail"].get_or_default<std::string>(),
                  .access = access_in(node["access"]),
                  .holders = node["holders"].list(user_in),
                  .ownership = is("held")     ? Ownership::held
                               : is("cached") ? Ownership::cached
                                              : Ownership::leaked,
                  .slab = is("slab"),
                  .outlived_parent = is("outlived_parent"),
                  .live_when_ended = is("live_when_ended"),
                  .status = is("suppressed")    ? Status::suppressed
                            : is("in_baseline") ? Status::in_baseline
                                                : Status::open,
                  .suppressed_by = node["suppressed_by"].get_or_default<std::string>()};
  for (const StackTitleRow& row : kStackTitles) finding.relate(row.title, stack_in(node[row.field]));
  if (node["held_by"]) finding.held_by = {node["held_by"].get<std::string>()};
  if (node["parent"]) finding.parent = node["parent"].get<std::size_t>();
  if (node["injected"]) finding.injected = injected_in(node["injected"]);
  return finding;
}

// A report that someone has pruned or sorted has parent indexes that lead nowhere. Such a finding stands alone.
void drop_impossible_parents(std::vector<Finding>& findings) {
  for (std::size_t i = 0; i < findings.size(); ++i) {
    Finding& finding = findings[i];
    const bool may_have_one = finding.type == FindingType::leak || finding.type == FindingType::growth;
    const bool is_possible =
        may_have_one && finding.parent && *finding.parent < i && findings[*finding.parent].type == finding.type;
    if (!is_possible) finding.set_parent(std::nullopt);
  }
}

Criteria criteria_in(const Node& node) {
  Criteria criteria{{}, node["allow_idle"].get_or_default<bool>(), node["default_suppressions"].get_or_default<bool>()};
  // A type that only a later version knows is no reason to refuse a report that has no such finding.
  for (const std::string& name : node["fail_on"].list_of<std::string>()) {
    if (const auto type = finding_type_named(name)) criteria.fail_on.set(index_of(*type));
    if (name == name_of(Kind::pool_block)) criteria.fail_on_blocks = true;
  }
  for (const std::string& pattern : node["alloc_fn"].list_of<std::string>()) criteria.allocators.insert(pattern);
  return criteria;
}

Layers layers_in(const Node& node) {
  Layers layers;
  if (!node) layers.set(index_of(Layer::level_zero));
  for (const std::string& name : node.list_of<std::string>()) {
    if (const auto layer = layer_named(name)) layers.set(index_of(*layer));
  }
  return layers;
}

// The parser's callback. It takes each item of a report's long lists out of the tree as soon as it is whole, since a
// tree of them all would be ten times the size of the file. And it refuses a file of nothing but brackets early.
class ItemReader {
 public:
  bool operator()(int depth, ParsedJson::parse_event_t event, ParsedJson& value) {
    if (depth > kMaxJsonDepth) {
      throw std::runtime_error(fmt::format("nested deeper than the limit of {} levels", kMaxJsonDepth));
    }
    if (depth == 1 && event == ParsedJson::parse_event_t::key) list_ = value.get<std::string>();
    const bool is_item = depth == 2 && event == ParsedJson::parse_event_t::object_end;
    if (is_item && !failure_) take(value);
    return !is_item;
  }

  // An item's error waits until here, so that a file that is no report at all is called that.
  Report items() && {
    if (failure_) std::rethrow_exception(failure_);
    return std::move(report_);
  }

 private:
  void take(const ParsedJson& item) try {
    const Node root(item, nullptr, "");
    const Node list(item, &root, list_);
    const auto add = [&](auto& items, auto read) { items.push_back(read(Node(item, &list, "", items.size()))); };
    if (list_ == "processes") add(report_.processes, process_in);
    if (list_ == "findings") add(report_.findings, finding_in);
    if (list_ == "gave_up") add(report_.gave_up, injected_in);
  } catch (const std::runtime_error&) {
    failure_ = std::current_exception();
  }

  std::string list_;
  Report report_;
  std::exception_ptr failure_;
};

void check_shares(const Report& report) {
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    const std::vector<Share>& shares = report.findings[i].shares;
    if (shares.empty() || shares.back().process < report.processes.size()) continue;
    throw std::runtime_error(fmt::format("findings[{}].processes should be indexes into the list of processes", i));
  }
}

ParsedJson parse(std::string_view text, ItemReader& items) try {
  if (trimmed(text).empty()) throw std::runtime_error("the file is empty");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw std::runtime_error("it is UTF-16; save it as UTF-8");
  }
  if (text.starts_with('\0')) throw std::runtime_error("it starts with a NUL byte, so it is not JSON");
  return ParsedJson::parse(text, std::ref(items), true, /*ignore_comments=*/true);
} catch (const ParsedJson::exception& error) {
  const std::string_view cause = error.what();
  throw std::runtime_error(fmt::format("truncated, or not JSON: {:.200}", cause.substr(cause.find(' ') + 1)));
}

}  // namespace

Report parse_json_report(std::string_view text) {
  ItemReader items;
  const ParsedJson json = parse(text, items);
  if (!json.is_object() || !json.contains("schema")) {
    throw std::runtime_error("not a zeleak report: it has no \"schema\"");
  }
  const Node root(json, nullptr, "");
  if (const int schema = root["schema"].get<int>(); schema != kSchemaVersion) {
    throw std::runtime_error(fmt::format("it has schema {}, and this zeleak reads schema {}{}", schema, kSchemaVersion,
                                         schema > kSchemaVersion ? ": it is from a newer version" : ""));
  }
  for (const char* key : {"processes", "findings"}) {
    if (!root[key]) root[key].reject("a list");
  }

  for (const char* key : {"processes", "findings", "gave_up"}) root[key].expect_no_items_left();

  Report report = std::move(items).items();
  const auto verdict = root["verdict"].get<std::string>();
  const auto verdicts = {Verdict::clean, Verdict::findings, Verdict::idle, Verdict::incomplete};
  const auto* known = std::ranges::find(verdicts, verdict, [](Verdict each) { return name_of(each); });
  if (known == verdicts.end()) root["verdict"].reject("clean, findings, idle or incomplete");
  report.verdict = *known;
  check_shares(report);
  drop_impossible_parents(report.findings);
  report.traced = !report.findings.empty() || (report.verdict != Verdict::idle && !report.processes.empty());
  report.layers = layers_in(root["layers"]);
  report.gaps = root["gaps"].list_of<std::string>();
  report.notes = root["notes"].list_of<std::string>();
  if (root["program"]) report.program = ending_in(root["program"]);
  if (root["criteria"]) report.criteria = criteria_in(root["criteria"]);
  if (report.verdict == Verdict::incomplete && report.gaps.empty()) {
    report.gaps.emplace_back("a stored report is incomplete");
  }
  return report;
}

Report read_json_report(const std::string& path) {
  const std::string text = os::read_file(path, kMaxJsonBytes, os::Content::text);
  try {
    return parse_json_report(text);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace zeleak
