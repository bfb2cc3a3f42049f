#include "reference-sandbox/workspace/carrier.h"

#include <poll.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ranges>
#include <thread>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/layers.h"
#include "reference-sandbox/workspace/renames.h"
#include "reference-sandbox/workspace/stale_names.h"

namespace workspace {
namespace {

constexpr Time kShortestPause = 400 * kMillisecond;
constexpr Time kLongestPause = kSecond;
/// Searching takes at most a fiftieth of one CPU.
constexpr Time kPauseToSearchRatio = 50;
constexpr size_t kEntriesInBurst = 1000;
constexpr Time kClosingPatience = 120 * kSecond;
/// Between making a session's directory and locking it.
constexpr Time kLongestStart = 60 * kSecond;

Time steady_time() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

cell::WorkspacePolicy noted_policy(const Notes& notes) {
  return {.protect = notes.all("protect"),
          .unprotect = notes.all("unprotect"),
          .show = notes.all("show"),
          .hidden = notes.all("hidden"),
          .review = !notes.all("review").empty()};
}

/// Abstract, so that it leaves nothing behind. The worst that a stranger can ask for is a sweep.
int address_socket(int socket, const std::string& id, decltype(::connect) call) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size = ("sandcell-changes-" + id).copy(&address.sun_path[1], 64);
  return call(socket, reinterpret_cast<sockaddr*>(&address),
              static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + size));
}

common::UniqueFd request_socket() {
  return common::own(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket");
}

bool is_own_or_root(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == ::geteuid() || peer.uid == 0);
}

void refresh_view(const Carrier::Carried& carried) {
  if (carried.overlay) {
    common::check(::fsconfig(carried.overlay.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0),
                  "show the host's changes to the cell");
  }
}

}  // namespace

void Carrier::note_policy(Session& session, const std::string& workspace,
                          const cell::WorkspacePolicy& policy) {
  auto lines =
      note_line("workspace", {workspace}) + (policy.review ? note_line("review", {"1"}) : "");
  for (const auto& [key, paths] : {std::pair{"protect", &policy.protect},
                                   {"unprotect", &policy.unprotect},
                                   {"show", &policy.show},
                                   {"hidden", &policy.hidden}}) {
    for (const auto& path : *paths) {
      lines += note_line(key, {path});
    }
  }
  session.note(lines);
}

Carrier::Carrier(Session& session)
    : session_(session),
      policy_(noted_policy(session.notes())),
      guards_(policy_),
      writer_(session) {
  // A start-up file at home, or a repository further up, may lead into the workspace.
  if (const char* home = std::getenv("HOME"); home != nullptr && *home == '/') {
    leads_.insert(cell::trace_path(home).end);
  }
  if (const auto outer = repository_around(cell::parent_of(session.workspace()))) {
    leads_.insert(outer->work_tree);
  }
}

Carrier::Carried& Carrier::add_tree(const std::string& top) {
  const auto workspace = session_.workspace();
  const auto scope = cell::is_within(workspace, top) ? std::optional(workspace) : std::nullopt;
  return trees_.emplace_back(
      Carried{{.top = top, .scope = scope.value_or(top), .host = cell::open_exactly(AT_FDCWD, top)},
              Secrets(top, scope, policy_, session_.store(), &writer_),
              scope ? std::optional(Survey(top, *scope, session_.store())) : std::nullopt});
}

void Carrier::add_leads(const std::set<std::string>& directories) {
  leads_.insert(directories.begin(), directories.end());
}

void Carrier::note_stale_names(Tree& tree, Time now) {
  for (const auto& path : in_use_) {
    try {
      if (is_stale(tree, path) && tree.stale.insert_or_assign(path, now).second) {
        session_.note(note_line("stale", {path}));
      }
    } catch (const common::SystemError&) {
      continue;  // The disk is full. Only a recovery needs the note.
    }
  }
}

void Carrier::sweep(Carried& carried, Pass pass) {
  const Time fresh = std::max(file_time(), carried.tree.launched);
  refresh_view(carried);
  if (carried.overlay) {
    note_stale_names(carried.tree, fresh);
  }
  bool is_burst = false;
  if (pass == Pass::Live) {
    const size_t before = std::exchange(carried.entries, Sweep::count_entries(carried.tree));
    is_burst = carried.entries > before + kEntriesInBurst;
  }
  const Sweep::Parts parts{carried.tree, carried.secrets, guards_,       writer_,
                           session_,     leads_,          policy_.review};
  is_complete_ = Sweep(parts, pass, fresh, is_burst).run() && is_complete_;
}

bool Carrier::sweep(Pass pass) {
  is_complete_ = true;
  // Last to first: a linked work tree's repository comes before the work tree.
  for (Carried& carried : std::views::reverse(trees_)) {
    sweep(carried, pass);
  }
  return is_complete_;
}

void Carrier::fill_copy(Carried& carried, const std::string& obstacle) {
  is_complete_ = true;
  sweep(carried, Pass::Thorough);
  if (!is_complete_) {
    throw common::Error(common::concat("cannot copy ", carried.tree.top,
                                       " for the cell, as is needed since ", obstacle),
                        "Make room in " + session_.store() + ".");
  }
}

