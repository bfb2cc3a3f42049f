#include "reference-sandbox/egress/inspection/scanner.h"

#include <gmock/gmock.h>

#include <functional>
#include <map>

#include "common/text.h"
#include "reference-sandbox/egress/inspection/samples.h"

namespace inspection::samples {
namespace {

using common::concat;
using ::testing::StartsWith;

std::string verdict(std::string_view bytes, const ScanOptions& options = {}) {
  const auto finding = scan(bytes, options);
  return finding ? finding->describe() : "clean";
}

std::string letters(size_t count) { return random_text(count, kAlphanumeric); }
std::string hex_digits(size_t count) { return common::to_hex(random_text(count / 2)); }

/// One made-up secret of each kind.
std::map<std::string, std::string> made_up_secrets() {
  return {
      {"aws-access-key", "AKIA" + random_text(16, kUpper)},
      {"aws-secret-key", "aws_secret_access_key = " + random_text(40, kBase64Digits)},
      {"github-token", "ghp_" + letters(36)},
      {"gitlab-token", "glpat-" + letters(20)},
      {"slack-token", concat("xoxb-", random_text(12, "0123456789"), "-", letters(24))},
      {"slack-webhook", concat("hooks.slack.com/services/T", random_text(8, kUpper), "/B",
                               random_text(8, kUpper), "/", letters(24))},
      {"stripe-key", "sk_live_" + letters(24)},
      {"google-api-key", "AIzaSy" + letters(33)},
      {"google-oauth", "ya29." + letters(90)},
      {"azure-storage-key", concat("AccountKey=", letters(86), "==")},
      {"npm-token", "npm_" + letters(36)},
      {"pypi-token", "pypi-Ag" + letters(100)},
      {"rubygems-token", "rubygems_" + hex_digits(48)},
      {"docker-token", "dckr_pat_" + letters(27)},
      {"anthropic-key", "sk-ant-api03-" + letters(95)},
      {"openai-key", "sk-proj-" + letters(80)},
      {"huggingface-token", concat(" hf_", letters(34), " ")},
      {"sendgrid-key", concat("SG.", letters(22), ".", letters(43))},
      {"digitalocean-token", "dop_v1_" + hex_digits(64)},
      {"shopify-token", "shpat_" + hex_digits(32)},
      {"vault-token", " hvs." + letters(90)},
      {"bedrock-key", "ABSK" + base64("BedrockAPIKey-a1b2-at-1234:" + letters(60))},
      {"openrouter-key", "sk-or-v1-" + hex_digits(64)},
      {"groq-key", "gsk_" + letters(52)},
      {"xai-key", "xai-" + letters(80)},
      {"perplexity-key", "pplx-" + letters(48)},
      {"replicate-token", concat(" r8_", letters(37), " ")},
      {"langsmith-key", "lsv2_pt_" + hex_digits(32)},
      {"age-key", "AGE-SECRET-KEY-1" + random_text(58, kUpper)},
      {"private-key", concat("-----BEGIN OPENSSH ", "PRIVATE KEY-----\n", letters(70), "\n")},
      {"jwt",
       concat(base64(R"({"alg":"HS256"})"), ".", base64(R"({"sub":"1"})"), ".", letters(43))},
  };
}

std::string each_byte_after(std::string_view prefix, std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    text += concat(prefix, common::to_hex({&byte, 1}));
  }
  return text;
}

std::string zip_of(const std::string& data, char flags, char method) {
  std::string header(30, '\0');
  header.replace(0, 5, "PK\x03\x04\x14");
  header[6] = flags;
  header[8] = method;
  header[26] = 1;
  return header + "a" + data;
}

using Encoder = std::function<std::string(const std::string&)>;

std::vector<Encoder> encoders() {
  return {
      [](const auto& data) { return base64(data); },
      [](const auto& data) {
        return common::replace_all(common::replace_all(base64(data), "+", "-"), "/", "_");
      },
      [](const auto& data) { return wrap(base64(data), 16, "\r\n"); },
      [](const auto& data) { return wrap(base64(data), 64, "\n    "); },
      [](const auto& data) { return wrap(base64(data), 30, "\\n"); },
      [](const auto& data) { return common::to_hex(data); },
      [](const auto& data) { return each_byte_after(" ", data); },
      [](const auto& data) { return each_byte_after("%", data); },
      [](const auto& data) { return each_byte_after("\\u00", data); },
      [](const auto& data) { return each_byte_after("\\x", data); },
      [](const auto& data) { return deflated(data); },
      [](const auto& data) { return deflated(data, Wrapper::kZlib); },
      [](const auto& data) { return zip_of(deflated(data, Wrapper::kNone), 0, Z_DEFLATED); },
  };
}

TEST(Scanner, FindsEachKindInEachEncodingAtEachAlignment) {
  const auto secrets = made_up_secrets();
  for (const std::string& kind : SecretKinds::all_names()) {
    const std::string& secret = secrets.at(kind);
    EXPECT_EQ(verdict(secret), kind);
    for (const Encoder& encode : encoders()) {
      for (size_t inner = 0; inner < 3; ++inner) {
        for (size_t outer = 0; outer < 4; ++outer) {
          const std::string text =
              std::string(outer, 'a') + encode(std::string(inner, 'x') + secret);
          ASSERT_THAT(verdict(text), StartsWith(kind)) << common::printable(text);
        }
      }
    }
  }
}

TEST(Scanner, FindsASecretUnderAnyThreeEncodings) {
  const std::string secret = made_up_secrets().at("github-token");
  const auto all = encoders();
  for (size_t choice = 0; choice < all.size() * all.size() * all.size(); ++choice) {
    std::string text = secret;
    for (size_t layer = 0, rest = choice; layer < 3; ++layer, rest /= all.size()) {
      text = all[rest % all.size()](text);
    }
    ASSERT_THAT(verdict(text), StartsWith("github-token")) << choice;
  }
}

TEST(Scanner, FindsASecretAtEveryOffsetAmongOtherBytes) {
  const std::string secret = made_up_secrets().at("aws-access-key");
  for (size_t offset = 0; offset < 70; ++offset) {
    for (const std::string& form : {secret, base64(secret), deflated(secret)}) {
      ASSERT_THAT(verdict(random_text(offset) + form + random_text(offset % 19)),
                  StartsWith("aws"));
    }
  }
  EXPECT_EQ(verdict(wrap(std::string(1000, ' '), 1, "AKIA") + secret), "aws-access-key");
}

TEST(Scanner, OpensUnmarkedSplitAndDamagedStreams) {
  const std::string secret = made_up_secrets().at("npm-token");
  const std::string whole = deflated(secret + secret);
  for (const std::string& bytes : {
           deflated(secret, Wrapper::kNone),
           deflated(secret, Wrapper::kSmallZlib),
           "SAMLRequest=" + base64(deflated(secret, Wrapper::kNone)),
           deflated(secret.substr(0, 15)) + deflated(secret.substr(15)),
           whole.substr(0, whole.size() - 8),
           concat(deflated("harmless"), "between", whole),
       }) {
    EXPECT_THAT(verdict(bytes), StartsWith("npm-token inside"));
  }
}

TEST(Scanner, NamesTheLayersAndRefusesTooMany) {
  std::string text = made_up_secrets().at("jwt");
  EXPECT_EQ(verdict(base64(deflated(text + text))), "jwt inside base64, gzip");
  for (size_t depth = 0; depth < kDeepestEncoding; ++depth) {
    text = base64(text);
  }
  EXPECT_THAT(verdict(text), StartsWith("jwt"));
  EXPECT_THAT(verdict(base64(text)), StartsWith("encodings nested too deeply"));
}

TEST(Scanner, RefusesWhatItCannotOpen) {
  const std::string noise = random_text(100);
  for (const std::string& bytes :
       {"\x28\xB5\x2F\xFD" + noise, "part\r\n\r\n\x28\xB5\x2F\xFD" + noise,
        base64("\xFD\x37zXZ" + noise), concat(noise, "BZh9", "1AY&SY"), zip_of(noise, 1, 0),
        zip_of(noise, 0, 14)}) {
    EXPECT_EQ(scan(bytes).value().type, Finding::Type::kOpaque);
  }
  EXPECT_EQ(scan(noise, {.declared_compressed = true}).value().type, Finding::Type::kOpaque);
  EXPECT_EQ(verdict(deflated(noise), {.declared_compressed = true}), "clean");
}

TEST(Scanner, BoundsExpansionAndWork) {
  const std::string zeros = deflated(std::string(600, '\0'));
  EXPECT_EQ(verdict(zeros, {.most_inflated = 600}), "clean");
  EXPECT_EQ(scan(concat(zeros, " ", zeros), {.most_inflated = 1000}).value().type,
            Finding::Type::kExpansion);
  const std::string endless_names = wrap(std::string(5000, '\x08'), 1, "\x1F\x8B\x08");
  EXPECT_EQ(scan(endless_names).value().type, Finding::Type::kExpansion);
}

TEST(Scanner, AnExemptionCoversOnlyItsKind) {
  const auto secrets = made_up_secrets();
  ScanOptions options;
  ASSERT_TRUE(options.exempt.add("anthropic-key"));
  EXPECT_FALSE(options.exempt.add("everything"));
  EXPECT_EQ(verdict(secrets.at("anthropic-key"), options), "clean");
  EXPECT_EQ(verdict(secrets.at("anthropic-key") + secrets.at("npm-token"), options), "npm-token");
}

TEST(Scanner, LetsOrdinaryDataThrough) {
  for (const std::string& text : std::vector<std::string>{
           "", "100% of C:\\users\\x, %zz and a trailing \\",
           "risk-assessment-for-the-task-management-system-of-the-quarter",
           "if (line == \"-----BEGIN PRIVATE KEY-----\") { return true; }",
           "npm_config_registry and ghp_ are prefixes; ASIAPACIFICREGIONALSALESTEAM is not a key",
           std::string(100000, '3'), std::string(100000, '\\'), random_text(200000)}) {
    EXPECT_EQ(verdict(text), "clean") << common::printable(text.substr(0, 80));
  }
  EXPECT_EQ(verdict(wrap(hex_digits(500000), 64, ",")), "clean");
  const std::string noise = random_text(10000);
  for (const Encoder& encode : encoders()) {
    EXPECT_EQ(verdict(encode(noise)), "clean");
  }
}

TEST(Scanner, AShapeWithinRandomBase64urlIsChance) {
  const std::string token = "ghp_" + std::string("k3Xv9Qm2Lp8Zr4Tn6Wb1Yc5Hd7Fg0Js2Ua9E");
  const std::string noise = common::replace_all(
      common::replace_all(samples::base64(samples::random_text(600)), "+", "-"), "/", "_");
  EXPECT_FALSE(scan(concat(noise, token, noise)));
  for (const std::string& text :
       {concat(noise, "\"", token), concat(token, noise),
        concat(std::string(500, 'x'), token, noise), concat(noise, token, noise, " ", token)}) {
    EXPECT_TRUE(scan(text));
  }
}

}  // namespace
}  // namespace inspection::samples
