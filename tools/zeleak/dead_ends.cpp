#include "dead_ends.hpp"

#include <sys/stat.h>

#include "loaders.hpp"

namespace zeleak::command {
namespace {

std::string why_not_preloaded(const std::string& program) {
  const std::string path = found_on_path(program);
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0) {
    return program + " is setuid or setgid, and the dynamic linker ignores LD_PRELOAD in such a program";
  }
  return is_static(path) ? program + " is statically linked, so nothing can be preloaded into it" : "";
}

std::string note_on_loader(ProgramFiles files, const Options& options) {
  // Without a sign of SYCL, an old loader is not the likely cause.
  files.links_loader = true;
  const std::string trouble = trouble_with_loader(files);
  if (trouble.empty() || (options.replaces_drivers() && !other_loader(files).empty())) return "";
  return trouble + "; " + remedy_for_loader(options.replaces_drivers());
}

std::string why_idle(const Report& report, const std::vector<std::string>& command, const Options& options) {
  if (std::string cause = why_not_preloaded(command.front()); !cause.empty() && report.processes.empty()) return cause;
  const ProgramFiles files = files_of(command);
  if (files.lacks_sycl) {
    return "the program's SYCL runtime was not found; put the folder of libsycl.so on LD_LIBRARY_PATH";
  }
  if (std::string note = note_on_loader(files, options); !note.empty()) return note;
  // SYCL looks for a driver's file before it makes any call.
  if (!files.sycl_folder.empty() && !options.replaces_drivers()) {
    return "SYCL used no Level Zero device; on a machine with no GPU, use --simulate-kernels or --simulate";
  }
  if (!report.processes.empty()) return "Level Zero found no driver; on a machine with no GPU, use --simulate";
  return "no process made a Level Zero call, unless it had dropped LD_PRELOAD; --allow-idle lets such a run pass";
}

}  // namespace

void explain_dead_end(Report& report, const std::vector<std::string>& command, const Options& options) {
  if (!report.traced && report.gaps.empty()) return report.notes.push_back(why_idle(report, command, options));
  if (!report.program || !report.program->is_failure()) return;
  const ProgramFiles files = files_of(command);
  std::string note = files.sycl_folder.empty() ? "" : note_on_loader(files, options);
  if (!note.empty()) report.notes.push_back(std::move(note));
}

}  // namespace zeleak::command
