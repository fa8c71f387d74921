#include "report/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "analysis/gate.hpp"
#include "analysis/sites.hpp"
#include "api/balance_table.hpp"
#include "api/catalogue.hpp"
#include "os/unicode.hpp"
#include "report/access_phrases.hpp"
#include "report/crash_phrases.hpp"
#include "report/hints.hpp"
#include "report/memory_phrases.hpp"
#include "report/phrases.hpp"

namespace zeleak {
namespace {

// Select Graphic Rendition parameters (ECMA-48).
constexpr std::string_view kBold = "1";
constexpr std::string_view kDim = "2";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "1;32";
constexpr std::string_view kYellow = "1;33";

constexpr std::size_t kMostListed = 10;
constexpr std::size_t kMostHolders = 5;

enum class Quote : std::uint8_t { none, blamed_line };

class Page {
 public:
  // A name may hold the word that scripts gate on, and only leaks may set them off.
  enum class UpperCaseLeak : std::uint8_t { allowed, lowered };

  Page(std::ostream& out, const Report& report, const TextStyle& style, UpperCaseLeak word = UpperCaseLeak::allowed)
      : out_(out), report_(report), style_(style), word_(word) {}

  [[nodiscard]] bool is_empty() const { return is_empty_; }

  void line(std::string_view words, std::string_view style = "") {
    std::string text =
        style_.colour && !style.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", style, words) : std::string(words);
    out_ << (word_ == UpperCaseLeak::lowered ? without_upper_case_leak(std::move(text)) : text) << '\n';
    is_empty_ = false;
  }

  void finding(const Finding& finding) {
    const std::string where = whereabouts(finding, report_);
    const bool warns = finding.severity() == Severity::warning;
    line(fmt::format("zeleak: {}{}{}{}", warns ? "warning: " : "", headline(finding), where.empty() ? "" : ", ", where),
         warns || finding.is_only_live() ? kYellow : kRed);
    const auto launch =
        std::ranges::find_if(finding.stack, [](const Frame& each) { return each.language != Language::kernel; });
    if (launch != finding.stack.begin()) {
      stack({finding.stack.begin(), launch}, Quote::blamed_line);
      if (const std::string work_items = work_items_of(finding); !work_items.empty()) line("    " + work_items);
      if (launch != finding.stack.end()) line("    launched at:");
    }
    if (finding.type != FindingType::crash && finding.type != FindingType::hang) {
      stack({launch, finding.stack.end()}, launch == finding.stack.begin() ? Quote::blamed_line : Quote::none,
            launch - finding.stack.begin());
    }
    for (const auto& [title, frames] : finding.related) {
      if (finding.access && finding.access->problem == channel::Problem::changed) continue;  // it is the same stack
      line(fmt::format("    {}:", heading_of(title, finding)));
      stack(frames);
    }
    if (const auto function = function_named(finding.function);
        function && finding.outlived_parent && !finding.is_held()) {
      const Kind parent = row_of(*function).parent_kind;
      if (!has(parent, trait::holds_everything)) line(fmt::format("    it outlived its {}", noun_of(parent)));
    }
    if (const std::string holder = holder_words(finding); !holder.empty()) line("    " + holder);
    if (!finding.detail.empty()) line("    " + printable(finding.detail));
    for (const std::string& holder : user_lines(finding.holders, kMostHolders)) line(holder);
  }

  void hint(const Finding& finding) {
    if (const std::string words = hint_for(finding); !words.empty()) line("    hint: " + words);
  }

  void injection(const Finding& finding) {
    if (!finding.injected) return;
    const Injected& injected = *finding.injected;
    line(fmt::format("    after call {} of {} failed at:", injected.call, printable(injected.function)));
    stack(injected.stack);
    line("    reproduce: " + printable(injected.command));
  }

