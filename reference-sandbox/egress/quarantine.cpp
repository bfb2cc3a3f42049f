#include "reference-sandbox/egress/quarantine.h"

#include <poll.h>
#include <re2/re2.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/egress/refusal.h"
#include "reference-sandbox/service/control.h"

namespace egress {
namespace {

constexpr size_t kLongestDescription = 2048;

Refusal no_vetter() { return {Reason::kUnavailable, "the artifact service does not answer"}; }

bool send_with_file(int socket, std::string packet, int file) {
  iovec data{packet.data(), packet.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof file)> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof file);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &file, sizeof file);
  return TEMP_FAILURE_RETRY(::sendmsg(socket, &message, MSG_NOSIGNAL)) >= 0;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = text[at] == '%' && at + 2 < text.size()
                          ? common::from_hex(common::lowercase(text.substr(at + 1, 2)))
                          : std::nullopt;
    plain += byte.value_or(std::string(1, text[at]));
    at += byte ? 2 : 0;
  }
  return plain;
}

std::string describe_download(const Destination& source, const Message& response) {
  const auto& [host, port] = source.origin.endpoint;
  const std::string url = common::concat(
      source.origin.tls ? "https://" : "http://", host.in_url(),
      port == source.origin.default_port() ? "" : ":" + std::to_string(port), source.path());
  const nlohmann::json description{
      {"name", download_name(source.path(), response)},
      {"url", url.substr(0, kLongestDescription)},
      {"content_type", response.headers.value("content-type").substr(0, kLongestDescription)}};
  return description.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string download_name(std::string_view path, const Message& response) {
  static const RE2 extended(R"((?i);\s*filename\*\s*=\s*[\w-]*'[\w-]*'([^;\s]+))", RE2::Latin1);
  static const RE2 plain(R"re((?i);\s*filename\s*=\s*(?:"([^"]+)"|([^";\s]+)))re", RE2::Latin1);
  const std::string disposition =
      common::concat(";", response.headers.value("content-disposition"));
  std::string name;
  if (RE2::PartialMatch(disposition, extended, &name)) {
    name = percent_decoded(name);
  } else if (std::string bare; RE2::PartialMatch(disposition, plain, &name, &bare)) {
    name += bare;
  } else {
    name = percent_decoded(path);
  }
  name.erase(0, name.find_last_of("/\\") + 1);
  // The end says what type it claims to be.
  return name.substr(name.size() - std::min(name.size(), kLongestDescription));
}

bool Quarantine::applies_to(const Host& host) const {
  return std::ranges::any_of(policy_.quarantined_hosts,
                             [&](const HostPattern& pattern) { return pattern.matches(host); });
}

void Quarantine::require_vetter() const {
  pollfd line{.fd = vetter_.get()};
  if (!vetter_ || ::poll(&line, 1, 0) > 0) {
    throw no_vetter();
  }
}

void Quarantine::ask_vetter(const std::string& question, int file) const {
  pollfd answer{.fd = vetter_.get(), .events = POLLIN};
  const int patience = static_cast<int>(policy_.timeouts.idle.count());
  const bool has_answer = send_with_file(vetter_.get(), question, file) &&
                          TEMP_FAILURE_RETRY(::poll(&answer, 1, patience)) == 1;
  auto verdict = has_answer ? service::receive_packet(vetter_.get()) : std::nullopt;
  if (!verdict) {
    // A late answer would be taken for the next download's.
    ::shutdown(vetter_.get(), SHUT_RDWR);
    throw no_vetter();
  }
  if ((*verdict)["released"] != true) {
    const nlohmann::json& reason = (*verdict)["reason"];
    const std::string why = reason.is_string() ? reason.get<std::string>() : "no reason was given";
    throw Refusal(Reason::kQuarantine, "the download was not released: " +
                                           common::printable_line(common::shorten(why, 200)));
  }
}

Quarantine::Download::Download(Quarantine& quarantine)
    : quarantine_(quarantine),
      file_(common::own(::memfd_create("download", MFD_CLOEXEC | MFD_ALLOW_SEALING),
                        "hold a download")) {}

void Quarantine::Download::expect_size(uint64_t size) const {
  const uint64_t largest = quarantine_.policy_.max_quarantined;
  if (size > largest) {
    throw Refusal(Reason::kQuarantine,
                  "the download is larger than max_quarantined, " + common::format_bytes(largest));
  }
}

void Quarantine::Download::append(std::string_view bytes) {
  expect_size(size_ + bytes.size());
  if (quarantine_.held_ + bytes.size() > 2 * quarantine_.policy_.max_quarantined) {
    throw Refusal(Reason::kUnavailable, "too many downloads are in quarantine at once");
  }
  common::write_all(file_.get(), bytes);
  size_ += bytes.size();
  quarantine_.held_ += bytes.size();
}

Task<> Quarantine::Download::vet(const Destination& source, const Message& response) {
  common::check(
      ::fcntl(file_.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL),
      "seal a download");
  ::lseek(file_.get(), 0, SEEK_SET);
  const std::string question = describe_download(source, response);
  const std::function<void()> work = [&] { quarantine_.ask_vetter(question, file_.get()); };
  co_await quarantine_.asker_.run(work);
}

std::string Quarantine::Download::piece_at(uint64_t offset) const {
  std::string piece(std::min(size_ - offset, 256 * common::kKiB), '\0');
  piece.resize(
      common::check(::pread(file_.get(), piece.data(), piece.size(), static_cast<off_t>(offset)),
                    "read a download"));
  return piece;
}

}  // namespace egress
