#include "reference-sandbox/credentials/reply_filter.h"

#include "reference-sandbox/egress/http/whole_body.h"

namespace credentials {

void ReplyFilter::prepare(egress::Message& request) { egress::ask_for_whole_body(request); }

void ReplyFilter::check_searchable(const egress::Message& response) {
  egress::require_whole_body(response);
}

void ReplyFilter::mask_head(egress::Message& response) {
  mask_.apply(response.status_text);
  for (egress::Field& field : response.headers) {
    mask_.apply(field.name);
    mask_.apply(field.value);
  }
}

std::string ReplyFilter::mask_body(std::string_view piece, bool is_last) {
  mask_.apply(held_.append(piece));
  const size_t ready = held_.size() - (is_last ? 0 : mask_.undecided(held_));
  std::string passed = held_.substr(0, ready);
  held_.erase(0, ready);
  return passed;
}

}  // namespace credentials