  void findings() {
    const std::vector<Finding>& all = report_.findings;
    std::vector<std::size_t> root(all.size());
    std::map<std::size_t, std::vector<const Finding*>> families;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto parent = shown_under(all[i], report_);
      root[i] = parent ? root[*parent] : i;
      if (all[i].is_open() && all[root[i]].is_open() && !all[i].live_when_ended) families[root[i]].push_back(&all[i]);
    }
    for (const std::size_t index : worst_of(families)) {
      std::vector<const Finding*>& family = families[index];
      line("");
      finding(all[index]);
      const auto held = std::stable_partition(family.begin(), family.end(), std::not_fn(&Finding::is_held));
      children({family.begin() + 1, held}, all[index]);
      holdings({held, family.end()});
      injection(all[index]);
      hint(all[index]);
    }
    if (style_.most_findings != 0 && families.size() > style_.most_findings) {
      line(fmt::format("\nzeleak: {} not shown; --max-findings=0 shows all, and so do --output and --html",
                       counted(families.size() - style_.most_findings, "more finding")));
    }
  }

  void crashes() {
    for (const std::string& words : crash_lines(report_)) line("zeleak: " + words, kRed);
  }

  void live_when_ended() {
    const std::vector<std::string> lines = live_when_ended_lines(report_);
    for (const std::string& words : lines) line(&words == &lines.front() ? "\nzeleak: " + words : words);
  }

  void remarks(bool with_processes) {
    skipped_by_exit();
    rules();
    baseline();
    some(report_.gave_up, [](const Injected& failure) {
      return fmt::format("zeleak: the program gave up (aborted) when call {} of {} failed, from {}", failure.call,
                         printable(failure.function), origin_of(failure.stack));
    });
    some(pool_lines(report_), [](const std::string& words) { return "zeleak: " + words; });
    endings(with_processes);
    some(report_.notes, [](const std::string& note) { return "zeleak: note: " + printable(note); });
    some(missing_debug_info(report_), [](const std::string& words) { return "zeleak: note: " + words; });
    some(report_.gaps, [](const std::string& gap) { return "zeleak: incomplete: " + printable(gap); });
  }

  void verdict() {
    constexpr std::uint64_t kSmallestOfInterest = 1 << 20;
    constexpr std::size_t kMostSites = 3;
    for (const PeakOf& highest : highest_peaks(report_)) {
      if (highest.peak->bytes < kSmallestOfInterest) continue;
      line("zeleak: " + headline(highest, report_));
      for (const std::string& site : user_lines(highest.peak->sites, kMostSites)) line(site);
    }
    if (report_.verdict == Verdict::idle) {
      line("zeleak: idle: nothing was traced", kYellow);
    } else if (report_.verdict == Verdict::incomplete) {
      line("zeleak: incomplete trace, with " + summary(report_), kYellow);
    } else {
      line("zeleak: " + summary(report_), report_.verdict == Verdict::clean ? kGreen : kRed);
    }
  }

 private:
  // As many as are shown, in the report's order.
  [[nodiscard]] std::vector<std::size_t> worst_of(
      const std::map<std::size_t, std::vector<const Finding*>>& families) const {
    std::vector<std::size_t> indexes;
    indexes.reserve(families.size());
    for (const auto& [index, family] : families) indexes.push_back(index);
    if (style_.most_findings == 0 || indexes.size() <= style_.most_findings) return indexes;
    std::ranges::stable_sort(indexes, {}, [&](std::size_t index) { return urgency_of(report_.findings[index]); });
    indexes.resize(style_.most_findings);
    std::ranges::sort(indexes);
    return indexes;
  }

  template <class Items, class Words>
  void some(const Items& items, Words words) {
    constexpr std::size_t kMost = 10 * kMostListed;
    for (std::size_t i = 0; i < std::min(items.size(), kMost); ++i) line(words(items[i]));
    if (items.size() > kMost) line(fmt::format("    ... and {} more, in the JSON report", items.size() - kMost));
  }

