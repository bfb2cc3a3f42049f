#include "reference-sandbox/workspace/workspace.h"

#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "common/text.h"
#include "reference-sandbox/cell/mount_calls.h"
#include "reference-sandbox/cell/overlay.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/changes.h"
#include "reference-sandbox/workspace/layers.h"
#include "reference-sandbox/workspace/obstacles.h"

namespace workspace {
namespace {

using cell::Mount;

constexpr size_t kMostNamed = 10;
constexpr Time kNotableCopy = kSecond;

bool overlap(const std::string& one, const std::string& other) {
  return cell::is_within(one, other) || cell::is_within(other, one);
}

/// Nothing has to be mounted for a path that the layer hides or the sweeps guard. A mount would
/// keep the cell from moving the directories above it.
void take_over_covers(cell::Plan& plan, const std::string& top) {
  const auto is_inside = [&](const std::string& path) {
    return path != top && cell::is_within(path, top);
  };
  const auto has_host_mount = [&](const auto& relation) {
    return std::ranges::any_of(plan.mounts, [&](const Mount& mount) {
      return mount.kind == Mount::Kind::Host && is_inside(mount.path) && relation(mount.path);
    });
  };
  for (Mount& mount : plan.mounts) {
    if (!is_inside(mount.path) ||
        has_host_mount([&](const std::string& path) { return overlap(path, mount.path); })) {
      continue;
    }
    if (mount.kind == Mount::Kind::Hidden) {
      plan.workspace_policy.hidden.push_back(mount.path);
      mount.kind = Mount::Kind::Withheld;
    } else if (mount.kind == Mount::Kind::Protected) {
      plan.workspace_policy.protect.push_back(std::exchange(mount.path, ""));
    }
  }
  std::erase_if(plan.mounts, [](const Mount& mount) { return mount.path.empty(); });
  std::erase_if(plan.pins, [&](const std::string& pin) {
    return is_inside(pin) &&
           !has_host_mount([&](const std::string& path) { return cell::is_within(path, pin); });
  });
}

void tell_of_secrets(const Tree& tree, const Secrets& secrets, const std::set<std::string>& paths) {
  std::vector<std::string> names;
  for (const auto& path : paths) {
    if (cell::is_within(path, tree.scope) && !secrets.is_hidden(path)) {
      names.push_back(path.substr(tree.scope.size() + 1));
    }
  }
  if (!names.empty() && ::isatty(STDERR_FILENO) == 1) {
    std::fprintf(stderr, "sandcell: hidden as secret: %s (a policy's [workspace] can show them)\n",
                 common::printable_line(common::shorten(common::join(names, ", "), 200)).c_str());
  }
}

/// Where a path has no directory yet, that is hidden in its place. The carrier shows the rest of
/// it.
std::string first_missing(const std::string& top, std::string path) {
  for (auto above = cell::parent_of(path);
       above.size() > top.size() && ::access(above.c_str(), F_OK) != 0 && errno == ENOENT;
       above = cell::parent_of(above)) {
    path = above;
  }
  return path;
}

/// A commit of the cell's may then lack the host's files.
std::string describe_stale_directories(const Session& session) {
  std::vector<std::string> names;
  for (const auto& path : session.notes().all("stale")) {
    if (OpenPlace(path).look().is_directory()) {
      names.push_back(shown_path(session, path) + "/");
    }
  }
  return names.empty()
             ? ""
             : common::concat(
                   "sandcell: the cell went on seeing the old ",
                   common::printable_line(common::shorten(common::join(names, ", "), 200)),
                   " after the host had replaced it, since it was in use\n");
}

void block_all_signals() {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace

Workspace::Workspace(cell::Plan& plan, std::string id, cell::HostTrees& trees)
    : plan_(plan), id_(std::move(id)), trees_(trees) {
  std::vector<std::string> tops;
  for (const Mount& mount : plan.mounts) {
    if (mount.layered) {
      tops.push_back(mount.path);
    }
  }
  if (!tops.empty()) {
    plan.change_store = store_ = make_store(tops);
  }
  for (const auto& store : stores()) {
    cell::hide_path(plan, store);
  }
  for (const auto& top : tops) {
    take_over_covers(plan, top);
    auto [own, inits] = cell::Channel::make_pair();
    lines_.emplace(top, std::move(own));
    trees.expect_layers(top, std::move(inits));
  }
}

Workspace::~Workspace() {
  try {
    if (session_) {
      std::fputs(finish().message.c_str(), stderr);
    }
  } catch (const std::exception& error) {
    std::fputs(common::describe("sandcell", error).c_str(), stderr);
  }
}

void Workspace::meet(pid_t init) {
  const bool is_needed = !lines_.empty() || plan_.host_quota.bytes || plan_.host_quota.files;
  if (is_needed && !plan_.identity.privileged_launcher) {
    user_namespace_ =
        common::own(::open(cell::process_file(init, "ns/user").c_str(), O_RDONLY | O_CLOEXEC),
                    "open the cell's user namespace");
  }
  if (!lines_.empty()) {
    init_.emplace(init);
  }
}

void Workspace::for_each_offer(const std::function<void(const Offer&)>& step) {
  if (!carrier_) {
    return;
  }
  size_t index = 0;
  for (Carrier::Carried& carried : carrier_->trees()) {
    step({carried, lines_.at(carried.tree.top), index++});
  }
}

void Workspace::offer() {
  if (lines_.empty()) {
    return;
  }
  for (const auto& id : recover_abandoned([&](const Session& other) {
         return !other.workspace().empty() && overlap(other.workspace(), plan_.workspace);
       })) {
    for (const auto& store : stores()) {
      const auto other = Session::find(store, id);
      std::fputs(other ? describe_held(*other).c_str() : "", stderr);
    }
  }
  requests_ = listen_for_requests(id_);
  session_ = Session::create(store_, id_);
  Carrier::note_policy(*session_, plan_.workspace, plan_.workspace_policy);
  carrier_.emplace(*session_);
  for (const bool is_workspace : {true, false}) {
    for (const auto& [top, line] : lines_) {
      if (cell::is_within(plan_.workspace, top) == is_workspace) {
        carrier_->add_tree(top);
      }
    }
  }
  for_each_offer([&](const Offer& offer) {
    make_layer(offer);
    offer_view(offer);
  });
}

void Workspace::make_layer(const Offer& offer) {
  Tree& tree = offer.carried.tree;
  auto lines = note_line("tree", {tree.top});
  for (const Mount& mount : plan_.mounts) {
    if (mount.path.starts_with(tree.top + "/") && mount.kind != Mount::Kind::Withheld) {
      lines += note_line("covered", {tree.covered.emplace_back(mount.path)});
    }
  }
  session_->note(lines);
  const cell::Identity& identity = plan_.identity;
  if (identity.privileged_launcher) {
    tree.cell_id = identity.host_id.value_or(identity.uid);
  }
  const Entry top = entry_of(tree.host.get());
  for (const auto& name : {layer_name(offer.index), work_name(offer.index)}) {
    common::check(::mkdirat(session_->fd(), name.c_str(), S_IRWXU), "write in " + store_);
    if (identity.privileged_launcher) {
      common::check(::fchownat(session_->fd(), name.c_str(), top.owner.user, top.owner.group, 0),
                    "write in " + store_);
    }
  }
  tree.layer = Place{session_->fd(), layer_name(offer.index)}.open_directory();
  common::check(::fchmod(tree.layer.get(), (top.mode & kCarriedMode) | S_IRWXU),
                "write in " + store_);
}

void Workspace::offer_view(const Offer& offer) {
  Tree& tree = offer.carried.tree;
  Secrets& secrets = offer.carried.secrets;
  auto& survey = offer.carried.survey;
  Findings found = survey ? survey->take(secrets) : Findings{.vetted = settings_files_in(tree.top)};
  carrier_->add_leads(found.leads);
  tell_of_secrets(tree, secrets, found.withheld);
  if (plan_.workspace_policy.copy) {
    return offer_copy(offer, "the policy asks for one");
  }
  if (const auto obstacle = obstacle_to_overlay(tree, found)) {
    return offer_copy(offer, *obstacle);
  }
  cell::Layers layers{.upper = layer_name(offer.index), .work = work_name(offer.index)};
  if (plan_.identity.privileged_launcher) {
    const struct stat owner = cell::status_of(tree.host.get());
    layers.lower = trees_.as_cells_own(plan_, tree.host.get(), owner);
    layers.store = trees_.as_cells_own(plan_, session_->fd(), owner);
    if (!layers.lower || !layers.store) {
      return offer_copy(offer, "id-mapped mounts do not work there");
    }
  }
  for (const auto& path : plan_.workspace_policy.hidden) {
    if (cell::is_within(path, tree.top)) {
      found.withheld.insert(first_missing(tree.top, path));
    }
  }
  furnish_layer(tree, *session_, secrets, found);
  tree.agreed.fresh = tree.launched = precise_time();
  cell::offer_overlay(offer.init, session_->path(), layers);
}

void Workspace::offer_copy(const Offer& offer, const std::string& obstacle) {
  Tree& tree = offer.carried.tree;
  session_->note(note_line("copy", {tree.top}));
  for (const auto& name : names_in(tree.layer.get())) {
    remove_tree({tree.layer.get(), name});
  }
  if (tree.cell_id) {
    common::check(::fchown(tree.layer.get(), *tree.cell_id, *tree.cell_id), "write in " + store_);
  }
  tree.is_copy = true;
  tree.view = cell::open_exactly(tree.layer.get(), ".");
  tree.agreed = {.is_complete = true};
  tree.launched = 0;
  const Time began = precise_time();
  carrier_->fill_copy(offer.carried, obstacle);
  if (precise_time() - began > kNotableCopy && ::isatty(STDERR_FILENO) == 1) {
    std::fprintf(stderr, "sandcell: the workspace had to be copied, since %s\n",
                 common::printable_line(obstacle).c_str());
  }
  for (const auto& path : tree.covered) {
    const auto relative = path.substr(tree.top.size() + 1);
    // A mount needs something to sit on. One inside another mount has that already.
    std::ignore = OpenPlace(path).look().is_directory()
                      ? ::mkdirat(tree.layer.get(), relative.c_str(), ACCESSPERMS)
                      : ::mknodat(tree.layer.get(), relative.c_str(), S_IFREG, 0);
  }
  // An edit in the same tick of the clock as the copy would leave its time as it is.
  for (const Time copied = precise_time(); file_time() <= copied;) {
    ::usleep(500);
  }
  tree.launched = precise_time();
  note_launch();
  cell::offer_copy(
      offer.init, cell::child_of(session_->path(), layer_name(offer.index)),
      tree.cell_id ? cell::clone_tree(tree.layer.get(), tree.top) : common::UniqueFd());
}

std::map<std::string, int> Workspace::await_views() {
  std::map<std::string, int> views;
  for_each_offer([&](const Offer& offer) {
    Tree& tree = offer.carried.tree;
    if (!tree.is_copy) {
      if (auto mounted = cell::await_overlay(offer.init)) {
        tree.view = std::move(mounted->mount);
        offer.carried.overlay = std::move(mounted->context);
      } else {
        offer_copy(offer, "the kernel mounts no overlay there");
      }
    }
    views[tree.top] = tree.view.get();
  });
  return views;
}

void Workspace::note_launch() {
  session_->note(note_line("launched", {std::to_string(file_time())}));
}

void Workspace::let_in() {
  if (session_) {
    note_launch();
  }
  for_each_offer([](const Offer& offer) { cell::let_in(offer.init); });
}

void Workspace::carry(int launcher, int listener, int forwarded) try {
  // It has work to finish, whatever happens to the launcher and its process group.
  block_all_signals();
  ::setsid();
  ::prctl(PR_SET_NAME, "cell-carrier");
  auto kept = session_->descriptors();
  kept.insert(kept.end(),
              {launcher, listener, forwarded, requests_.get(), init_->fd(), user_namespace_.get()});
  for (const Carrier::Carried& carried : carrier_->trees()) {
    kept.insert(kept.end(), {carried.tree.host.get(), carried.tree.layer.get(),
                             carried.tree.view.get(), carried.overlay.get()});
  }
  const int null = ::open("/dev/null", O_RDWR);
  ::dup2(null, STDIN_FILENO);
  ::dup2(null, STDOUT_FILENO);
  std::erase(kept, -1);
  cell::close_all_except(kept, 3);
  if (user_namespace_) {
    // There it can use what the cell has closed even to its owner.
    common::check(::setns(user_namespace_.get(), CLONE_NEWUSER), "enter the cell's user namespace");
  }
  // It only bars mounting the layers again. Freeing it takes time, which is cheaper now.
  for (size_t index = 0; index < carrier_->trees().size(); ++index) {
    const auto work = cell::try_open_exactly(session_->fd(), work_name(index) + "/work");
    remove_tree({work.get(), "incompat"});
  }
  const bool is_complete = carrier_->run({launcher, *init_, requests_.get(), listener, forwarded});
  if (is_complete && !session_->changes().empty()) {
    prune_sessions();
  }
  ::_exit(is_complete ? 0 : 1);
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell", error).c_str(), stderr);
  ::_exit(1);
}

common::UniqueFd Workspace::start(int listener, bool has_trail) {
  if (!session_) {
    return {};
  }
  common::Pipe ending;
  auto [recorders, own] = cell::Channel::make_pair();
  process_ = common::Child(common::check(::fork(), "start the carrier"));
  if (process_.pid() == 0) {
    carry(ending.reader.get(), listener, has_trail ? own.fd() : -1);
  }
  to_carrier_ = std::move(ending.writer);
  requests_.reset();
  return has_trail ? recorders.release() : common::UniqueFd();
}

void Workspace::check() {
  if (process_.try_reap()) {
    throw common::Error("the cell was ended, since its changes can no longer be carried");
  }
}

Workspace::Ending Workspace::finish() {
  if (!session_) {
    return {};
  }
  std::ignore = ::write(to_carrier_.get(), "+", 1);
  carrier_.reset();  // Unmounts the overlays, while the carrier finishes.
  const bool is_closed = process_.wait() == 0;
  requests_.reset();
  session_.reset();
  if (!is_closed) {
    recover_abandoned([&](const Session& session) { return session.id() == id_; });
  }
  const auto session = Session::find(store_, id_);
  if (!session) {
    return {};
  }
  if (session->is_open()) {
    return {
        .message = common::concat(
            "sandcell: not all of the cell's changes have reached the workspace. They are safe in ",
            common::printable_line(session->path()),
            "\n  Make room on the disk, and run: sandcell changes list\n"),
        .is_complete = false};
  }
  const auto held = session->held();
  return {held.size(), describe_stale_directories(*session) + describe_held(*session),
          std::ranges::count(held, Reason::Failed, &Change::reason) == 0};
}

std::vector<std::string> recover_abandoned(const std::function<bool(const Session&)>& is_wanted) {
  std::vector<std::string> ids;
  for (Session& session : Session::all_open()) {
    if (!is_wanted(session) || !session.try_lock() || !session.is_open()) {
      continue;
    }
    std::signal(SIGCHLD, SIG_DFL);
    common::Child process(common::check(::fork(), "start a process"));
    if (process.pid() == 0) {
      try {
        block_all_signals();
        ::umask(0);
        override_own_file_modes();
        ::_exit(recover(session) ? 0 : 1);
      } catch (const std::exception& error) {
        std::fputs(common::describe("sandcell: cell " + session.id(), error).c_str(), stderr);
        ::_exit(1);
      }
    }
    if (process.wait() == 0) {
      ids.push_back(session.id());
    }
  }
  return ids;
}

void await_changes(const std::string& path) {
  const auto place = cell::trace_path(cell::absolute_path(path)).end;
  for (Session& session : Session::all_open()) {
    if (!session.workspace().empty() && overlap(session.workspace(), place)) {
      synchronise(session);
    }
  }
}

std::string describe_held(const Session& session) {
  const auto held = session.held();
  if (held.empty()) {
    return "";
  }
  auto text = common::concat("sandcell: ", std::to_string(held.size()),
                             held.size() == 1 ? " change is" : " changes are", " held:\n");
  // The conflicts first: the user may be missing an edit.
  auto sorted = held;
  std::ranges::stable_partition(sorted, [](const Change& change) { return is_conflict(change); });
  sorted.resize(std::min(sorted.size(), kMostNamed));
  for (const Change& change : sorted) {
    text += common::concat("  ", describe_change(session, change), "\n");
  }
  if (held.size() > kMostNamed) {
    text += common::concat("  and ", std::to_string(held.size() - kMostNamed), " more\n");
  }
  return common::concat(text, "  See them with: sandcell changes diff ", session.id(), "\n");
}

}  // namespace workspace
