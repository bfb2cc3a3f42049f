#pragma once

#include <sys/types.h>

#include "reference-sandbox/credentials/broker.h"
#include "reference-sandbox/egress/events.h"
#include "reference-sandbox/egress/io/event_loop.h"

namespace credentials {

/// The proxy's end of `sandcell revoke`. It answers {"op": "revoke"} from the user who made it with
/// {"revoked": [names]}, and lasts as long as the process.
class RevocationListener {
 public:
  RevocationListener(egress::EventLoop& loop, common::UniqueFd listener, Broker& broker,
                     egress::EventLog& events);

  egress::Detached serve();

 private:
  egress::Detached answer(common::UniqueFd connection);

  egress::Socket listener_;
  Broker& broker_;
  egress::EventLog& events_;
  uid_t owner_;
};

}  // namespace credentials