  void stack(const Stack& frames, Quote quote = Quote::none, std::ptrdiff_t first_number = 0) {
    const auto is_own = [](const Frame& frame) { return runtime_of(frame).empty(); };
    // A stack with none of the user's frames is shown whole. Otherwise what comes before main is left out.
    const auto last_own = std::find_if(frames.rbegin(), frames.rend(), is_own);
    const bool folds = last_own != frames.rend() && !style_.all_frames;
    const auto end = folds ? last_own.base() : frames.end();
    constexpr std::size_t kWidest = 56;
    std::size_t width = 0;
    for (auto frame = frames.begin(); frame != end; ++frame) {
      if (!folds || is_own(*frame)) width = std::max(width, std::min(function_of(*frame).size(), kWidest));
    }
    const Frame* blamed = user_frame(frames);
    for (auto frame = frames.begin(); frame != end;) {
      const auto next_own = folds ? std::find_if(frame, end, is_own) : frame;
      if (next_own != frame) {
        // Between two of the script's own lines, the interpreter's frames say nothing.
        const bool is_plumbing = frame != frames.begin() && std::all_of(frame, next_own, [](const Frame& each) {
                                   return each.language == Language::native && each.part_of == PartOf::python;
                                 });
        if (!is_plumbing) line("        ... " + fold_of({frame, next_own}), kDim);
        frame = next_own;
        continue;
      }
      line(fmt::format("    #{:<2} {:<{}}   {}", first_number + (frame - frames.begin()), function_of(*frame), width,
                       place_of(*frame)),
           &*frame == blamed     ? kBold
           : frame->in_allocator ? kDim
                                 : "");
      if (quote == Quote::blamed_line && &*frame == blamed && !frame->source.empty()) {
        line(fmt::format("        {} | {}", frame->line, source_of(*frame)));
      }
      ++frame;
    }
  }

