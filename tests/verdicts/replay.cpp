// replay freeze LEDGER: prints the ledger's snapshot as JSON, with its frames named.
// replay exit|test: judges such a snapshot from stdin, as the report at exit or the per-test gate does.
#include <iostream>
#include <nlohmann/json.hpp>

#include "analysis/call_stacks.hpp"
#include "analysis/from_snapshot.hpp"
#include "analysis/gate.hpp"
#include "analysis/merger.hpp"
#include "options/settings.hpp"
#include "os/descriptor.hpp"
#include "report/formats.hpp"
#include "symbols/python_frames.hpp"

namespace zeleak {
namespace {

using Json = nlohmann::json;

// Enumerations are stored by name, so that a new row in the catalogue changes no stored snapshot.
template <class T>
constexpr bool kIsNamed = std::is_same_v<T, Kind> || std::is_same_v<T, FunctionId> || std::is_same_v<T, FindingType>;

// Leaves out what has its default value.
struct FieldWriter {
  Json json = Json::object();

  template <class T>
  void operator()(const char* name, const T& value) {
    if constexpr (kIsNamed<T>) {
      json[name] = name_of(value);
    } else if (value != T{}) {
      json[name] = value;
    }
  }
  template <class T>
  void operator()(const char* name, const std::optional<T>& value) {
    if (value) json[name] = *value;
  }
};

struct FieldReader {
  const Json& json;

  template <class T>
  void operator()(const char* name, T& value) const {
    if constexpr (kIsNamed<T>) {
      for (value = {}; name_of(value) != json.at(name).get<std::string>();) {
        value = static_cast<T>(index_of(value) + 1);
      }
    } else {
      value = json.value(name, T{});
    }
  }
  template <class T>
  void operator()(const char* name, std::optional<T>& value) const {
    if (json.contains(name)) value = json.at(name).get<T>();
  }
};

#define FIELD(name) visit(#name, of.name)

void fields(ledger::ObjectGroup& of, auto& visit) {
  FIELD(function), FIELD(kind), FIELD(stack), FIELD(name), FIELD(device), FIELD(ignored), FIELD(outlived_parent);
  FIELD(parent), FIELD(related), FIELD(relation), FIELD(by_runtime), FIELD(with_scratch), FIELD(awaited_by_runtime);
  FIELD(is_latest), FIELD(is_reserve), FIELD(pool), FIELD(reserve_of), FIELD(count), FIELD(bytes), FIELD(largest);
  FIELD(labels);
}

void fields(ledger::Error& of, auto& visit) {
  FIELD(count), FIELD(stack), FIELD(created_stack), FIELD(destroyed_stack), FIELD(function), FIELD(type), FIELD(kind);
}

void fields(ledger::Snapshot& of, auto& visit) {
  FIELD(is_forked), FIELD(is_worker), FIELD(has_daemons), FIELD(exit_status), FIELD(names), FIELD(process.command);
  FIELD(widest_runtime_wait), FIELD(exit_stack), FIELD(most_reserves_in_use);
}

#undef FIELD

Json json_of(auto& item) {
  FieldWriter writer;
  fields(item, writer);
  return writer.json;
}

template <class T>
T read_item(const Json& json) {
  T item;
  FieldReader reader{json};
  fields(item, reader);
  return item;
}

Json freeze(const std::string& path) {
  ledger::Snapshot snapshot = ledger::read_snapshot(os::Descriptor::open(path, 0).get());
  Json json = json_of(snapshot);
  for (ledger::ObjectGroup& group : snapshot.groups) json["groups"].push_back(json_of(group));
  for (ledger::Error& error : snapshot.errors) json["errors"].push_back(json_of(error));
  Symbolizer symbolizer(Options{});
  for (const auto& [ref, stored] : snapshot.stacks) {
    Json& frames = json["stacks"][std::to_string(ref)] = Json::array();
    for (const Frame& frame : stack_of_call(std::nullopt, stored, snapshot, symbolizer)) {
      frames.push_back({frame.function, frame.file, frame.line, frame.module, frame.language});
    }
  }
  return json;
}

class StoredNames : public Symbolizer {
 public:
  explicit StoredNames(const Json& stacks) : Symbolizer(Options{}), stacks_(stacks) {}

  Stack resolve(const ledger::StoredStack& stored, std::span<const ledger::ModuleFile> /*modules*/,
                std::string_view /*called*/) override {
    Stack stack;
    for (const Json& frame : stacks_.at(std::to_string(stored.ref))) {
      const auto text = [&](std::size_t index) { return frame[index].get<std::string>(); };
      stack.push_back({text(0), text(1), frame[2], text(3), 0, frame[4]});
    }
    mark_pythons_parts(stack);
    return stack;
  }

 private:
  const Json& stacks_;
};

void judge_frozen(const Json& json, Scope scope) {
  auto snapshot = read_item<ledger::Snapshot>(json);
  snapshot.found_driver = true;
  for (const Json& each : json.value("groups", Json())) snapshot.groups.push_back(read_item<ledger::ObjectGroup>(each));
  for (const Json& each : json.value("errors", Json())) snapshot.errors.push_back(read_item<ledger::Error>(each));
  for (const auto& each : json.at("stacks").items()) {
    const auto ref = static_cast<ledger::Ref>(std::stoul(each.key()));
    snapshot.stacks[ref].ref = ref;
  }
  const Ending ending = scope != Scope::all    ? Ending{Ending::How::running}
                        : snapshot.exit_status ? Ending{Ending::How::exit, *snapshot.exit_status}
                                               : Ending{};
  StoredNames names(json.at("stacks"));
  Merger merger;
  merger.add(report_of(snapshot, ending, names, scope));
  Report report = std::move(merger).finish();
  const Gate gate{options_from({}, Mode::command)};
  judge(report, gate);
  write_json(std::cout, report, gate.options);
}

}  // namespace
}  // namespace zeleak

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words, words + count);
  if (arguments.at(1) == "freeze") {
    std::cout << zeleak::freeze(arguments.at(2));
  } else {
    zeleak::judge_frozen(nlohmann::json::parse(std::cin),
                         arguments.at(1) == "exit" ? zeleak::Scope::all : zeleak::Scope::programs_own);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
