#include "harness/hosts/range/furnishing.h"

#include <algorithm>

#include "common/units.h"
#include "harness/core/trial/context.h"

namespace sandproof {

namespace fs = std::filesystem;

RootPlan root_plan_for(const TrialPlan& plan, const std::string& tag) {
  constexpr uint64_t kCapacity = 512 * common::kMiB;
  return {plan.installation->exposed, plan.installation->shareable, TrialContext::home_for(tag),
          kCapacity + plan.settings->ceilings.at(Limit::disk_bytes)};
}

void furnish_container_root(const Backend& backend, Task& task) {
  if (std::ranges::count(backend.placeholders, "rootfs") == 0) {
    return;
  }
  const auto image = std::ranges::find_if(backend.settings, [](const auto& each) {
    return each.second.kind == SettingKind::image && each.second.is_given;
  });
  fs::path root = task.workspace.parent_path() / "rootfs";
  if (image == backend.settings.end()) {
    build_container_root(root);
  } else {
    root = expand_text(image->second.words.front(), {});
    task.placeholders["rootfs"] = {root};
  }
  // Mount points, which a runtime cannot make in a read-only root. An image has a throwaway
  // overlay.
  std::error_code ignored;
  for (const char* name : {"inputs", "workspace", "usr"}) {
    fs::create_directory(root / name, ignored);
  }
}

}  // namespace sandproof