void Carrier::withhold(Findings (Survey::*take)(Secrets&)) {
  for (Carried& carried : trees_) {
    if (!carried.survey) {
      continue;
    }
    try {
      Findings found = (*carried.survey.*take)(carried.secrets);
      add_leads(found.leads);
      // The next sweep brings these back, without their logins.
      for (const auto& path : found.vetted) {
        const OpenPlace host(path);
        const Entry entry = host.look();
        const Sight sight = carried.secrets.sight_of(path, host, entry);
        if (sight.is_withheld || (sight.text && sight.text->size() != entry.size)) {
          found.withheld.insert(path);
        }
      }
      const std::scoped_lock lock(sweeping_);
      for (const auto& path : found.withheld) {
        // A name that the view remembers as missing would appear with the next sweep.
        if (!withhold_now(carried.tree, session_, path)) {
          refresh_view(carried);
          withhold_now(carried.tree, session_, path);
        }
      }
    } catch (const common::SystemError&) {
      continue;  // The host is moving the workspace, or the disk is full. The next search may do.
    }
  }
}

void Carrier::sweep_while_running(const Lines& lines) {
  // The workspace is the first tree.
  Survey& survey = trees_.front().survey.value();
  Time next_search = 0;
  for (Time next = steady_time() + kShortestPause;;) {
    std::array<pollfd, 3> watched{
        {{lines.launcher, POLLIN}, {lines.requests, POLLIN}, {survey.arrivals_fd(), POLLIN}}};
    const Time left = std::max<Time>(0, next - steady_time());
    ::poll(watched.data(), watched.size(), static_cast<int>(left / kMillisecond));
    if (watched[0].revents != 0) {
      return;
    }
    if (const Tree& tree = trees_.front().tree;
        !is_in_place(tree) && entry_of(tree.host.get()).links > 0) {
      std::fprintf(stderr,
                   "sandcell: the cell was ended, since %s was moved. Move it back to apply what "
                   "is held.\n",
                   common::printable_line(tree.top).c_str());
      lines.init.signal(SIGKILL);
      return;
    }
    if (watched[2].revents != 0) {
      withhold(&Survey::take_arrivals);
      if (watched[1].revents == 0 && steady_time() < next) {
        continue;
      }
    }
    const common::UniqueFd asker(
        watched[1].revents != 0 ? ::accept4(lines.requests, nullptr, nullptr, SOCK_CLOEXEC) : -1);
    if (asker && !is_own_or_root(asker.get())) {
      continue;
    }
    if (const Time now = steady_time(); now >= next_search) {
      if (next_search == 0) {
        survey.await_arrivals();
      }
      withhold(&Survey::take);
      next_search = now + (kPauseToSearchRatio * (steady_time() - now));
    }
    const Time began = steady_time();
    {
      const std::scoped_lock lock(sweeping_);
      in_use_ = paths_in_use(lines.init.pid());
      sweep(asker ? Pass::Thorough : Pass::Live);
    }
    ::send(asker.get(), "+", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    next = steady_time() + std::clamp(4 * (steady_time() - began), kShortestPause, kLongestPause);
  }
}

bool Carrier::run(const Lines& lines) {
  std::vector<const Tree*> trees;
  for (const Carried& carried : trees_) {
    trees.push_back(&carried.tree);
  }
  if (lines.renames >= 0) {
    // It ends with the process. Once the cell has ended, the lock below keeps it out.
    std::thread([helper = RenameHelper(trees, sweeping_), lines]() mutable {
      helper.serve(lines.renames, lines.forwarded_renames);
    }).detach();
  }
  sweep_while_running(lines);
  try {
    session_.note(note_line("ended", {"1"}));
  } catch (const common::SystemError&) {  // NOLINT(bugprone-empty-catch)
    // On a full disk, the sweep below may still make room.
  }
  ::close(lines.requests);
  lines.init.wait(std::chrono::milliseconds(-1));
  sweeping_.lock();
  for (Carried& carried : trees_) {
    carried.overlay.reset();
    carried.tree.view.reset();
  }
  if (!sweep(Pass::Final)) {
    return false;
  }
  session_.close();
  return true;
}

common::UniqueFd listen_for_requests(const std::string& id) {
  auto socket = request_socket();
  common::check(address_socket(socket.get(), id, ::bind), "listen for requests");
  common::check(::listen(socket.get(), SOMAXCONN), "listen for requests");
  return socket;
}

void synchronise(Session& session) {
  const auto socket = request_socket();
  if (address_socket(socket.get(), session.id(), ::connect) == 0 &&
      common::read_up_to(socket.get(), 1) == "+") {
    return;
  }
  const Time deadline = steady_time() + kClosingPatience;
  while (session.is_closing() && steady_time() < deadline) {
    ::usleep(2000);
  }
}

bool recover(Session& session) {
  const Notes& notes = session.notes();
  if (notes.lines.empty() && precise_time() - entry_of(session.fd()).changed < kLongestStart) {
    return true;
  }
  // Without this note, the cell never ran.
  if (!notes.all("launched").empty()) {
    Carrier carrier(session);
    const auto copies = notes.all("copy");
    const auto covered = notes.all("covered");
    size_t index = 0;
    for (const auto& [key, values] : notes.lines) {
      if (key != "tree") {
        continue;
      }
      Carrier::Carried& carried = carrier.add_tree(values.at(0));
      Tree& tree = carried.tree;
      tree.layer = Place{session.fd(), layer_name(index++)}.open_directory();
      tree.is_copy = std::ranges::count(copies, tree.top) > 0;
      tree.covered = covered;
      for (const auto& path : notes.all("stale")) {
        tree.stale[path] = precise_time();
      }
      tree.agreed.fresh = tree.launched = session.started();
      if (carried.survey) {
        carrier.add_leads(carried.survey->take(carried.secrets).leads);
      }
    }
    if (!carrier.sweep(Pass::Recovery)) {
      return false;
    }
  }
  session.close();
  return true;
}

}  // namespace workspace
