#include "terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "report/live_view.hpp"

namespace zeleak::command {

Terminal::Terminal() {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP}) sigaddset(&watched, signal);
  sigprocmask(SIG_BLOCK, &watched, nullptr);
  signals_ = os::Descriptor::adopt(signalfd(-1, &watched, SFD_CLOEXEC), "signalfd");
  enter();
}

Terminal::~Terminal() { leave(); }

void Terminal::enter() {
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) {
    original_ = modes;
    modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  }
  os::write_all(STDOUT_FILENO, "\x1b[?1049h\x1b[?25l");  // the alternate screen, with no cursor
}

void Terminal::leave() const {
  os::write_all(STDOUT_FILENO, "\x1b[?25h\x1b[?1049l");
  if (original_) tcsetattr(STDIN_FILENO, TCSANOW, &*original_);
}

Terminal::Size Terminal::size() {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row == 0 || window.ws_col == 0) return {24, 80};
  return {window.ws_row, window.ws_col};
}

void Terminal::draw(const std::vector<std::string>& lines) {
  // Over the old picture, and not after clearing it, which flickers. The last column stays free, so nothing wraps.
  const std::size_t columns = size().columns - 1;
  std::string frame = "\x1b[H";
  for (const std::string& line : lines) {
    frame += (&line == lines.data() ? "" : "\r\n") + fitted(line, columns) + "\x1b[K";
  }
  os::write_all(STDOUT_FILENO, frame + "\x1b[J");
}

bool Terminal::wait(double seconds) {
  std::array<pollfd, 2> sources{{{signals_.get(), POLLIN, 0}, {original_ ? STDIN_FILENO : -1, POLLIN, 0}}};
  poll(sources.data(), sources.size(), static_cast<int>(std::max(seconds, 0.0) * 1000) + 1);
  if (char key = 0; sources[1].revents != 0) return read(STDIN_FILENO, &key, 1) == 1 && key != 'q' && key != 'Q';

  signalfd_siginfo signal{};
  if (sources[0].revents == 0 || read(signals_.get(), &signal, sizeof signal) <= 0) return true;
  if (signal.ssi_signo == SIGTSTP) {
    leave();
    std::raise(SIGSTOP);
    enter();
  }
  return signal.ssi_signo == SIGTSTP || signal.ssi_signo == SIGWINCH;
}

}  // namespace zeleak::command
