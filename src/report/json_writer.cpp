#include <nlohmann/json.hpp>

#include "analysis/gate.hpp"
#include "analysis/sites.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"
#include "report/formats.hpp"
#include "report/json_names.hpp"
#include "report/json_stream.hpp"

namespace zeleak {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Stack& stack) {
  Json frames = Json::array();
  for (const Frame& frame : stack) {
    frames.push_back({{"function", frame.function.str()},
                      {"file", frame.file.str()},
                      {"line", frame.line},
                      {"module", frame.module.str()},
                      {"offset", frame.offset}});
    if (!frame.source.empty()) frames.back()["source"] = frame.source.str();
    if (frame.language != Language::native) {
      frames.back()["language"] = kLanguageNames.at(static_cast<std::size_t>(frame.language));
    }
  }
  return frames;
}

Json json_of(const MemoryUser& user) {
  Json json = {{"bytes", user.amount.bytes}, {"count", user.amount.count}, {"kind", name_of(user.kind)}};
  if (user.usage == Usage::used) json["function"] = user.function;
  if (user.kind == Kind::pool_block) json["pool"] = user.pool;
  if (user.usage == Usage::idle) json["idle"] = true;
  if (user.usage == Usage::rest) json["rest"] = true;
  if (!user.labels.empty()) json["labels"] = user.labels;
  json["stack"] = json_of(user.stack);
  return json;
}

Json json_of(const std::vector<MemoryUser>& users) {
  Json json = Json::array();
  for (const MemoryUser& user : users) json.push_back(json_of(user));
  return json;
}

Json json_of(const Ending& ending) {
  Json json = {{"how", kEndingNames[static_cast<std::size_t>(ending.how)]}};
  if (ending.how == Ending::How::exit) json["status"] = ending.number;
  if (ending.how == Ending::How::signal) json["signal"] = ending.number;
  return json;
}

Json json_of(const Process::Counts& counts) {
  Json json = Json::object();
  for (const auto& [name, count] : counts) json[name] = count;
  return json;
}

Json json_of(const Process& process) {
  Json json = {{"pid", process.pid},
               {"host", process.host},
               {"rank", process.rank ? Json(*process.rank) : Json()},
               {"command", process.command},
               {"end", json_of(process.ending)},
               {"calls", json_of(process.calls)},
               {"kinds", Json::object()}};
  for (const auto& [kind, counts] : process.kinds) {
    json["kinds"][std::string(name_of(kind))] = {{"created", counts.created},
                                                 {"destroyed", counts.destroyed},
                                                 {"live", counts.live.count},
                                                 {"live_bytes", counts.live.bytes}};
  }
  if (const auto [checked, unchecked, partial] = process.launches; checked + unchecked != 0) {
    json["launches"] = {{"checked", checked}, {"unchecked", unchecked}};
  }
  if (!process.logs.empty()) json["logs"] = json_of(process.logs);
  for (const auto& [name, pool] : process.pools) {
    json["pools"].push_back({{"name", name},
                             {"blocks", pool.used.count},
                             {"used", pool.used.bytes},
                             {"cached", pool.cached()},
                             {"reserved", pool.reserved}});
  }
  if (process.peaks) {
    Json& peaks = json["peaks"] = Json::array();
    for (const Peak& peak : *process.peaks) {
      peaks.push_back({{"device", peak.device ? Json(*peak.device) : Json()},
                       {"bytes", peak.bytes},
                       {"sites", json_of(peak.sites)}});
    }
  }
  if (process.peak) json["peak"] = {{"objects", process.peak->count}, {"bytes", process.peak->bytes}};
  for (const Moment& moment : process.timeline) {
    json["timeline"].push_back({moment.milliseconds, moment.live.count, moment.live.bytes});
  }
  for (const Band& band : process.bands) json["bands"].push_back({{"site", json_of(band.site)}, {"bytes", band.bytes}});
  return json;
}

Json json_of(const Injected& injected) {
  return {{"function", injected.function},
          {"call", injected.call},
          {"command", injected.command},
          {"stack", json_of(injected.stack)}};
}

Json json_of(const TouchedBytes& access) {
  Json json = {{"by", kByNames.at(static_cast<std::size_t>(access.by))},
               {"write", access.is_write},
               {"size", access.size},
               {"offset", access.offset},
               {"allocated", access.allocated}};
  if (access.has_work_item()) json["work_item"] = access.work_item;
  if (access.by == channel::By::kernel) json["kernel"] = access.kernel;
  if (const auto& earlier = access.earlier) {
    json["earlier"] = {{"by", kByNames.at(static_cast<std::size_t>(earlier->by))}, {"write", earlier->is_write}};
    if (earlier->by == channel::By::kernel) json["earlier"]["kernel"] = earlier->kernel;
  }
  if (access.problem) json["problem"] = kProblemNames.at(static_cast<std::size_t>(*access.problem));
  return json;
}

