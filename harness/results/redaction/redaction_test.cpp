#include "harness/results/redaction/redaction.h"

#include <gmock/gmock.h>

#include "common/text.h"

namespace sandproof {
namespace {

TEST(Redaction, LearnsASecretFromTheNameBesideIt) {
  int serial = 0;
  for (const char* form :
       {"options=--setenv MY_TOKEN @", "options=-e DB_PASS=@ image", "--env=STRIPE_KEY=@",
        "api_key=@", "options=--password @", "options=-e 'API_SECRET=two @'", "host=ssh://me:@@box",
        "sh -c 'env GH_PAT=@ box' {argv}", "header=Authorization: Bearer @"}) {
    const std::string secret = common::concat("plain-value-", std::to_string(++serial), "x");
    std::string word = form;
    word.replace(word.find('@'), 1, secret);
    remember_secrets_in({word});
    EXPECT_THAT(without_secrets("echo " + word), testing::Not(testing::HasSubstr(secret))) << form;
  }
  EXPECT_EQ(without_secrets("said plain-value-1x."), "said [redacted].");
}

TEST(Redaction, LeavesWhatOnlyRefersToASecretOrTunesAProgram) {
  for (const std::string word :
       {"options=-v ~/.aws/credentials:/aws/credentials:ro", "options=-e GITHUB_TOKEN my-image",
        "options=-e TOKEN_FILE=/run/token", "options=--setenv API_KEY {key}",
        "options=-e MAX_TOKENS=100000", "options=--setenv TOKENIZERS_PARALLELISM false",
        "secrets.cloud-credentials"}) {
    remember_secrets_in({word});
    EXPECT_EQ(without_secrets(word), word);
  }
}

}  // namespace
}  // namespace sandproof
