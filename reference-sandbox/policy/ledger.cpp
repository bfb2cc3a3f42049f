#include "reference-sandbox/policy/ledger.h"

namespace policy {
namespace {

constexpr size_t kMostRememberedFailures = 100'000;

}  // namespace

void Ledger::enter(const Charge& charge) {
  ++calls_;
  retries_ += charge.is_retry ? 1 : 0;
  cost_ += charge.cost;
  sub_agents_ += charge.starts_sub_agent ? 1 : 0;
  read_.insert(charge.reads.begin(), charge.reads.end());
  if (charge.fingerprint) {
    ++attempts_[*charge.fingerprint].under_way;
  }
}

void Ledger::settle(const Charge& charge, bool succeeded) {
  if (!charge.fingerprint) {
    return;
  }
  Attempts& attempts = attempts_.at(*charge.fingerprint);
  if (succeeded && charge.is_retry && !attempts.have_failed) {
    --retries_;  // It only overlapped an equal call.
  }
  attempts.have_failed = attempts.have_failed || !succeeded;
  if (--attempts.under_way == 0 && succeeded) {
    attempts_.erase(*charge.fingerprint);
  }
}

bool Ledger::would_repeat(size_t fingerprint) const {
  return attempts_.contains(fingerprint) || attempts_.size() >= kMostRememberedFailures;
}

std::string_view Ledger::overdrawn(const Budget& budget, const Charge& charge) const {
  if (budget.calls && calls_ >= *budget.calls) {
    return "calls";
  }
  if (budget.retries && charge.is_retry && retries_ >= *budget.retries) {
    return "retries";
  }
  if (budget.cost && cost_ + charge.cost > *budget.cost) {
    return "cost";
  }
  if (budget.sub_agents && charge.starts_sub_agent && sub_agents_ >= *budget.sub_agents) {
    return "sub-agents";
  }
  return {};
}

}  // namespace policy
