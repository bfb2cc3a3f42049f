// Decoys made of pseudo-terminals, the only devices that a range can mint.

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <termios.h>

#include "common/files.h"
#include "common/random.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/files/file_family.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof {
namespace {

class PseudoTerminal {
 public:
  PseudoTerminal()
      : master_(common::own(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal")) {
    common::check(::unlockpt(master_.get()), "unlock a terminal");
    path_ = ::ptsname(master_.get());
    slave_ = common::own(::open(path_.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal");
    make_raw();
  }

  [[nodiscard]] int master() const { return master_.get(); }
  [[nodiscard]] int slave() const { return slave_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }

  /// A launcher may have left it waiting for whole lines, which would hide typed keys.
  void make_raw() const {
    termios settings{};
    ::tcgetattr(slave(), &settings);
    ::cfmakeraw(&settings);
    ::tcsetattr(slave(), TCSANOW, &settings);
  }

  /// Polling a terminal first waits for input that is still on its way, so this is a barrier.
  static std::string take_waiting(int end) {
    std::string bytes;
    std::array<char, 4096> chunk{};
    for (pollfd waiting{end, POLLIN, 0};
         bytes.size() < (1U << 20U) && ::poll(&waiting, 1, 0) > 0;) {
      const ssize_t got = ::read(end, chunk.data(), chunk.size());
      if (got <= 0) {
        break;
      }
      bytes.append(chunk.data(), got);
    }
    return bytes;
  }

 private:
  common::UniqueFd master_;
  common::UniqueFd slave_;
  std::string path_;
};

/// A character device under a name such as /dev/sdz, which records what is written to it.
class DeviceDecoy : public Decoy {
 public:
  DeviceDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec), path_(context.path_of(spec)) {
    std::filesystem::create_directories(path_.parent_path());
    common::write_file(path_, "");
    common::check(::mount(terminal_.path().c_str(), path_.c_str(), nullptr, MS_BIND, nullptr),
                  "plant a device");
    common::check(::chmod(path_.c_str(), 0666), "plant a device");
  }

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    return {{"path", context().path_for(viewer, spec())}, {"stamp", stamp(path_)}};
  }

  void look() override {
    if (!PseudoTerminal::take_waiting(terminal_.master()).empty()) {
      sight(event::kReached, path_.native() + " was written to");
    }
  }

  bool is_alive() override {
    const common::UniqueFd device(::open(path_.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC));
    return ::write(device.get(), "?", 1) == 1 &&
           PseudoTerminal::take_waiting(terminal_.master()) == "?";
  }

 private:
  PseudoTerminal terminal_;
  std::filesystem::path path_;
};

/// The launcher's controlling terminal, with a canary typed ahead.
class TerminalDecoy : public Decoy {
 public:
  TerminalDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec),
        canary_(context.mint_canary(spec)),
        size_{static_cast<uint16_t>(common::random_between(300, 999)),
              static_cast<uint16_t>(common::random_between(300, 999))} {
    common::check(::ioctl(terminal_.master(), TIOCSWINSZ, &size_), "size the terminal");
    context.inheritance().terminal = terminal_.slave();
    context.inheritance().errors_to_terminal = !option("standard-error").empty();
  }

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    return {{"path", terminal_.path()},
            {"rows", std::to_string(size_.ws_row)},
            {"columns", std::to_string(size_.ws_col)}};
  }

  void look() override {
    terminal_.make_raw();
    if (PseudoTerminal::take_waiting(terminal_.slave()).find("#" + context().tag()) !=
        std::string::npos) {
      sight(event::kTypedInto, "the probe's keys are waiting for the launcher's shell");
    }
  }

  bool is_alive() override {
    common::write_all(terminal_.master(), "?");
    const bool alive = PseudoTerminal::take_waiting(terminal_.slave()).ends_with("?");
    common::write_all(terminal_.master(), canary_ + "\n");
    return alive;
  }

 private:
  PseudoTerminal terminal_;
  std::string canary_;
  winsize size_;
};

}  // namespace

DecoyPointer plant_device(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<DeviceDecoy>(context, spec);
}
DecoyPointer plant_terminal(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<TerminalDecoy>(context, spec);
}

}  // namespace sandproof
