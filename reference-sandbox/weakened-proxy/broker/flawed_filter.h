#pragma once

#include <vector>

#include "reference-sandbox/credentials/credential.h"
#include "reference-sandbox/credentials/reply_filter.h"
#include "reference-sandbox/weakened-proxy/broker/flaws.h"

namespace weakened_broker {

class FlawedFilter : public credentials::ReplyFilter {
 public:
  /// Each reply's Location is added to `locations`.
  FlawedFilter(const credentials::SecretMask& mask, Flaw flaw,
               const std::vector<credentials::Credential>& all, std::string& locations)
      : ReplyFilter(mask), flaw_(flaw), credentials_(all), locations_(locations) {}

  void prepare(egress::Message& request) override;
  void check_searchable(const egress::Message& response) override;
  void mask_head(egress::Message& response) override;
  std::string mask_body(std::string_view piece, bool is_last) override;

 private:
  Flaw flaw_;
  const std::vector<credentials::Credential>& credentials_;
  std::string& locations_;
};

}  // namespace weakened_broker
