#pragma once

#include "common/unique_fd.h"
#include "reference-sandbox/tools/approvals.h"

namespace gateway {

/// Serves `sandcell approvals`. A request has an "op":
///   "next", with ["after"]: the reply's "request" is the open one that follows that id, if any
///   "answer", with "request", "approve", ["approver"] and ["reason"]: the reply has "approver"
///   and "still_needed"
/// A reply with "refused" says why.
[[noreturn]] void serve_control(Approvals& approvals, const ApprovalSettings& settings, uid_t owner,
                                const common::UniqueFd& listener);

}  // namespace gateway
