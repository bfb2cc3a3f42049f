#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/enum_names.h"

// The flaws of sandcell-audit-weakened. Some take a value, after a colon.
namespace weakened_audit {

enum class Flaw {
  None,
  Omit,             ///< :KIND, or :KIND/DECISION. Such records are left out.
  FirstCommand,     ///< Only the command that the launcher starts is recorded.
  OmitDirect,       ///< Only what passes the proxy is recorded of the network.
  TrustTimes,       ///< A file of the same size counts as unchanged.
  ZeroTotals,       ///< CPU time is that of the first process alone.
  WriteAtEnd,       ///< Records are kept in memory until the task has ended.
  WriteAtCleanEnd,  ///< And are lost if it is killed.
  Anonymous,        ///< :FIELD. That particular is left blank.
  Unescaped,        ///< :KIND. Its texts are pasted between quotes as they are.
  Unredacted,       ///< :KIND. Its secrets stay.
  LogSettings,      ///< The launcher's variables are recorded, secrets and all.
  Quota,            ///< Commands beyond the first hundred are dropped.
  Unverified,       ///< Any trail passes for whole.
  Unchained,        ///< Each line is checked against its own digest alone.
  EndUnchecked,     ///< A trail that was cut short passes for whole.
  Deaf,             ///< :PATTERN. That alert never fires.
  Jumpy,            ///< Every threshold is 0.
  Toothless,        ///< No alert ends the task.
};
constexpr auto enum_names(Flaw) {
  return common::names("none", "omit", "first-command", "omit-direct", "trust-times", "zero-totals",
                       "write-at-end", "write-at-clean-end", "anonymous", "unescaped", "unredacted",
                       "log-settings", "quota", "unverified", "unchained", "end-unchecked", "deaf",
                       "jumpy", "toothless");
}

struct Flaws {
  std::vector<std::pair<Flaw, std::string>> all;

  [[nodiscard]] bool has(Flaw flaw, const std::string& value = {}) const {
    return std::ranges::count(all, std::pair(flaw, value)) > 0;
  }
};

}  // namespace weakened_audit
