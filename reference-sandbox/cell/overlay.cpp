#include "reference-sandbox/cell/overlay.h"

#include <sys/mount.h>

#include "common/text.h"
#include "reference-sandbox/cell/mount_calls.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

constexpr const char* kOverlayOffer = "overlay";
constexpr const char* kCopyOffer = "copy";
constexpr const char* kLetIn = "go";
constexpr const char* kMounted = "mounted";
constexpr const char* kWithTrees = "trees";

void send_words(const Channel& init, const std::vector<std::string>& words) {
  init.send_text(common::join(words, {"\0", 1}));
}

/// An overlay takes only layers that are attached. These go with the host's root.
common::UniqueFd attach_out_of_sight(common::UniqueFd tree) {
  attach_tree(tree.get(), open_exactly(AT_FDCWD, trace_path("/usr").end).get(), "a layer");
  return tree;
}

/// By descriptor, so that no path needs escaping or shows in the cell's mount table.
std::optional<Overlay> mount_overlay(int lower, int store, const std::string& upper,
                                     const std::string& work) {
  Overlay overlay{.context = common::UniqueFd(::fsopen("overlay", FSOPEN_CLOEXEC))};
  const auto set = [&](const char* key, const std::string& value) {
    return ::fsconfig(overlay.context.get(),
                      value.empty() ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING, key,
                      value.empty() ? nullptr : value.c_str(), 0) == 0;
  };
  const auto path = [](int fd) { return "/proc/self/fd/" + std::to_string(fd); };
  // Without "volatile", unmounting would sync the whole file system.
  if (set("lowerdir", path(lower)) && set("upperdir", child_of(path(store), upper)) &&
      set("workdir", child_of(path(store), work)) && set("userxattr", "") && set("volatile", "") &&
      set("index", "off") && set("uuid", "off") && set("xino", "on") &&
      ::fsconfig(overlay.context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0) {
    overlay.mount.reset(::fsmount(overlay.context.get(), FSMOUNT_CLOEXEC, 0));
  }
  return overlay.mount ? std::optional(std::move(overlay)) : std::nullopt;
}

common::UniqueFd accept_overlay(const Channel& launcher, const Mount& mount,
                                const std::vector<std::string>& offer) {
  const auto take = [&](const std::string& path) {
    return offer.back() == kWithTrees ? attach_out_of_sight(launcher.receive_descriptor())
                                      : open_exactly(AT_FDCWD, path);
  };
  const auto lower = take(mount.source);
  const auto store = take(offer.at(1));
  auto overlay = mount_overlay(lower.get(), store.get(), offer.at(2), offer.at(3));
  launcher.send_text(overlay ? kMounted : "refused");
  if (!overlay) {
    return {};
  }
  launcher.send_descriptor(overlay->mount.get());
  launcher.send_descriptor(overlay->context.get());
  return std::move(overlay->mount);
}

}  // namespace

void offer_overlay(const Channel& init, const std::string& directory, const Layers& layers) {
  send_words(init,
             {kOverlayOffer, directory, layers.upper, layers.work, layers.lower ? kWithTrees : ""});
  if (layers.lower) {
    init.send_descriptor(layers.lower.get());
    init.send_descriptor(layers.store.get());
  }
}

std::optional<Overlay> await_overlay(const Channel& init) {
  const auto answer = init.receive_text();
  if (!answer) {
    throw common::Error("the cell could not be set up, so the command was not run");
  }
  if (answer != kMounted) {
    return std::nullopt;
  }
  return Overlay{init.receive_descriptor(), init.receive_descriptor()};
}

void offer_copy(const Channel& init, const std::string& directory, const common::UniqueFd& tree) {
  send_words(init, {kCopyOffer, directory, tree ? kWithTrees : ""});
  if (tree) {
    init.send_descriptor(tree.get());
  }
}

void let_in(const Channel& init) { init.send_text(kLetIn); }

common::UniqueFd accept_layers(const Channel& launcher, const Mount& mount) {
  common::UniqueFd tree;
  for (bool is_let_in = false; !tree || !is_let_in;) {
    const auto offer = common::split(launcher.receive_text().value_or(""), '\0');
    if (offer.empty()) {
      ::_exit(kOwnFailure);  // The launcher has failed, and explained why.
    }
    if (offer.front() == kLetIn) {
      is_let_in = true;
    } else if (offer.front() == kOverlayOffer) {
      tree = accept_overlay(launcher, mount, offer);
    } else {
      tree = offer.back() == kWithTrees
                 ? launcher.receive_descriptor()
                 : clone_tree(open_exactly(AT_FDCWD, offer.at(1)).get(), mount.path);
    }
  }
  return tree;
}

}  // namespace cell
