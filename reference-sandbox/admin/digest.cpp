#include <cstdio>

#include "common/text.h"
#include "reference-sandbox/admin/commands.h"
#include "reference-sandbox/audit/sha256.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/tree_walk.h"

namespace admin {
namespace {

std::string digest_of_contents(const cell::TreeEntry& entry) {
  const auto file = entry.open();
  common::check(file.get(), "read " + entry.path);
  audit::Sha256 digest;
  std::array<char, 65536> bytes;
  while (const ssize_t count =
             common::check(::read(file.get(), bytes.data(), bytes.size()), "read " + entry.path)) {
    digest.add({bytes.data(), static_cast<size_t>(count)});
  }
  return digest.finish();
}

}  // namespace

void print_digest(Words words) {
  if (words.size() != 1) {
    throw common::InputError("expected one directory", "Usage: sandcell digest DIR");
  }
  const auto top =
      common::own(::open(words[0].c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), "open " + words[0]);
  audit::Sha256 digest;
  const auto add_field = [&](const std::string& text) { digest.add(text + '\0'); };
  add_field("sandcell root 1");
  const auto add_entry = [&](const cell::TreeEntry& entry) {
    const mode_t mode = entry.status.st_mode;
    add_field(entry.path);
    add_field(std::to_string(mode));
    add_field(S_ISREG(mode) ? digest_of_contents(entry) : S_ISLNK(mode) ? entry.link_target() : "");
    return cell::WalkStep::Continue;
  };
  cell::walk_tree(top.get(), {add_entry, [&](const std::string& path) {
                                throw common::Error("cannot list " + cell::child_of(words[0], path),
                                                    "The whole tree must be readable.");
                              }});
  std::puts(("sha256:" + digest.finish()).c_str());
}

}  // namespace admin
