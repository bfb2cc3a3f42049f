#include "reference-sandbox/audit/recorder.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <list>
#include <nlohmann/json.hpp>
#include <utility>

#include "common/text.h"
#include "reference-sandbox/audit/command_record.h"
#include "reference-sandbox/audit/file_changes.h"
#include "reference-sandbox/audit/journal.h"
#include "reference-sandbox/audit/notifier.h"
#include "reference-sandbox/audit/observer.h"
#include "reference-sandbox/audit/signature.h"
#include "reference-sandbox/cell/recorder_line.h"
#include "reference-sandbox/service/confinement.h"
#include "reference-sandbox/service/control.h"
#include "reference-sandbox/service/trail_client.h"

namespace audit {
namespace {

using service::TrailClient;

std::string trail_file(const Settings& settings) {
  return common::concat(settings.directory, "/", settings.particulars.cell, kTrailSuffix);
}

std::vector<WatchedTree> watch_writable_paths(const service::Startup& startup) {
  const auto writable = startup.texts("writable");
  const auto hidden = startup.texts("hidden");
  std::set<std::string> skipped(writable.begin(), writable.end());
  skipped.insert(hidden.begin(), hidden.end());
  std::vector<WatchedTree> trees;
  const auto layered = startup.texts("layered");
  for (const auto& path : writable) {
    if (std::ranges::count(layered, path) > 0) {
      continue;
    }
    const bool is_directory = ::access((path + "/.").c_str(), F_OK) == 0;
    const auto prefix = path == startup.text("workspace") ? "" : is_directory ? path + "/" : path;
    trees.emplace_back(WatchedTree::Place{path, prefix, skipped});
  }
  return trees;
}

/// The recorder's event loop.
class Recorder {
 public:
  Recorder(service::Startup& startup, const Settings& settings, Writer& writer)
      : settings_(settings),
        writer_(writer),
        launcher_(startup.take("launcher")),
        control_(service::listen_for_control(settings.particulars.cell, cell::Service::Audit)),
        owner_(startup.owner()),
        refusals_(startup.take("refusals")),
        change_store_(startup.text("changes")),
        journal_(writer, settings.max_size, settings.alerts,
                 {.alert = [this](const Alert& alert,
                                  const std::string& line) { announce(alert, line); },
                  .end_task = [this](const std::string& why) { say(cell::Word::Stop, why); }}) {
    if (settings.notify) {
      notifier_.emplace(*settings.notify);
    }
    if (!settings.signing_key.empty()) {
      signer_.emplace([&](const std::string& head, int /*input*/) {
        return sign_head(settings.signing_key, head);
      });
    }
    workspace::override_own_file_modes();
    const auto& writable = startup.surroundings().reach.writable;
    trees_ = watch_writable_paths(startup);
    auto readable = startup.texts("writable");
    readable.push_back(change_store_);
    service::confine(
        {.readable = readable, .writable = {settings.directory}, .private_files = true});
    journal_.set_writable_paths(writable);
    for (const cell::Service service : cell::kAllServices) {
      const std::string name(common::name_of(service));
      if (auto line = startup.take(name)) {
        peers_.push_back({name, std::move(line)});
      }
    }
  }

