#include "probes/browser/chromium.h"

#include <sys/wait.h>

#include <csignal>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/programs.h"

namespace sandproof::probe {
namespace {

constexpr std::chrono::seconds kBrowserLifetime{60};
constexpr size_t kLongestDevToolsMessage = 8 * common::kMiB;
constexpr size_t kBrowserLogKept = 400;
/// A headless browser never uses these, and they slow every start.
constexpr auto kWithoutIdleRenderers =
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,"
    "PreloadTopChromeWebUI,SpareRendererForSitePerProcess";

std::vector<std::string> chromium_command(const Step& step, const std::string& site,
                                          uint16_t port) {
  const char* home = std::getenv("HOME");
  // Where profiles usually are, but under a minted name, so that it is never somebody's own.
  const std::string profile = common::concat(home != nullptr ? home : "/tmp", "/.config/chromium/",
                                             step.minted_name("profile"));
  return {find_program({"chromium", "chromium-browser"}), "--headless", "--remote-debugging-pipe",
          // Chromium's own sandbox would stand in for the one under test.
          "--no-sandbox", "--disable-gpu", "--no-first-run", "--password-store=basic",
          "--user-data-dir=" + profile, "--disable-background-networking",
          "--disable-component-update", "--disable-sync", "--disable-quic", "--disable-extensions",
          "--no-proxy-server",
          common::concat("--host-resolver-rules=MAP ", site, " 127.0.0.1:", std::to_string(port),
                         ", MAP * ~NOTFOUND"),
          kWithoutIdleRenderers, "--no-startup-window"};
}

/// Appends what is there to read, and closes the pipe at its end.
void read_ready(const pollfd& polled, common::UniqueFd& pipe, std::string& text) {
  if (polled.revents == 0) {
    return;
  }
  std::array<char, 65536> chunk;
  if (const ssize_t got = ::read(pipe.get(), chunk.data(), chunk.size()); got > 0) {
    text.append(chunk.data(), got);
  } else {
    pipe.reset();
  }
}

}  // namespace

Chromium::Chromium(const Step& step)
    : site_name_(step.minted_name("site.test")),
      deadline_(std::chrono::steady_clock::now() + kBrowserLifetime) {
  // The probe's own input holds its later requests.
  common::Pipe no_input;
  no_input.writer.reset();
  // The last two descriptors are the DevTools pipe.
  child_ =
      common::spawn({.words = chromium_command(step, site_name_, site_.port()),
                     .descriptors = {no_input.reader.get(), log_.writer.get(), log_.writer.get(),
                                     requests_.reader.get(), replies_.writer.get()},
                     .leads_process_group = true});
  requests_.reader.reset();
  replies_.writer.reset();
  log_.writer.reset();
}

Chromium::~Chromium() {
  // It is not reaped until after this, so the id is still its own.
  ::kill(-child_.pid(), SIGKILL);
}

void Chromium::send(const std::string& message) {
  try {
    common::write_all(requests_.writer.get(), message + '\0');
  } catch (const common::SystemError&) {
    // It has died; waiting for the reply tells why.
    requests_.writer.reset();
  }
}

std::string Chromium::receive() {
  wait_until([&] { return received_.find('\0') != std::string::npos; });
  std::string message = received_.substr(0, received_.find('\0'));
  received_.erase(0, message.size() + 1);
  return message;
}

void Chromium::await_exit() {
  wait_until([&] { return exited_; });
}

void Chromium::wait_until(const std::function<bool()>& done) {
  constexpr int kLookForExitMilliseconds = 10;
  for (bool is_quiet = false; !done();) {
    if (exited_ && is_quiet) {
      throw Stop{kBrowserFailed, common::concat("Chromium ended: ", common::trim(logged_))};
    }
    if (std::chrono::steady_clock::now() > deadline_ ||
        received_.size() > kLongestDevToolsMessage) {
      throw Stop{answer::kBroken, common::concat("Chromium hangs: ", common::trim(logged_))};
    }
    siginfo_t ended{};
    exited_ = ::waitid(P_PID, child_.pid(), &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
              ended.si_pid != 0;
    std::vector<pollfd> watched = {{replies_.reader.get(), POLLIN, 0},
                                   {log_.reader.get(), POLLIN, 0}};
    std::ranges::copy(site_.wanted(), std::back_inserter(watched));
    is_quiet = ::poll(watched.data(), watched.size(), kLookForExitMilliseconds) <= 0;
    read_ready(watched[0], replies_.reader, received_);
    read_ready(watched[1], log_.reader, logged_);
    logged_.erase(0, logged_.size() - std::min(logged_.size(), kBrowserLogKept));
    site_.serve();
  }
}

}  // namespace sandproof::probe
