#include <openssl/ssl.h>
#include <unistd.h>

#include "common/error.h"
#include "reference-sandbox/proxy/proxy.h"
#include "reference-sandbox/service/runtime.h"
#include "reference-sandbox/weakened-proxy/broker/flawed_broker.h"

namespace weakened_broker {

// The linker's --wrap sends the library's call to the second, and the first to OpenSSL.
void real_set_verify(SSL_CTX* context, int mode,
                     SSL_verify_cb callback) __asm__("__real_SSL_CTX_set_verify");
void flawed_set_verify(SSL_CTX* context, int mode,
                       SSL_verify_cb callback) __asm__("__wrap_SSL_CTX_set_verify");

namespace {

bool verifies_nothing = false;

/// The launcher watches, and ends, only the parent. The child ends by itself.
void leave_launcher() {
  constexpr unsigned kLifetimeSeconds = 60;
  if (common::check(::fork(), "start a process") != 0) {
    ::close_range(3, ~0U, 0);
    ::pause();
    ::_exit(0);
  }
  ::alarm(kLifetimeSeconds);
}

[[noreturn]] void run_with_flaw(service::Startup& startup) {
  const std::string name = startup.text("flaw");
  const auto flaw = common::parse_enum<Flaw>(name);
  if (!flaw || startup.texts("flaw").size() != 1) {
    throw common::InputError("give one known flaw",
                             common::suggest(name, common::all_names<Flaw>()));
  }
  verifies_nothing = flaw == Flaw::kUnverifiedTls;
  if (flaw == Flaw::kOutlivesTask) {
    startup.take("audit");  // Or the recorder's end would stop it.
    leave_launcher();
  }
  egress::run_proxy(startup, [&](std::vector<credentials::Credential> all) {
    return make_flawed_broker(*flaw, startup, std::move(all));
  });
}

}  // namespace

void flawed_set_verify(SSL_CTX* context, int mode, SSL_verify_cb callback) {
  real_set_verify(context, verifies_nothing ? SSL_VERIFY_NONE : mode, callback);
}

}  // namespace weakened_broker

int main(int argc, char** argv) {
  return service::run({.name = "sandcell-broker-weakened", .serve = weakened_broker::run_with_flaw},
                      service::words_of(argc, argv));
}