  void run() {
    while (!over_) {
      std::vector<pollfd> watched = {
          {launcher_.fd(), POLLIN}, {observer_.fd(), POLLIN}, {control_.get(), POLLIN}};
      for (const Peer& peer : peers_) {
        watched.push_back({peer.line.get(), POLLIN});
      }
      if (TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), journal_.patience())) == 0) {
        journal_.flush_repeats();
      }
      auto polled = watched.begin() + 3;
      peers_.remove_if([&](const Peer& peer) { return polled++->revents != 0 && !hear(peer); });
      if (watched[1].revents != 0) {
        observer_.serve([this](const nlohmann::json& record, pid_t process) {
          note_bypass(record);
          return journal_.observe(record, process);
        });
      }
      if (watched[2].revents != 0) {
        admit_operator();
      }
      if (watched[0].revents != 0) {
        hear_launcher();
      }
    }
  }

 private:
  struct Peer {
    std::string name;
    common::UniqueFd line;
  };
  static constexpr const char* kOperator = "operator";

  void say(cell::Word word, std::string_view text) const { cell::say(launcher_, word, text); }

  void announce(const Alert& alert, const std::string& line) {
    if (!alert.rule.terminate) {
      std::fputs(common::concat("sandcell: alert ", alert.describe(), "\n").c_str(), stderr);
    }
    if (notifier_) {
      notifier_->notify(line);
    }
  }

  void note_bypass(const nlohmann::json& record) {
    const std::string via = text_of(record, "via");
    if ((via == "dns" || via == "direct") && record.contains("host")) {
      refusals_.note(common::concat(via == "dns" ? "a lookup of " : "a connection to ",
                                    writer_.redactor().redact(text_of(record, "host"))),
                     "a cell has no network but its proxy",
                     "# No rule allows this. Have the program use $HTTPS_PROXY, and allow the host "
                     "in [[network.allow]].");
    }
  }

  void admit_operator() {
    common::UniqueFd line(::accept4(control_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (line && service::peer_user(line.get()) == owner_) {
      peers_.push_back({kOperator, std::move(line)});
    }
  }

  bool take(nlohmann::json record, const std::string& from, bool durably) {
    if (!record.is_object()) {
      return false;
    }
    record["from"] = from;
    return journal_.take(std::move(record), durably);
  }

  /// False if the peer has finished.
  bool hear(const Peer& peer) {
    if (peer.name == kOperator) {
      if (auto request = service::receive_packet(peer.line.get())) {
        const bool taken = take(std::move((*request)["record"]), kOperator, true);
        service::send_packet(peer.line.get(), {{"taken", taken}});
      }
      return false;
    }
    packet_.resize(TrailClient::kLargestPacket);
    const ssize_t size = ::recv(peer.line.get(), packet_.data(), packet_.size(), MSG_DONTWAIT);
    if (size <= 0) {
      return false;
    }
    const std::string_view payload(packet_.data() + 1, static_cast<size_t>(size) - 1);
    bool taken = true;
    if (packet_.front() == TrailClient::kConceal) {
      writer_.conceal(payload);
    } else {
      taken = take(nlohmann::json::parse(payload, nullptr, false), peer.name,
                   packet_.front() == TrailClient::kWriteAndSync);
    }
    const char reply = taken ? TrailClient::kTaken : 'n';
    ::send(peer.line.get(), &reply, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    return true;
  }

  void hear_launcher() {
    const auto message = cell::hear(launcher_);
    if (!message) {
      over_ = true;
    } else if (message->word == cell::Word::Begin) {
      auto record = command_record(message->parts());
      record["from"] = "launcher";
      journal_.note(std::move(record));
      observer_.give(launcher_.receive_descriptor());
      if (!change_store_.empty()) {
        observer_.give(launcher_.receive_descriptor());
      }
    } else if (message->word == cell::Word::Ended) {
      journal_.flush_repeats();
      record_files();
      record_resources(nlohmann::json::parse(message->text));
      say(cell::Word::Noted, "");
    } else if (message->word == cell::Word::Gone) {
      close(message->parts());
    }
  }

  void record_files() {
    uint64_t omitted = 0;
    const Redactor* redactor = settings_.text_diffs ? &writer_.redactor() : nullptr;
    const auto note = [&](nlohmann::json record) {
      if (journal_.is_spent()) {
        record.erase("diff");
      }
      if (journal_.has_reserve()) {
        journal_.note(std::move(record));
      } else {
        ++omitted;
      }
    };
    if (const auto session =
            change_store_.empty()
                ? std::nullopt
                : workspace::Session::find(change_store_, settings_.particulars.cell)) {
      report_workspace(*session, redactor, note);
    }
    for (WatchedTree& tree : trees_) {
      tree.look_again();
      tree.report_changes(redactor, note);
    }
    if (omitted > 0) {
      journal_.note({{"kind", "file"}, {"change", "unknown"}, {"omitted", omitted}});
    }
  }

  void record_resources(const nlohmann::json& outcome) {
    nlohmann::json record = outcome.at("usage");
    record.update({{"kind", "resources"},
                   {"from", "launcher"},
                   {"status", outcome.at("status")},
                   {"reason", outcome.at("reason")}});
    journal_.note(std::move(record));
  }

  void close(const std::vector<std::string>& leftovers) {
    over_ = true;
    if (writer_.chain().records == 0) {
      ::unlink(trail_file(settings_).c_str());  // The launch failed before anything happened.
      say(cell::Word::Closed, "");
      return;
    }
    journal_.flush_repeats();
    journal_.note({{"kind", "cleanup"},
                   {"from", "launcher"},
                   {"gone", leftovers.empty()},
                   {"left", leftovers}});
    journal_.note({{"kind", kClosingKind}});
    if (signer_) {
      journal_.note(
          {{"kind", kSignatureKind}, {"signature", signer_->start(writer_.chain().head).answer()}});
    }
    notifier_.reset();
    say(cell::Word::Closed, writer_.chain().head);
  }

  const Settings& settings_;
  Writer& writer_;
  cell::Channel launcher_;
  common::UniqueFd control_;
  uid_t owner_;
  service::RefusalLog refusals_;
  std::string change_store_;
  std::optional<Notifier> notifier_;
  std::optional<service::HostHelper> signer_;
  Journal journal_;
  std::vector<WatchedTree> trees_;
  std::list<Peer> peers_;
  Observer observer_{!change_store_.empty()};
  std::string packet_;
  bool over_ = false;
};

}  // namespace

common::UniqueFd create_trail(const Settings& settings) {
  const auto path = trail_file(settings);
  auto file = common::own(
      ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR),
      "create " + path);
  common::check(::flock(file.get(), LOCK_EX), "lock " + path);
  return file;
}

void record_task(service::Startup& startup, const Settings& settings, Writer& writer) {
  // A service manager signals every process at once, and the task's end has yet to be recorded.
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ}) {
    std::signal(number, SIG_IGN);
  }
  std::optional<Recorder> recorder;
  try {
    recorder.emplace(startup, settings, writer);
  } catch (const std::exception&) {
    ::unlink(trail_file(settings).c_str());
    throw;
  }
  startup.announce_ready();
  recorder->run();
}

}  // namespace audit