  // `2 events, 1 device allocation (64 MiB)`
  static std::string sums_of(std::span<const Finding* const> findings) {
    std::map<std::tuple<Kind, std::string, std::string>, Finding> by_noun;
    for (const Finding* each : findings) {
      const Finding like{.kind = each->kind, .function = each->function, .pool = each->pool, .slab = each->slab};
      Finding& sum = by_noun.try_emplace({each->kind, noun_of(*each), each->pool}, like).first->second;
      sum.amount += each->amount;
      if (each->kind != Kind::sycl_kernel) {
        sum.names.insert(each->names.begin(), each->names.end());  // Level Zero's has it too
      }
    }
    std::vector<std::string> parts;
    parts.reserve(by_noun.size());
    for (const auto& [noun, sum] : by_noun) {
      parts.push_back(objects_of(sum) +
                      (sum.amount.bytes == 0 ? "" : fmt::format(" ({})", byte_size(sum.amount.bytes))));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
  }

  // Where these were made is no help: it is whichever line first needed them.
  void holdings(std::span<const Finding*> held) {
    const auto lowest = std::stable_partition(
        held.begin(), held.end(), [](const Finding* each) { return layer_of(each->kind) != Layer::level_zero; });
    if (lowest != held.begin()) line("    it holds: " + sums_of({held.begin(), lowest}));
    if (lowest != held.end()) line("    in Level Zero: " + sums_of({lowest, held.end()}));
  }

  // Folding must not hide a line of the user's: a buffer leaked under a leaked context is still a bug of its own.
  void children(std::span<const Finding* const> folded, const Finding& parent) {
    if (folded.empty()) return;
    std::map<std::string, std::map<std::string, std::uint64_t>> elsewhere;
    std::vector<std::string> origins;
    const std::string home = origin_of(parent.stack);
    for (const Finding* child : folded) {
      const std::string origin = origin_of(child->stack);
      if (origin == home) continue;
      if (!elsewhere.contains(origin)) origins.push_back(origin);
      elsewhere[origin][noun_of(*child)] += child->amount.count;
    }
    line("    with it: " + sums_of(folded));
    for (const std::string& origin : std::span(origins).first(std::min(origins.size(), kMostListed))) {
      std::vector<std::string> parts;
      for (const auto& [noun, count] : elsewhere[origin]) parts.push_back(counted(count, noun));
      line(fmt::format("        {} from {}", fmt::join(parts, ", "), origin));
    }
    if (origins.size() > kMostListed) {
      line(fmt::format("        ... and from {}", counted(origins.size() - kMostListed, "more place")));
    }
  }

  void skipped_by_exit() {
    std::vector<const Finding*> skipped;
    for (const Finding& each : report_.findings) {
      const bool may_be_variable = !each.is_held() || each.kind == Kind::sycl_queue;
      if (each.suppressed_by == kSkippedByExit && may_be_variable) skipped.push_back(&each);
    }
    if (skipped.empty()) return;
    line(fmt::format(
        "zeleak: suppressed {}, whose destructors exit() may have skipped; return from main to have them checked",
        sums_of(skipped)));
  }

  void rules() {
    for (const RuleUse& use : report_.rules) {
      std::string outcome =
          use.suppressed == 0 ? "unused rule" : fmt::format("suppressed {} by the rule", use.suppressed);
      if (use.excess != 0) outcome = fmt::format("{} match, more than the max of the rule", use.excess);
      line(fmt::format("zeleak: {} at {}: {}", outcome, printable(use.origin), printable(use.rule)));
    }
  }

  void baseline() {
    const auto known =
        std::ranges::count_if(report_.findings, [](const Finding& f) { return f.is_in_baseline() && !f.is_held(); });
    if (known != 0) {
      line(fmt::format("zeleak: {} already in the baseline", counted(static_cast<std::uint64_t>(known), "finding")));
    }
    some(report_.gone, [](const Finding& finding) {
      Finding as_it_was = finding;
      as_it_was.status = Status::failing;
      return fmt::format("zeleak: gone since the baseline: {}, in {}", headline(as_it_was), origin_of(finding.stack));
    });
  }

  // Those that the report has not begun with.
  void endings(bool with_processes) {
    const std::vector<std::string> crashes = crash_lines(report_);
    std::vector<std::string> lines;
    for (const Process& process : report_.processes) {
      const Ending& ending = process.ending;
      if (!with_processes || ending.how == Ending::How::signal ||
          (ending.how == Ending::How::exit && ending.number == 0)) {
        continue;
      }
      const std::string words = fmt::format("{} {}", name_of(process), ending_words(ending));
      if (std::ranges::count(crashes, words) == 0) lines.push_back("zeleak: " + words);
    }
    const auto& program = report_.program;
    const auto same_end = [&](const Process& p) {
      return p.ending.how == program->how && p.ending.number == program->number;
    };
    if (program && program->is_failure() && (!with_processes || std::ranges::none_of(report_.processes, same_end))) {
      lines.push_back("zeleak: the command " + ending_words(*program));
    }
    some(lines, [](const std::string& words) { return words; });
  }

  std::ostream& out_;
  const Report& report_;
  TextStyle style_;
  UpperCaseLeak word_;
  bool is_empty_ = true;
};

}  // namespace

void write_text(std::ostream& out, const Report& report, const TextStyle& style) {
  const bool shows_leak =
      std::ranges::any_of(report.findings, [](const Finding& f) { return f.type == FindingType::leak && f.is_open(); });
  const auto word = shows_leak ? Page::UpperCaseLeak::allowed : Page::UpperCaseLeak::lowered;
  const std::string table = style.table && style.single_run && report.traced ? table_of(report) : "";
  Page findings(out, report, style, word);
  if (style.single_run) findings.crashes();
  const bool has_crashed = !findings.is_empty();
  if (!has_crashed) out << table;
  findings.findings();
  findings.live_when_ended();
  if (has_crashed) out << table;

  std::ostringstream last;
  Page closing(last, report, style, word);
  closing.remarks(style.single_run);
  if (style.summary_when_silent || !findings.is_empty() || !closing.is_empty()) closing.verdict();
  const bool gap = !closing.is_empty() && !(table.empty() && findings.is_empty());
  out << (gap ? "\n" : "") << last.str();
}

std::string findings_text(const Report& report, const TextStyle& style) {
  std::ostringstream text;
  Page(text, report, style).findings();
  return text.str();
}

std::string finding_text(const Finding& finding, const Report& report, const TextStyle& style) {
  std::ostringstream text;
  Page page(text, report, style);
  page.finding(finding);
  page.injection(finding);
  page.hint(finding);
  return text.str();
}

}  // namespace zeleak
