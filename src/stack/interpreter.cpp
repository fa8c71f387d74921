#include "stack/interpreter.hpp"

#include <algorithm>
#include <cstring>

namespace zeleak::stack {

// Offsets into the structures of one version, which its patch releases keep. tests/pythons runs on each.
struct PythonInterpreter::Layout {
  static constexpr int kNone = -1;

  char version[6];
  int state_frame;  // in the thread's state: its innermost frame, or the block that points to that
  int block_frame;  // in that block
  int previous;     // in a frame, as are the next four
  int code;
  int instruction;  // an index up to 3.10, and a pointer since
  int owner;
  int is_entry;
  int instructions;  // in a code object, as are the next four
  int first_traceable;
  int first_line;
  int file;  // the name comes next
  int line_table;
  int ascii_text;  // in a string
  int other_text;
  int index_bytes;
};

namespace {

using Layout = PythonInterpreter::Layout;
constexpr int kNone = Layout::kNone;

constexpr Layout kLayouts[] = {
    {"3.9.", 24, kNone, 24, 32, 104, kNone, kNone, kNone, kNone, 40, 104, 120, 48, 72, 1},
    {"3.10.", 24, kNone, 24, 32, 96, kNone, kNone, kNone, kNone, 40, 104, 120, 48, 72, 2},
    {"3.11.", 56, 8, 48, 32, 56, 69, 68, 184, 168, 72, 112, 136, 48, 72, kNone},
    {"3.12.", 56, 0, 8, 0, 56, 70, kNone, 192, 176, 68, 112, 136, 40, 56, kNone},
    {"3.13.", 72, kNone, 8, 0, 56, 70, kNone, 200, 184, 68, 112, 136, 40, 56, kNone},
    {"3.14.", 72, kNone, 8, 0, 56, 74, kNone, 208, 192, 68, 112, 136, 40, 56, kNone},
    {"3.15.", 72, kNone, 8, 0, 56, 74, kNone, 208, 192, 68, 112, 136, 40, 56, kNone},
};

// The same in all of them.
constexpr int kLength = 16;  // of a string or bytes
constexpr int kStringFlags = 32;
constexpr int kBytesData = 32;
constexpr char kOwnedByGenerator = 1;
constexpr char kFirstOwnerOfShims =
    3;  // from 3.12, a frame with no code stands for each call of the interpreter's loop

template <class T = const char*>
T at(const char* object, int offset) {
  T value;
  std::memcpy(&value, object + offset, sizeof value);
  return value;
}

}  // namespace

std::optional<PythonInterpreter> PythonInterpreter::in(const linker::ElfSymbols& symbols) {
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    return (function = reinterpret_cast<Function*>(symbols.find(name))) != nullptr;
  };
  if (symbols.find("PyPyGILState_Ensure") != nullptr) throw UnknownInterpreter("PyPy");
  const char* (*version_of)() = nullptr;
  if (!find(version_of, "Py_GetVersion")) return std::nullopt;

  const std::string_view whole = version_of();
  const std::string version(whole.substr(0, whole.find(' ')));
  if (symbols.find("_Py_DecRefShared") != nullptr) throw UnknownInterpreter("a free-threaded " + version);
  // Up to 3.12, such a build has more in every object.
  if (symbols.find("_Py_ForgetReference") != nullptr && symbols.find("Py_IsFinalizing") == nullptr) {
    throw UnknownInterpreter("a " + version + " that traces references");
  }
  const auto* layout =
      std::ranges::find_if(kLayouts, [&](const Layout& each) { return version.starts_with(each.version); });
  // The structures still change between alphas and betas.
  const bool is_known = layout != std::end(kLayouts) && version.find_first_of("ab") == std::string::npos;

  PythonInterpreter interpreter;
  interpreter.layout_ = layout;
  if (is_known && find(interpreter.thread_state_, "PyGILState_GetThisThreadState") &&
      find(interpreter.line_at_, "PyCode_Addr2Line") &&
      (find(interpreter.is_finalizing_, "Py_IsFinalizing") || find(interpreter.is_finalizing_, "_Py_IsFinalizing"))) {
    return interpreter;
  }
  throw UnknownInterpreter(version);
}

void PythonInterpreter::read_frames(std::size_t most, std::vector<RunningFrame>& frames) const {
  const Layout& layout = *layout_;
  frames.clear();
  const char* state = is_ending() ? nullptr : thread_state_();
  const char* frame = state == nullptr ? nullptr : at(state, layout.state_frame);
  // The flag is set before any state is freed, and x86-64 keeps loads in order. So if it is still clear, that read was
  // good.
  if (frame == nullptr || is_ending()) return;
  if (layout.block_frame != kNone) frame = at(frame, layout.block_frame);

  for (; frame != nullptr && frames.size() < most; frame = at(frame, layout.previous)) {
    constexpr std::uintptr_t kTagBits = 3;  // from 3.14
    const auto* code = reinterpret_cast<const char*>(at<std::uintptr_t>(frame, layout.code) & ~kTagBits);
    if (layout.owner == kNone) {
      frames.push_back({code, at<int>(frame, layout.instruction) * layout.index_bytes, true});
      continue;
    }
    const bool is_shim = frame[layout.owner] >= kFirstOwnerOfShims;
    if (!is_shim) {
      const auto offset = static_cast<int>(at(frame, layout.instruction) - (code + layout.instructions));
      // Tracebacks leave out a frame that has not begun, such as the one that checks what __init__ returns.
      const bool has_begun =
          frame[layout.owner] == kOwnedByGenerator || offset >= 2 * at<int>(code, layout.first_traceable);
      if (has_begun) frames.push_back({code, offset, false});
    }
    const bool ends_call = is_shim || (layout.is_entry != kNone && frame[layout.is_entry] != 0);
    if (ends_call && !frames.empty()) frames.back().is_entry = true;
  }
}

CodeIdentity::Text PythonInterpreter::text_of(const char* string) const {
  // After two bits on interning come three for the width, one that says the text follows, and one for ASCII.
  const auto flags = at<std::uint32_t>(string, kStringFlags);
  const unsigned width = (flags >> 2) & 7;
  const bool follows = (flags & 32) != 0;
  const char* data = !follows ? at(string, layout_->other_text)
                              : string + ((flags & 64) != 0 ? layout_->ascii_text : layout_->other_text);
  return {{data, at<std::size_t>(string, kLength) * width}, width};
}

CodeIdentity PythonInterpreter::identity_of(const char* code) const {
  const char* lines = at(code, layout_->line_table);
  return {text_of(at(code, layout_->file + static_cast<int>(sizeof code))),
          text_of(at(code, layout_->file)),
          {lines + kBytesData, at<std::size_t>(lines, kLength)},
          at<int>(code, layout_->first_line)};
}

std::string utf8_of(const CodeIdentity::Text& text) {
  std::string utf8;
  for (std::size_t i = 0; i < text.bytes.size(); i += text.width) {
    std::uint32_t point = 0;
    std::memcpy(&point, text.bytes.data() + i, text.width);
    // Python keeps each byte of a file's name that is not UTF-8 as one of these.
    const bool is_raw_byte = point >= 0xdc80 && point <= 0xdcff;
    if (point < 0x80 || is_raw_byte) {
      utf8 += static_cast<char>(point);
      continue;
    }
    const int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    utf8 += static_cast<char>((0xff80U >> more) | (point >> (6 * more)));
    for (int left = more - 1; left >= 0; --left) utf8 += static_cast<char>(0x80 | ((point >> (6 * left)) & 0x3f));
  }
  return utf8;
}

}  // namespace zeleak::stack