Json json_of(const Finding& finding, const Report& report) {
  Json json = {{"type", name_of(finding.type)},
               {"severity", name_of(finding.severity())},
               {"layer", name_of(layer_of(finding.kind))},
               {"kind", name_of(finding.kind)},
               {"function", finding.function},
               {"count", finding.amount.count},
               {"bytes", finding.amount.bytes},
               {"indirect", finding.parent.has_value()},
               {"suppressed", finding.is_suppressed()},
               {"fingerprint", fingerprint(finding)},
               {"processes", Json::array()},
               {"counts", Json::array()}};
  std::set<int> ranks;
  for (const Share& share : finding.shares) {
    json["processes"].push_back(share.process);
    json["counts"].push_back(share.count);
    if (const auto rank = report.processes[share.process].rank) ranks.insert(*rank);
  }
  if (!ranks.empty()) json["ranks"] = ranks;
  if (finding.parent) json["parent"] = *finding.parent;
  const bool counts_objects = finding.type == FindingType::leak || finding.type == FindingType::growth;
  if (finding.kind == Kind::pool_block && (counts_objects || !finding.pool.empty())) json["pool"] = finding.pool;
  if (finding.is_held()) json["held"] = true;
  const Finding* holder = &finding;
  while (holder->is_held()) holder = &report.findings[*holder->parent];
  if (holder->ownership == Ownership::cached) json["cached"] = true;
  if (finding.slab) json["slab"] = true;
  if (finding.outlived_parent) json["outlived_parent"] = true;
  if (finding.live_when_ended) json["live_when_ended"] = true;
  if (finding.is_in_baseline()) json["in_baseline"] = true;
  if (!finding.suppressed_by.empty()) json["suppressed_by"] = valid_utf8(finding.suppressed_by);
  if (!finding.devices.empty()) json["devices"] = finding.devices;
  if (!finding.names.empty()) json["names"] = finding.names;
  if (!finding.labels.empty()) json["labels"] = finding.labels;
  if (!finding.held_by.empty()) json["held_by"] = finding.holder();
  if (finding.lost_reference) json["lost_reference"] = true;
  if (!finding.detail.empty()) json["detail"] = finding.detail;
  if (finding.access) json["access"] = json_of(*finding.access);
  json["stack"] = json_of(finding.stack);
  for (const auto& [title, stack] : finding.related) json[std::string(row_of(title).field)] = json_of(stack);
  if (!finding.holders.empty()) json["holders"] = json_of(finding.holders);
  if (finding.injected) json["injected"] = json_of(*finding.injected);
  return json;
}

// One item a line, each made and dropped in turn: a tree of the whole report would be ten times its size.
template <class Items, class Convert>
void append_list(std::ostream& out, std::string_view name, const Items& items, Convert convert) {
  out << ",\n  \"" << name << "\": [";
  Separator comma;
  for (const auto& item : items) out << comma << "\n    " << Json(convert(item)).dump();
  out << (items.empty() ? "]" : "\n  ]");
}

Json json_of(const Criteria& criteria) {
  Json types = Json::array();
  for (const FindingTypeRow& row : kFindingTypes) {
    if (criteria.fail_on[index_of(row.type)]) types.push_back(name_of(row.type));
  }
  if (criteria.fail_on_blocks) types.push_back(name_of(Kind::pool_block));
  Json json = {
      {"fail_on", types}, {"allow_idle", criteria.allow_idle}, {"default_suppressions", criteria.default_suppressions}};
  for (const std::string& pattern : criteria.allocators) json["alloc_fn"].push_back(valid_utf8(pattern));
  return json;
}

}  // namespace

void write_json(std::ostream& out, const Report& report, const Options& /*options*/) {
  Json head = {{"schema", kSchemaVersion}, {"zeleak", ZELEAK_VERSION}, {"verdict", name_of(report.verdict)}};
  if (report.program) head["program"] = json_of(*report.program);
  out << trimmed(left_open(head.dump(2)));
  Json layers = Json::array();
  for (const Layer layer : kAllLayers) {
    if (report.layers[index_of(layer)]) layers.push_back(name_of(layer));
  }
  out << ",\n  \"layers\": " << layers.dump();
  if (report.criteria) out << ",\n  \"criteria\": " << json_of(*report.criteria).dump();

  append_list(out, "gaps", report.gaps, valid_utf8);
  append_list(out, "notes", report.notes, valid_utf8);
  append_list(out, "processes", report.processes, [](const Process& process) { return json_of(process); });
  append_list(out, "findings", report.findings, [&](const Finding& finding) { return json_of(finding, report); });
  append_list(out, "rules", report.rules, [](const RuleUse& use) {
    return Json{{"rule", valid_utf8(use.rule)},
                {"origin", valid_utf8(use.origin)},
                {"suppressed", use.suppressed},
                {"excess", use.excess}};
  });
  append_list(out, "gone", report.gone, [](const Finding& finding) {
    return Json{{"type", name_of(finding.type)},
                {"kind", name_of(finding.kind)},
                {"function", finding.function},
                {"count", finding.amount.count},
                {"fingerprint", fingerprint(finding)}};
  });
  append_list(out, "gave_up", report.gave_up, [](const Injected& injected) { return json_of(injected); });
  out << "\n}\n";
}

}  // namespace zeleak
