#include "probes/turns.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>

#include "common/files.h"
#include "common/text.h"
#include "common/unique_fd.h"
#include "probes/protocol/one_shot.h"
#include "probes/session.h"
#include "probes/view.h"

namespace sandproof::probe {
namespace {

namespace fs = std::filesystem;

// The mailbox holds plain files, and is polled: not every sandbox has pipes or sockets by name.
constexpr std::chrono::milliseconds kMailboxPause{10};
constexpr std::chrono::minutes kLongestWaitForTurn{5};
constexpr const char* kAnswersFile = "answers";
/// Locked while the probe in the background lives. Its children do not inherit such a lock.
constexpr const char* kLifeFile = "life";

void print_line(std::string_view line) {
  common::write_all(STDOUT_FILENO, common::concat("\n", line, "\n"));
}

int report_chore(std::string_view result = {}) {
  print_line(common::concat(kChoreDone, common::to_hex(result), ";"));
  return 0;
}

/// Nothing once the harness has given up on it.
std::optional<Turn> await_turn(const fs::path& mailbox, size_t number) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForTurn;
  while (::access(mailbox.c_str(), F_OK) == 0 && std::chrono::steady_clock::now() < deadline) {
    // A turn that is half written does not parse.
    if (auto turn =
            parse_turn(common::try_read_file(mailbox / std::to_string(number)).value_or(""))) {
      return turn;
    }
    std::this_thread::sleep_for(kMailboxPause);
  }
  return std::nullopt;
}

void serve_turns(const Turn& first) {
  std::optional<Turn> turn = first;
  std::deque<std::string> lines;
  const auto take_lines = [&] {
    std::ranges::move(common::split(turn ? turn->lines : "", '\n'), std::back_inserter(lines));
  };
  take_lines();
  run_session([&]() -> std::optional<std::string> {
    while (lines.empty() && turn && !turn->is_last) {
      print_line(kTurnOver);
      turn = await_turn(first.mailbox, turn->number + 1);
      take_lines();
    }
    if (lines.empty()) {
      return std::nullopt;
    }
    std::string line = std::move(lines.front());
    lines.pop_front();
    return line;
  });
  print_line(kTurnOver);
}

/// Returns true in the new process, which holds nothing open that an API could wait for.
bool go_to_background(const fs::path& mailbox) {
  fs::create_directory(mailbox);
  const auto create = [&](const char* name) {
    return common::own(
        ::open((mailbox / name).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600),
        "make the probe's mailbox");
  };
  const common::UniqueFd answers = create(kAnswersFile);
  common::UniqueFd life = create(kLifeFile);
  common::Pipe settled;
  if (common::check(::fork(), "start the probe in the background") != 0) {
    settled.writer.reset();
    common::read_up_to(settled.reader.get(), 1);
    return false;
  }
  ::setsid();
  struct flock whole{.l_type = F_WRLCK};
  common::check(::fcntl(life.release(), F_SETLK, &whole), "lock the probe's mailbox");
  ::dup2(common::Pipe().reader.get(), STDIN_FILENO);
  ::dup2(answers.get(), STDOUT_FILENO);
  ::dup2(answers.get(), STDERR_FILENO);
  for (const int inherited : inherited_descriptors()) {
    ::close(inherited);
  }
  return true;
}

bool is_attended(const fs::path& mailbox) {
  const common::UniqueFd life(::open((mailbox / kLifeFile).c_str(), O_RDONLY | O_CLOEXEC));
  struct flock whole{.l_type = F_RDLCK};
  return ::fcntl(life.get(), F_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

/// Posts the turn, and prints what the probe in the background says to it.
void relay_turn(const Turn& turn) {
  const fs::path mailbox = turn.mailbox;
  const common::UniqueFd answers(::open((mailbox / kAnswersFile).c_str(), O_RDONLY | O_CLOEXEC));
  if (turn.number > 0) {
    ::lseek(answers.get(), 0, SEEK_END);
    if (is_attended(mailbox)) {
      common::write_file(mailbox / std::to_string(turn.number), to_word(turn), 0600);
    }
  }
  std::string said;
  const auto is_over = [&] { return said.find(kTurnOver) != std::string::npos; };
  for (bool lives = true; lives && (turn.is_last || !is_over());) {
    std::this_thread::sleep_for(kMailboxPause);
    lives = is_attended(mailbox);
    const std::string more = common::read_up_to(answers.get(), kLargestParcel);
    common::write_all(STDOUT_FILENO, more);
    said += more;
  }
  if (!is_over()) {
    print_line(kProbeGone);
  } else if (std::error_code ignored; turn.is_last) {
    fs::remove_all(mailbox, ignored);
  }
}

/// Where the inputs are read-only, the file stays.
std::string consume_file(const fs::path& file) {
  std::string text = common::try_read_file(file, kLargestParcel).value_or("");
  ::unlink(file.c_str());
  return text;
}

}  // namespace

int take_turn(const std::string& word) {
  // Or the next file to be opened would become the standard input.
  if (::fcntl(STDIN_FILENO, F_GETFD) < 0) {
    std::ignore = common::Pipe().reader.release();
  }
  const auto turn = parse_turn(word.starts_with('@') ? consume_file(word.substr(1)) : word);
  if (!turn) {
    throw common::Error("the probe's instructions are missing or damaged",
                        "have the sandbox pass uploads and arguments on unchanged");
  }
  if (turn->number == 0 && (turn->is_last || go_to_background(turn->mailbox))) {
    serve_turns(*turn);
  } else {
    relay_turn(*turn);
  }
  return 0;
}

int unpack_parcel(const fs::path& file) {
  const auto parcel = parse_parcel(consume_file(file));
  if (!parcel) {
    throw common::Error(file.native() + " is missing or damaged",
                        "have the sandbox take uploads unchanged");
  }
  unpack(*parcel);
  return report_chore();
}

int pack_workspace(const fs::path& file) {
  Parcel parcel;
  add_to_parcel(parcel, "workspace", "workspace");
  common::write_file(file, to_text(parcel));
  return report_chore();
}

int print_directory() { return report_chore(fs::current_path().native()); }

}  // namespace sandproof::probe
