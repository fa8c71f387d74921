#include "preload/process/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/sink.h>
#include <unistd.h>

#include <mutex>

#include "api/balance_table.hpp"
#include "os/descriptor.hpp"
#include "os/locks.hpp"

namespace zeleak::preload {
namespace {

static_assert(static_cast<int>(Log::Level::off) == spdlog::level::off);

// spdlog's own sinks write through stdio, to a descriptor that the program may since have given to another file. And
// every process would pay at start-up for relocating their formatters.
class CheckedSink final : public spdlog::sinks::sink {
 public:
  explicit CheckedSink(std::function<int()> descriptor) : descriptor_(std::move(descriptor)) {}

  // With no time in it: localtime would load the time zone, which the program may want to choose later.
  void log(const spdlog::details::log_msg& message) override {
    const std::string line =
        fmt::format("zeleak[{}] {}: {}\n", getpid(), spdlog::level::to_string_view(message.level), message.payload);
    const std::lock_guard lock(mutex_);
    if (const int fd = descriptor_(); fd >= 0) os::write_all(fd, without_upper_case_leak(line));
  }
  void flush() override {}
  void set_pattern(const std::string& /*pattern*/) override {}
  void set_formatter(std::unique_ptr<spdlog::formatter> /*formatter*/) override {}

 private:
  os::Mutex mutex_;
  std::function<int()> descriptor_;
};

}  // namespace

// The logger stays out of spdlog's registry, which has a destructor.
Log::Log(const std::string& level, std::function<int()> descriptor)
    : level_(static_cast<Level>(spdlog::level::from_str(level))),
      logger_(std::make_shared<spdlog::logger>("zeleak", std::make_shared<CheckedSink>(std::move(descriptor)))) {
  logger_->set_level(static_cast<spdlog::level::level_enum>(level_));
  logger_->set_error_handler([](const std::string& /*message*/) {});  // the default one writes to descriptor 2
}

void Log::write(Level level, std::string_view message) const {
  logger_->log(static_cast<spdlog::level::level_enum>(level), spdlog::string_view_t(message.data(), message.size()));
}

}  // namespace zeleak::preload
