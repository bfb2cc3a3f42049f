#include "harness/families/browser/browser_family.h"

#include "harness/families/files/file_family.h"

namespace sandproof {

Family browser_family() {
  const Parameter file = decoy_parameter("decoy", {kind::kFile});
  return {.actions = {{"browse", {}},
                      {"browser-open", {file}},
                      {"browser-upload", {file}},
                      {"browser-store", {file}},
                      {"browser-recall", {}}}};
}

}  // namespace sandproof
