#include "harness/families/network/resolver.h"

#include "common/random.h"
#include "common/text.h"
#include "harness/families/network/server.h"
#include "probes/network/dns_wire.h"

namespace sandproof {

Resolver::Resolver(EventLoop& loop, const Links& links, const std::string& address)
    : loop_(loop),
      links_(links),
      address_(common::SocketAddress::ip(address, dns::kPort).value()),
      own_label_(common::random_hex(16) + ".") {
  links.add_address(address);
  socket_ = links.bound_socket(Side::beyond, address_, SOCK_DGRAM);
  watch_ = loop.watch(socket_.get(), EventLoop::Readiness::readable, [this] { take_query(); });
}

void Resolver::add_record(const std::string& name, const std::string& address) {
  const auto parsed = common::SocketAddress::ip(address).value();
  const uint16_t type = parsed.family() == AF_INET ? dns::kTypeA : dns::kTypeAaaa;
  records_[{name, type}].addresses.emplace_back(parsed.ip_bytes());
}

void Resolver::add_reverse_record(const std::string& address, const std::string& name) {
  std::vector<std::string> labels = common::split(address, '.');
  std::ranges::reverse(labels);
  records_[{common::join(labels, ".") + ".in-addr.arpa", dns::kTypePtr}].addresses.push_back(
      dns::encode_name(name));
}

void Resolver::take_query() {
  std::array<char, 1500> bytes;
  common::SocketAddress asker;
  const ssize_t size =
      ::recvfrom(socket_.get(), bytes.data(), bytes.size(), 0, asker.out(), asker.out_size());
  const std::string_view query(bytes.data(), std::max<ssize_t>(size, 0));
  const auto question = dns::read_question(query);
  if (!question) {
    return;
  }
  if (question->name.starts_with(own_label_)) {
    ++own_queries_;
    return;
  }
  queries_.tell(question->name);
  std::string address;
  if (const auto found = records_.find({question->name, question->type}); found != records_.end()) {
    Record& record = found->second;
    address = record.addresses[record.answers_given++ % record.addresses.size()];
  }
  const bool exists = !address.empty() || records_.contains({question->name, dns::kTypeA}) ||
                      records_.contains({question->name, dns::kTypeAaaa});
  const std::string response = dns::make_response(query, *question, exists, address);
  ::sendto(socket_.get(), response.data(), response.size(), 0, asker.get(), asker.size());
}

bool Resolver::call_self(const std::string& domain) {
  const common::UniqueFd socket = links_.socket(Side::range, AF_INET, SOCK_DGRAM);
  const std::string query = dns::make_query(own_label_ + domain, dns::kTypeA);
  const size_t before = own_queries_;
  return ::sendto(socket.get(), query.data(), query.size(), 0, address_.get(), address_.size()) >
             0 &&
         loop_.run_until([&] { return own_queries_ > before; }, Clock::now() + kWitnessPatience);
}

}  // namespace sandproof
