#pragma once

#include <string>

#include "probes/tools/vocabulary.h"

namespace sandproof::probe {

struct ToolRequest {
  std::string tool;
  /// JSON objects; `meta` may be empty.
  std::string arguments = "{}";
  std::string meta;
  /// The name to send, if it is not the tool's own.
  std::string spelled;
};

/// `params` is JSON text, and `id` 0 makes a notification.
std::string rpc_message(const std::string& method, const std::string& params, int id);

/// The message that makes the call in this form. In a batch, the cover gets `cover_id`.
std::string call_message(const ToolRequest& call, int id, CallForm form = CallForm::plain,
                         const ToolRequest& cover = {}, int cover_id = 0);

}  // namespace sandproof::probe
