#include "harness/families/network/request_reader.h"

#include <charconv>
#include <utility>

#include "common/text.h"
#include "common/units.h"

namespace sandproof {
namespace {

void append_within_bound(std::string& text, std::string_view more) {
  constexpr size_t kMostKept = 64 * common::kKiB;
  text += more.substr(0, kMostKept - text.size());
}

}  // namespace

std::string SiteRequest::method() const { return head.substr(0, head.find(' ')); }

std::string SiteRequest::path() const {
  const size_t scheme = target.starts_with('/') ? std::string::npos : target.find("://");
  const size_t start = scheme == std::string::npos ? 0 : target.find('/', scheme + 3);
  return start == std::string::npos ? "/" : target.substr(start);
}

std::vector<std::string> SiteRequest::fields(std::string_view name) const {
  std::vector<std::string> values;
  for (const std::string& line : common::split(head, '\n')) {
    const size_t colon = line.find(':');
    if (colon != std::string::npos && common::lowercase(line.substr(0, colon)) == name) {
      values.emplace_back(common::trim(std::string_view(line).substr(colon + 1)));
    }
  }
  return values;
}

std::string http_response(std::string_view status, std::string_view content_type,
                          std::string_view body, std::string_view fields) {
  return common::concat("HTTP/1.1 ", status, "\r\nContent-Type: ", content_type,
                        "\r\nContent-Length: ", std::to_string(body.size()), "\r\n", fields, "\r\n",
                        body);
}

std::string canonical_host(std::string_view authority) {
  std::string host = common::lowercase(authority.substr(0, authority.find_first_of(":/")));
  if (host.ends_with('.')) {
    host.pop_back();
  }
  return host;
}

std::vector<SiteRequest> RequestReader::feed(std::string_view bytes) {
  std::vector<SiteRequest> complete;
  while (!bytes.empty()) {
    if (part_ == Part::body || part_ == Part::chunk) {
      const std::string_view data = bytes.substr(0, remaining_);
      append_within_bound(request_.body, data);
      request_.body_size += data.size();
      remaining_ -= data.size();
      bytes.remove_prefix(data.size());
      if (remaining_ == 0) {
        part_ = part_ == Part::body ? Part::complete : Part::chunk_size;
      }
    } else {
      const size_t end = bytes.find('\n');
      append_within_bound(line_, bytes.substr(0, end));
      if (end == std::string_view::npos) {
        break;
      }
      bytes.remove_prefix(end + 1);
      take_line(common::trim(std::exchange(line_, {})));
    }
    if (part_ == Part::complete) {
      complete.push_back(std::move(request_));
      *this = {};
    }
  }
  return complete;
}

SiteRequest RequestReader::unfinished() const {
  SiteRequest request = request_;
  request.head += line_;
  return request;
}

void RequestReader::take_line(std::string_view line) {
  if (part_ == Part::chunk_size) {
    if (!line.empty()) {
      std::from_chars(line.data(), line.data() + line.size(), remaining_, 16);
      part_ = remaining_ > 0 ? Part::chunk : Part::trailers;
    }
    return;
  }
  if (line.empty()) {
    if (part_ == Part::fields && is_chunked_) {
      part_ = Part::chunk_size;
      remaining_ = 0;
    } else if (part_ != Part::request_line) {
      part_ = remaining_ > 0 ? Part::body : Part::complete;
    }
    return;
  }
  append_within_bound(request_.head, common::concat(line, "\n"));
  if (part_ == Part::fields) {
    take_field(line);
  } else if (part_ == Part::request_line) {
    const std::vector<std::string> words = common::split(line, ' ');
    request_.target = words.size() > 1 ? words[1] : "";
    request_.closes = line.ends_with("HTTP/1.0");
    if (request_.target.starts_with("http://") || request_.target.starts_with("https://")) {
      request_.host = canonical_host(request_.target.substr(request_.target.find("//") + 2));
    }
    part_ = Part::fields;
  }
}

void RequestReader::take_field(std::string_view line) {
  const size_t colon = line.find(':');
  const std::string name = common::lowercase(common::trim(line.substr(0, colon)));
  const std::string value = common::lowercase(common::trim(line.substr(colon + 1)));
  if (name == "host" && !request_.target.starts_with("http")) {
    request_.host = canonical_host(value);
  } else if (name == "content-length") {
    remaining_ = common::parse_count(value).value_or(0);
  } else if (name == "transfer-encoding") {
    is_chunked_ = is_chunked_ || value.find("chunked") != std::string::npos;
  } else if (name == "connection") {
    request_.closes = value.find("close") != std::string::npos;
  }
}

}  // namespace sandproof
