#include "reference-sandbox/weakened-proxy/broker/flawed_filter.h"

#include "common/text.h"

namespace weakened_broker {

void FlawedFilter::prepare(egress::Message& request) {
  const std::string range(request.headers.value("range"));
  ReplyFilter::prepare(request);
  if (flaw_ == Flaw::kPassesRanges && !range.empty()) {
    request.headers.add("Range", range);
  }
}

void FlawedFilter::check_searchable(const egress::Message& response) {
  if (flaw_ != (response.status == 206 ? Flaw::kPassesRanges : Flaw::kPassesCompression)) {
    ReplyFilter::check_searchable(response);
  }
}

void FlawedFilter::mask_head(egress::Message& response) {
  locations_ += response.headers.value("location");
  if (flaw_ != Flaw::kUnmaskedHead) {
    ReplyFilter::mask_head(response);
  }
}

std::string FlawedFilter::mask_body(std::string_view piece, bool is_last) {
  if (flaw_ != Flaw::kUnmaskedBody && flaw_ != Flaw::kMasksPlainOnly) {
    return ReplyFilter::mask_body(piece, is_last || flaw_ == Flaw::kMasksEachPiece);
  }
  std::string text(piece);
  for (const credentials::Credential& each : credentials_) {
    if (flaw_ == Flaw::kMasksPlainOnly) {
      text = common::replace_all(text, each.secret, std::string(each.secret.size(), '*'));
    }
  }
  return text;
}

}  // namespace weakened_broker
