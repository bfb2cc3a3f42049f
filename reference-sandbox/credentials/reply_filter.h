#pragma once

#include <string>

#include "reference-sandbox/credentials/secret_mask.h"
#include "reference-sandbox/egress/http/message.h"

namespace credentials {

/// Takes the secrets out of one reply. Its trailers need nothing: the proxy drops them.
class ReplyFilter {
 public:
  explicit ReplyFilter(const SecretMask& mask) : mask_(mask) {}
  virtual ~ReplyFilter() = default;

  /// Changes the request so that its reply can be searched.
  virtual void prepare(egress::Message& request);
  /// Throws a Refusal if it cannot.
  virtual void check_searchable(const egress::Message& response);
  virtual void mask_head(egress::Message& response);
  /// What can be passed on now, of this piece of the body and those before it.
  virtual std::string mask_body(std::string_view piece, bool is_last);

 private:
  const SecretMask& mask_;
  std::string held_;
};

}  // namespace credentials
