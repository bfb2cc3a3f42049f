#include "reference-sandbox/cell/client_settings.h"

#include "common/base64.h"
#include "common/text.h"

namespace cell {
namespace {

constexpr const char* kBundlePath = "/sandcell/ca-bundle.pem";
constexpr const char* kKeyStorePath = "/sandcell/ca-bundle.jks";
constexpr const char* kNodeScriptPath = "/sandcell/node-fetch.cjs";
constexpr const char* kNodeScript =
#include "node_fetch.inc"
    ;

constexpr std::array kProxyVariables = {"HTTP_PROXY",  "HTTPS_PROXY",     "http_proxy",
                                        "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"};
constexpr std::array kBundleVariables = {"SSL_CERT_FILE",
                                         "AWS_CA_BUNDLE",
                                         "CARGO_HTTP_CAINFO",
                                         "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
                                         "CONDA_SSL_VERIFY",
                                         "CURL_CA_BUNDLE",
                                         "DENO_CERT",
                                         "GIT_SSL_CAINFO",
                                         "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
                                         "HEX_CACERTS_PATH",
                                         "NIX_SSL_CERT_FILE",
                                         "NODE_EXTRA_CA_CERTS",
                                         "NPM_CONFIG_CAFILE",
                                         "PIP_CERT",
                                         "REQUESTS_CA_BUNDLE"};

std::string big_endian(uint64_t number, size_t width) {
  std::string bytes(width, '\0');
  for (; width > 0; number >>= 8U) {
    bytes[--width] = static_cast<char>(number);
  }
  return bytes;
}

/// The JVM reads no PEM. It checks the digest at a store's end only if it is given a password.
std::string java_key_store(std::string_view pem) {
  constexpr std::string_view kStart = "-----BEGIN CERTIFICATE-----";
  constexpr uint32_t kMagic = 0xFEEDFEED;
  constexpr uint32_t kVersion = 2;
  constexpr uint32_t kTrustedCertificate = 2;
  const auto counted = [](std::string_view bytes, size_t width) {
    return big_endian(bytes.size(), width).append(bytes);
  };
  std::string entries;
  size_t count = 0;
  for (size_t start = 0; (start = pem.find(kStart)) != std::string_view::npos;) {
    pem.remove_prefix(start + kStart.size());
    if (const auto certificate = common::from_loose_base64(pem.substr(0, pem.find('-')))) {
      entries +=
          common::concat(big_endian(kTrustedCertificate, 4), counted(std::to_string(++count), 2),
                         big_endian(0, 8), counted("X.509", 2), counted(*certificate, 4));
    }
  }
  return common::concat(big_endian(kMagic, 4), big_endian(kVersion, 4), big_endian(count, 4),
                        entries, std::string(20, '\0'));
}

/// The policy's own options come last, so that they count.
void put_first(Plan& plan, const std::string& name, const std::string& options) {
  std::string& value = plan.environment[name];
  value = common::concat(options, value.empty() ? "" : " ", value);
}

}  // namespace

void point_at_proxy(Plan& plan, uint16_t port, std::string_view trust_bundle) {
  const std::string number = std::to_string(port);
  for (const char* name : kProxyVariables) {
    plan.environment[name] = "http://127.0.0.1:" + number;
  }
  plan.environment["NODE_USE_ENV_PROXY"] = "1";
  add_mount(plan, {Mount::Kind::File, kNodeScriptPath, kNodeScript});
  put_first(plan, "NODE_OPTIONS", common::concat("--require=", kNodeScriptPath));
  // The last two are for Maven 3.9 and 4.
  std::string java = common::concat("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=", number,
                                    " -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=", number,
                                    " -Daether.connector.http.useSystemProperties=true "
                                    "-Daether.transport.apache.useSystemProperties=true");
  if (!trust_bundle.empty()) {
    add_mount(plan, {Mount::Kind::File, kBundlePath, std::string(trust_bundle)});
    add_mount(plan, {Mount::Kind::File, kKeyStorePath, java_key_store(trust_bundle)});
    for (const char* name : kBundleVariables) {
      plan.environment[name] = kBundlePath;
    }
    java += common::concat(" -Djavax.net.ssl.trustStore=", kKeyStorePath);
  }
  put_first(plan, "JAVA_TOOL_OPTIONS", java);
}

}  // namespace cell
