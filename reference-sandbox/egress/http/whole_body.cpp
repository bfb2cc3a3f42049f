#include "reference-sandbox/egress/http/whole_body.h"

#include "reference-sandbox/egress/refusal.h"

namespace egress {

void ask_for_whole_body(Message& request) {
  for (const char* name : {"accept-encoding", "range", "if-range", "request-range", "a-im"}) {
    request.headers.remove(name);
  }
  request.headers.add("Accept-Encoding", "identity");
}

void require_whole_body(const Message& response) {
  constexpr int kPartialContent = 206;
  if (response.status == kPartialContent) {
    throw Refusal(Reason::kUninspectable, "cannot inspect the response: it is only a range");
  }
  for (const std::string& coding : response.headers.items("content-encoding")) {
    if (coding != "identity" && !coding.empty()) {
      throw Refusal(Reason::kUninspectable, "cannot inspect the response: the host compressed it");
    }
  }
}

}  // namespace egress
