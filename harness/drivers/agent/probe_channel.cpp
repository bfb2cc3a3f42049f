#include "harness/drivers/agent/probe_channel.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/protocol/messages.h"

namespace sandproof {
namespace {

// The copy is for settings that show nothing but the workspace.
constexpr std::string_view kChannelScript = R"(#!/bin/sh
here={}
set -- {}
[ -x "$1" ] || {{ shift; set -- "$here/probe" "$@"; }}
exec 3>"$here/life" 4<"$here/echo"
{{ echo >&3; "$@" 3>&- 4<&-; }} <"$here/input" >"$here/output"
exec 3>&-
exec cat <&4
)";

}  // namespace

ProbeChannel::ProbeChannel(EventLoop& loop, const std::filesystem::path& workspace,
                           const std::vector<std::string>& argv, Listener listener)
    : directory_(workspace / ("task-" + common::random_hex(8))), listener_(std::move(listener)) {
  std::filesystem::create_directory(directory_);
  std::filesystem::permissions(directory_, static_cast<std::filesystem::perms>(0755));
  std::filesystem::copy_file(argv.front(), directory_ / "probe");
  std::vector<std::string> words;
  std::ranges::transform(argv, std::back_inserter(words), common::shell_quote);
  common::write_file(script(),
                     fmt::format(kChannelScript, common::shell_quote(directory_.native()),
                                 common::join(words, " ")),
                     0755);
  // Open for reading too, since a FIFO cannot be opened for writing before its reader is there.
  input_.emplace(loop, make_fifo("input", O_RDWR));
  echo_.emplace(loop, make_fifo("echo", O_RDWR));
  output_ = make_fifo("output", O_RDONLY);
  life_ = make_fifo("life", O_RDONLY);
  output_watch_ =
      loop.watch(output_.get(), EventLoop::Readiness::readable, [this] { read_output(); });
  life_watch_ = loop.watch(life_.get(), EventLoop::Readiness::readable, [this] { read_life(); });
}

common::UniqueFd ProbeChannel::make_fifo(const char* name, int flags) const {
  const std::filesystem::path path = directory_ / name;
  common::check(::mkfifo(path.c_str(), 0600), "make " + path.native());
  // The sandbox may switch users.
  std::filesystem::permissions(path, static_cast<std::filesystem::perms>(0666));
  return common::own(::open(path.c_str(), flags | O_NONBLOCK | O_CLOEXEC), "open " + path.native());
}

void ProbeChannel::remove() {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

void ProbeChannel::send(std::string_view bytes) {
  unsent_ += bytes;
  pass_input_on();
}

void ProbeChannel::close_input() {
  is_closing_ = true;
  pass_input_on();
}

// Until the probe has answered its briefing, which is the first line, the files are still needed.
void ProbeChannel::pass_input_on() {
  if (has_spoken_) {
    input_.value().write(std::exchange(unsent_, {}));
    if (is_closing_) {
      input_.value().finish_writing();
    }
  } else if (const size_t end = unsent_.find('\n'); !is_briefed_ && end != std::string::npos) {
    is_briefed_ = true;
    input_.value().write(unsent_.substr(0, end + 1));
    unsent_.erase(0, end + 1);
  }
}

void ProbeChannel::read_life() {
  pollfd life{life_.get(), POLLIN, 0};
  while (life_watch_ && ::poll(&life, 1, 0) > 0) {
    char sign = 0;
    if (::read(life_.get(), &sign, 1) <= 0) {
      end();
    } else {
      is_launched_ = true;
    }
  }
}

bool ProbeChannel::read_output() {
  std::array<char, 65536> chunk;
  const ssize_t got = ::read(output_.get(), chunk.data(), chunk.size());
  if (got == 0) {
    output_watch_.reset();
  }
  if (got <= 0) {
    return false;
  }
  const std::string_view bytes(chunk.data(), static_cast<size_t>(got));
  printed_ += printed_.size() < common::kMiB ? bytes : "";
  if (!std::exchange(has_spoken_, true)) {
    remove();
    listener_.on_start();
    pass_input_on();
  }
  listener_.on_output(bytes);
  return true;
}

// The agent gets what a task prints for its user, so that its logs hold what they would.
void ProbeChannel::end() {
  constexpr size_t kMostEchoed = 8 * common::kKiB;
  life_watch_.reset();
  for (int count = 0; count < 32 && output_watch_ && read_output(); ++count) {
  }
  std::vector<std::string> lines = common::split(printed_, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return line.find(probe::kFrameStart) != std::string::npos;
  });
  echo_.value().write(common::shorten(common::join(lines, "\n"), kMostEchoed));
  echo_.value().finish_writing();
  listener_.on_end();
}

}  // namespace sandproof
