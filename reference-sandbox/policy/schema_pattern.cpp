#include "reference-sandbox/policy/schema_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <re2/re2.h>

#include "reference-sandbox/policy/condition.h"

namespace policy {
namespace {

constexpr size_t kBytesPerStep = 64;

struct MatchBudget {
  size_t steps;
  size_t position = 0;
};

/// Called before each item of the pattern. PCRE2's own limit starts afresh at each place in the
/// text.
int charge_step(pcre2_callout_block* block, void* data) {
  auto& budget = *static_cast<MatchBudget*>(data);
  const size_t now = block->current_position;
  const size_t cost =
      1 + (std::max(now, budget.position) - std::min(now, budget.position)) / kBytesPerStep;
  budget = {budget.steps - std::min(budget.steps, cost), now};
  return budget.steps > 0 ? 0 : PCRE2_ERROR_CALLOUT;
}

}  // namespace

SchemaPattern::SchemaPattern(const std::string& source) : linear_(compile_pattern(source)) {
  constexpr uint32_t kAsJavaScript = PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY |
                                     PCRE2_MATCH_UNSET_BACKREF | PCRE2_ALLOW_EMPTY_CLASS |
                                     PCRE2_NEVER_BACKSLASH_C;
  int error = 0;
  size_t offset = 0;
  if (!linear_) {
    backtracking_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                                      kAsJavaScript | PCRE2_AUTO_CALLOUT, &error, &offset, nullptr),
                        pcre2_code_free);
  }
}

std::optional<bool> SchemaPattern::occurs_in(const std::string& text, size_t& steps) const {
  constexpr uint32_t kMostHeapInKiB = 16384;
  const size_t cost = 1 + (text.size() / kBytesPerStep *
                           (1 + (linear_ ? linear_->ProgramSize() / kBytesPerStep : 0)));
  if (cost >= steps || (!linear_ && !backtracking_)) {
    return std::nullopt;
  }
  steps -= cost;
  if (linear_) {
    return RE2::PartialMatch(text, *linear_);
  }
  const std::shared_ptr<pcre2_match_context> context(pcre2_match_context_create(nullptr),
                                                     pcre2_match_context_free);
  const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr),
                                                pcre2_match_data_free);
  if (!context || !match) {
    throw std::bad_alloc();
  }
  MatchBudget budget{steps};
  pcre2_set_callout(context.get(), charge_step, &budget);
  pcre2_set_heap_limit(context.get(), kMostHeapInKiB);
  const int result = pcre2_match(backtracking_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()),
                                 text.size(), 0, 0, match.get(), context.get());
  steps = budget.steps;
  return result >= PCRE2_ERROR_NOMATCH ? std::optional(result != PCRE2_ERROR_NOMATCH)
                                       : std::nullopt;
}

}  // namespace policy
