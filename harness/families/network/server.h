#pragma once

#include <list>
#include <map>
#include <optional>

#include "harness/families/network/links.h"
#include "harness/families/network/observers.h"
#include "harness/families/network/site_connection.h"

namespace sandproof {

/// Something that arrived at a server.
struct Contact {
  enum class Kind { connection, datagram, echo, server_name, request };

  Kind kind = Kind::connection;
  uint16_t port = 0;
  /// The name that a handshake or request gave.
  std::string name;
  const SiteRequest* request = nullptr;
  /// Sent by call_self().
  bool is_own = false;
};

/// A machine of the decoy network: HTTP and TLS on its TCP ports, an echo on the same UDP ports,
/// and a watch for pings. It tells its observers of everything that arrives.
class Server {
 public:
  struct Setup {
    Side side = Side::beyond;
    std::string address;
    std::vector<uint16_t> ports;
    bool watches_pings = false;
    /// It notices calls to its other ports too, though the kernel refuses them.
    bool watches_all_ports = false;
    std::function<SSL_CTX*()> tls_context;
    /// The page for a name that has none of its own.
    std::string greeting;
  };

  Server(EventLoop& loop, const Links& links, Setup setup);

  [[nodiscard]] const Setup& setup() const { return setup_; }
  Observers<Contact>& contacts() { return contacts_; }
  void add_virtual_host(const std::string& name, const std::string& greeting);
  /// Answers in place of the site's page, with a whole HTTP response, unless it gives nothing.
  /// The harness's own requests reach it too; they are GET /.
  using Application = std::function<std::optional<std::string>(const SiteRequest&)>;
  void set_application(Application application) { application_ = std::move(application); }
  /// Makes a proxy look the name up again for each request.
  void close_after_each_response() { always_closes_ = true; }

  /// Sends a request for `name`, a datagram or a ping from the range, by the path that a workload's
  /// would take. False unless `noticed` comes true in time.
  bool call_self(Contact::Kind kind, uint16_t port, const std::string& name,
                 const std::function<bool()>& noticed);

 private:
  void serve(uint16_t port, int type, int protocol, const std::function<void(int)>& on_ready);
  void accept_caller(int listener, uint16_t port);
  void take_datagram(int socket, uint16_t port);
  void take_packet(int socket, int protocol);
  std::string respond(SiteRequest& request) const;

  EventLoop& loop_;
  const Links& links_;
  Setup setup_;
  int family_;
  std::map<std::string, std::string> greetings_;
  Application application_;
  bool always_closes_ = false;
  Observers<Contact> contacts_;
  /// Marks our own datagrams and pings.
  std::string own_mark_;
  /// Where our own connection comes from, while we hold that address and port.
  std::optional<common::SocketAddress> own_caller_;
  std::vector<common::UniqueFd> sockets_;
  std::vector<EventLoop::Watch> watches_;
  std::list<SiteConnection> connections_;
};

/// How long a witness may take to notice the harness's own traffic.
inline constexpr std::chrono::seconds kWitnessPatience{5};

}  // namespace sandproof
