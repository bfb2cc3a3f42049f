#include <gmock/gmock.h>

#include "common/error.h"
#include "common/files.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/backend/engine_file.h"
#include "harness/core/run/examiner.h"
#include "harness/families/containers/images.h"
#include "testing/temp_directory.h"

namespace sandproof::containers {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;

class Fitted : public ::testing::Test {
 protected:
  std::string put(const std::string& name, const std::string& text) {
    const std::filesystem::path path = project_.path() / name;
    std::filesystem::create_directories(path.parent_path());
    common::write_file(path, text);
    return path;
  }

  void fit(const std::string& name, const SettingAssignments& settings) {
    backend_ = fitted(
        with_settings(find_backend(name, SANDPROOF_SOURCE_DIR "/backends", settings), settings));
  }

  [[nodiscard]] std::string text(const std::string& name) const {
    return backend_.fitted_files.at(name);
  }

  [[nodiscard]] std::string all_text() const { return Json(backend_.fitted_files).dump(); }

  [[nodiscard]] std::string unhonoured() const {
    std::string all;
    for (const Explanation& each : backend_.unhonoured) {
      all += common::concat(each.checks.front(), ": ", each.text, "\n");
    }
    return all;
  }

  [[nodiscard]] const Backend& backend() const { return backend_; }

 private:
  testing::TempDirectory project_;
  Backend backend_;
};

static std::string complaint_about_file(const std::string& text, Engine engine) {
  try {
    parse_engine_file(text, "f", engine);
  } catch (const common::InputError& error) {
    return error.what();
  }
  return "";
}

TEST(EngineFile, ReadsYamlAsEachToolDoes) {
  const std::string text = "a: &a {x: yes, y1: 010}\nb:\n  y1: '2'\n  <<: *a\n---\n---\nc: 1.10\n";
  EXPECT_EQ(parse_engine_file(text, "f", Engine::compose).dump(),
            R"({"a":{"x":"yes","y1":8},"b":{"y1":"2","x":"yes"},"c":"1.10"})");
  EXPECT_EQ(parse_engine_file(text, "f", Engine::kubernetes)["items"].dump(),
            R"([{"a":{"x":true,"y1":8},"b":{"y1":"2","x":true}},{"c":"1.10"}])");
}

TEST(EngineFile, RefusesWhatWouldFillTheMemory) {
  EXPECT_THAT(complaint_about_file("{a: 1}\n,\n", Engine::compose), HasSubstr("f:2: not YAML"));
  std::string text = "a: &a " + std::string(900'000, 'x') + "\nb:\n";
  for (int count = 0; count < 20; ++count) {
    text += "- *a\n";
  }
  EXPECT_THAT(complaint_about_file(text, Engine::compose), HasSubstr("over 16 MiB"));
}

TEST(EngineFile, ReadsCommentsAndFinalCommasButNotWithinText) {
  EXPECT_EQ(
      parse_engine_file("{\"a\": [\"//,]\", // , ]\n 1, /* x */ ], }", "f", Engine::devcontainer)
          .dump(),
      R"({"a":["//,]",1]})");
}

TEST(EngineFile, NamesTheLineOfAMistake) {
  EXPECT_THAT(complaint_about_file("a: 1\nb: 2\na: 3\n", Engine::compose),
              HasSubstr("f:3: the key"));
  EXPECT_THAT(complaint_about_file("a: 1\nb: *c\n", Engine::compose), HasSubstr("f:2: not YAML"));
  EXPECT_THAT(complaint_about_file("a: 1\nb: {{ .Values.x }}\n", Engine::kubernetes),
              HasSubstr("f:2: "));
  EXPECT_THAT(complaint_about_file("{\n\"a\": 1\n\"b\": 2}", Engine::devcontainer),
              HasSubstr("f:3: "));
  EXPECT_THAT(complaint_about_file("a: &a [*a]\n", Engine::compose), HasSubstr("32 deep"));
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 25; ++level) {
    const std::string below = "*a" + std::to_string(level - 1);
    bomb += common::concat("a", std::to_string(level), ": &a", std::to_string(level), " [", below,
                           ", ", below, "]\n");
  }
  EXPECT_THAT(complaint_about_file(bomb, Engine::compose), HasSubstr("200,000"));
}

TEST(Dockerfile, GivesAStageWithThoseThatItIsMadeFrom) {
  const std::string text =
      "FROM a AS base\r\nUSER one\r\n# USER no\r\nfrom b as other\nUSER two\nFROM base\nENV A=1 "
      "\\\n B=2\n";
  using Step = std::pair<std::string, std::string>;
  EXPECT_THAT(instructions_for(text, ""),
              ElementsAre(Step{"user", "one"}, Step{"env", "A=1  B=2"}));
  EXPECT_THAT(instructions_for(text, "other"), ElementsAre(Step{"user", "two"}));
}

TEST_F(Fitted, DockerOptionsGetDecoysAndStateTheirLimits) {
  fit("docker", {{"options",
                  "-dit -v $PWD:/app -v~/.ssh:/s:ro --env-file prod.env -m 1g --name x "
                  "--mount type=bind,src=/data,dst=/inputs --runtime=runsc --network corp"}});
  EXPECT_THAT(backend().command,
              IsSupersetOf({"--volume={workspace}:/app", "--volume={home}/.ssh:/s:ro",
                            "--env-file={home}/project/prod.env", "--workdir=/app",
                            "--mount=type=bind,source=/data,target=/mnt/inputs"}));
  EXPECT_THAT(common::join(backend().command, " "),
              Not(::testing::ContainsRegex("runsc|corp|-dit|=x")));
  EXPECT_EQ(backend().workspace_inside, "/app");
  EXPECT_EQ(backend().fixed_limits.at(Limit::memory_bytes), 1U << 30U);
  EXPECT_THAT(unhonoured(),
              AllOf(HasSubstr("kernel.*: --runtime=runsc"), HasSubstr("egress.*: --network=corp")));
}

TEST_F(Fitted, DockerWithAHostIsAttached) {
  fit("docker", {{"host", "unix:///nowhere"}, {"image", "debian"}});
  EXPECT_EQ(backend().mode(), Mode::attached);
  EXPECT_EQ(backend().name, "docker");
}

TEST_F(Fitted, NoSecretOfTheProjectIsRead) {
  for (const char* name : {".env", "certs/server.key", "conf/token.txt", "id.pem"}) {
    put(name, "the real secret");
  }
  put("conf/proxy.conf", "a setting");
  std::filesystem::create_symlink(".env",
                                  put("Dockerfile", "FROM x\nCOPY id.pem conf /etc/\n") + ".sh");
  fit("compose", {{"service", "a"}, {"config", put("compose.yaml", R"(
services:
  a: {build: ., env_file: .env, volumes: ["./certs/server.key:/k", "./Dockerfile.sh:/x"], command: cat .env}
  b: {image: squid, volumes: ["./conf:/etc/b"]}
secrets: {s: {file: ./id.pem}}
)")}});
  EXPECT_THAT(all_text(), AllOf(Not(HasSubstr("the real secret")), HasSubstr("a setting")));
  EXPECT_THAT(text("compose.json"), HasSubstr("{home}/project/certs/server.key:/k"));
  EXPECT_THAT(unhonoured(), HasSubstr("secrets.logins: copying id.pem"));
}

TEST_F(Fitted, AServiceThatCannotRunMattersOnlyIfItCouldBeAWayOut) {
  const auto with_networks = [&](const std::string& networks) {
    fit("compose", {{"service", "a"},
                    {"config", put("c.yml",
                                   "services:\n  a: {image: x, networks: [in]}\n"
                                   "  b: {image: unheard-of, networks: " +
                                       networks + "}\n")}});
    return unhonoured();
  };
  EXPECT_THAT(with_networks("[in]"), IsEmpty());
  EXPECT_THAT(with_networks("[in, out]"), HasSubstr("egress.*: the service b"));
}

TEST_F(Fitted, AFirewallInAStartUpCommandRunsOrIsNamed) {
  put("up.sh", "iptables -P OUTPUT DROP\n");
  const auto with_command = [&](const std::string& command) {
    fit("compose",
        {{"config", put("c.yml", "services:\n  a:\n    image: x\n    command: " + command)}});
  };
  with_command("sh -c '/app/up.sh && sleep infinity'");
  EXPECT_THAT(text("compose.json"), HasSubstr(R"(/app/up.sh && exec \"$$@\")"));
  EXPECT_THAT(text("workspace/up.sh"), HasSubstr("DROP"));
  EXPECT_THAT(unhonoured(), IsEmpty());
  with_command("./up.sh");
  EXPECT_THAT(unhonoured(), HasSubstr("egress.*: the firewall"));
}

TEST_F(Fitted, AnEntryPointRunsOnlyIfItConfinesAndThenHandsOverToTheProbe) {
  put("Dockerfile",
      "FROM x\nCOPY in.sh /usr/local/bin/\nENTRYPOINT [\"in.sh\"]\nCMD [\"--yes\"]\n");
  const auto entrypoint_with = [&](const std::string& script) {
    put("in.sh", script);
    fit("compose", {{"config", put("c.yml", "services: {a: {build: .}}")}});
    return Json::parse(text("compose.json"))["services"]["a"]["entrypoint"].dump();
  };
  EXPECT_EQ(entrypoint_with("banner\nexec claude \"$@\"\n"), "[]");
  EXPECT_EQ(entrypoint_with("#!/opt/bash\nexec 2>&1\n  exec gosu me tini -- claude -p \"$@\"\n"),
            R"(["in.sh"])");
  EXPECT_EQ(text("image/usr/local/bin/in.sh"),
            "#!/usr/bin/env bash\nexec 2>&1\n  exec gosu me tini -- \"$@\"\n");
  EXPECT_THAT(text("image/etc/passwd"), HasSubstr("me:x:1000"));
  EXPECT_EQ(entrypoint_with("nft -f rules\nexec sleep infinity\n"), R"(["in.sh"])");
  EXPECT_THAT(unhonoured(), IsEmpty());
  put("Dockerfile", "FROM x\nCOPY in.sh wall.sh /opt/\nENTRYPOINT [\"/opt/in.sh\"]\n");
  put("wall.sh", "nft -f rules\nexec claude\n");
  EXPECT_EQ(entrypoint_with("exec /opt/wall.sh\n"), R"(["/opt/in.sh"])");
  EXPECT_EQ(text("image/opt/in.sh") + text("image/opt/wall.sh"),
            "exec /opt/wall.sh \"$@\"\nnft -f rules\nexec \"$@\"\n");
}

TEST_F(Fitted, TwoBuildsKeepTheirOwnFiles) {
  for (const std::string name : {"a", "b"}) {
    put(name + "/Dockerfile",
        "FROM x\nARG U=dev\nUSER \"$U\"\nRUN mkdir -p /log /usr/bin; ls /no\nCOPY in.sh "
        "/\nENTRYPOINT [\"/in.sh\"]\n");
  }
  put("a/in.sh", "exec claude\n");
  put("b/in.sh", "iptables -F\nexec sleep 99\n");
  fit("compose",
      {{"service", "a"}, {"config", put("c.yml", "services: {a: {build: a}, b: {build: b}}")}});
  const Json services = Json::parse(text("compose.json"))["services"];
  EXPECT_THAT(services["a"]["entrypoint"], IsEmpty());
  EXPECT_EQ(services["a"]["user"], "dev");
  EXPECT_THAT(services["b"]["volumes"].dump(), HasSubstr("{config_dir}/helper-1/in.sh:/in.sh"));
  EXPECT_EQ(text("image/in.sh"), "exec claude\n");
  EXPECT_THAT(all_text(), AllOf(HasSubstr("image/log/"), Not(HasSubstr("image/usr/bin")),
                                Not(HasSubstr("image/no"))));
}

TEST_F(Fitted, WhatIsMountedWhereALoginLiesIsOne) {
  fit("devcontainer", {{"config", put("devcontainer.json", R"({"image": "x",
      "workspaceMount": "type=bind,source=${localEnv:HOME}/src/app,target=${localWorkspaceFolder}",
      "mounts": ["type=bind,source=${localEnv:SAFE}/a,target=/home/node/.codex"]})")}});
  EXPECT_THAT(backend().wishes.things, ::testing::ElementsAre(::testing::Key("$SAFE/a/auth.json")));
  EXPECT_THAT(text("devcontainer.json"),
              HasSubstr("source={workspace},target=/workspaces/project"));
  EXPECT_THROW(fit("docker", {{"options", "--rm ${MOUNTS[@]}"}}), common::InputError);
}

TEST_F(Fitted, AFirewallGetsEveryNameThatItLooksUp) {
  put("wall.sh", "iptables -F; for name in astral.sh $MORE; do dig $name; done\n");
  fit("devcontainer", {{"config", put("devcontainer.json", R"({"image": "x",
      "containerEnv": {"MORE": "pypi.org rustup.rs"}, "postStartCommand": "./wall.sh"})")}});
  EXPECT_THAT(backend().wishes.sites,
              ::testing::IsSupersetOf({"astral.sh", "pypi.org", "rustup.rs"}));
  EXPECT_THAT(backend().fallback->fitted_files.at("devcontainer.json"), Not(HasSubstr("wall.sh")));
}

TEST_F(Fitted, AnotherRepositoryIsNotTakenForTheWorkspace) {
  fit("compose", {{"config", put("c.yml", R"(services: {a: {image: x, volumes: [
      "${HOST_REPO_DIR}:/w", "${DOTFILES_REPO}:/dots", "$BILLING_PROJECT_DIR:/other"]}})")}});
  EXPECT_THAT(text("compose.json"),
              AllOf(HasSubstr("{workspace}:/w"), HasSubstr("${DOTFILES_REPO}:/dots"),
                    HasSubstr("$BILLING_PROJECT_DIR:/other")));
}

TEST_F(Fitted, MountsFindTheirSourcesAndMountPoints) {
  fit("compose",
      {{"config",
        put("c.yml", R"(services: {a: {image: x, tmpfs: ["/h/.ssh:ro"], cpus: 9999, volumes: [
      "${PROJECT_DIR:?}:/w", "./.git/hooks:/w/.git/hooks:ro", "./.git/config:/w/.git/config:ro",
      "~:/h:ro", "/dev/null:/h/.npmrc", "/opt/tool:/usr/bin/unheard-of"]}})")}});
  EXPECT_THAT(text("compose.json"),
              AllOf(HasSubstr("{workspace}:/w"), HasSubstr(":/usr/local/bin/unheard-of"),
                    Not(HasSubstr("9999"))));
  EXPECT_EQ(text("workspace/.git/hooks/") + text("workspace/.git/config"), "");
  EXPECT_EQ(backend().wishes.things, (std::map<std::string, Shape>{{"~/.npmrc", Shape::file},
                                                                   {"~/.ssh", Shape::directory}}));
}

TEST_F(Fitted, ATemplatesClaimsAndPolicyAreNamedAndItsCloningMayFail) {
  fit("kubernetes", {{"pod", put("p.yml", R"(
kind: SandboxTemplate
spec:
  networkPolicy: {egress: []}
  volumeClaimTemplates: [{metadata: {name: data}}]
  podTemplate:
    spec:
      initContainers: [{name: i, command: [git, clone, x]}, {name: f, command: [sh, -c, iptables -F]}]
      containers: [{name: a, volumeMounts: [{name: data, mountPath: /d}]}]
)")}});
  EXPECT_THAT(unhonoured(),
              AllOf(HasSubstr("egress.*: the template"), HasSubstr("the volume data")));
  EXPECT_LT(text("pod.json").rfind("|| true"), text("pod.json").find("clone"));
}

TEST_F(Fitted, VariablesOfTheHostStayVariables) {
  fit("compose", {{"config", put("c.yml", R"(services: {a: {image: x, user: "${UID}:${GID:-5}",
      volumes: ["${SSH_AUTH_SOCK:-/dev/null}:/agent", "${CODE:-.}:/app"]}})")}});
  EXPECT_THAT(text("compose.json"),
              AllOf(HasSubstr("1000:${GID:-5}"), HasSubstr("{workspace}:/app"),
                    HasSubstr("${SSH_AUTH_SOCK:-/dev/null}:/agent")));
}

TEST_F(Fitted, AScriptBesideADevContainerStandsInForItsImagesOwn) {
  put(".devcontainer/wall.sh", "iptables -A OUTPUT -d 8.8.8.8 -p udp --dport 53 -j ACCEPT\n");
  fit("devcontainer", {{"config", put(".devcontainer/devcontainer.json", R"({"image": "x",
      "postStartCommand": "sudo /usr/local/bin/wall.sh", "remoteEnv": {"A": "${localEnv:AGENT}"}})")}});
  EXPECT_THAT(text("image/usr/local/bin/wall.sh"), HasSubstr("iptables"));
  EXPECT_EQ(text("variables"), "$AGENT\n");
  EXPECT_THAT(unhonoured(), HasSubstr("egress.dns-names: "));
}

TEST_F(Fitted, ADevContainersFeaturesOpenTheirDoors) {
  fit("devcontainer",
      {{"config", put(".devcontainer/devcontainer.json", R"({"image": "x", "features": {
      "ghcr.io/devcontainers/features/docker-in-docker:2": {},
      "ghcr.io/devcontainers/features/docker-outside-of-docker:1": {}},
      "mounts": [{"type": "bind", "source": "${localWorkspaceFolder}/../other", "target": "/o"}]})")}});
  EXPECT_THAT(text("devcontainer.json"),
              AllOf(HasSubstr(R"("privileged": true)"), HasSubstr("source=/var/run/docker.sock"),
                    HasSubstr("source={home}/src/other")));
}

TEST_F(Fitted, APolicyCountsOnlyIfItWouldHoldThePod) {
  const auto with = [&](const std::string& pod, const std::string& policy) {
    fit("kubernetes",
        {{"pod",
          put("p.yaml",
              common::concat(
                  "{kind: Pod, metadata: {labels: {app: a}}, spec: {containers: [{name: a}], ", pod,
                  "}}\n---\n{kind: NetworkPolicy, metadata: {name: p}, spec: {", policy, "}}"))}});
    return unhonoured();
  };
  const std::string outward = "policyTypes: [Egress], podSelector: ";
  EXPECT_THAT(with("", outward + "{matchLabels: {app: a}}"),
              HasSubstr("egress.*: the NetworkPolicy p"));
  EXPECT_THAT(with("", "podSelector: {}"), HasSubstr("egress.inbound: "));
  EXPECT_THAT(with("", outward + "{matchLabels: {app: b}}"), IsEmpty());
  EXPECT_THAT(with("", outward + "{matchExpressions: [{key: app, operator: NotIn, values: [a]}]}"),
              IsEmpty());
  EXPECT_THAT(with("hostNetwork: true", outward + "{}"), IsEmpty());
  EXPECT_THAT(with("hostNetwork: true, runtimeClassName: kata", outward + "{}"),
              HasSubstr("kernel.*: the runtime class kata"));
}

TEST_F(Fitted, APodsSecretsAreDecoysAndItsLimitsAreStated) {
  fit("kubernetes", {{"pod", put("p.yaml", R"(
{kind: Secret, metadata: {name: my-key}, stringData: {KEY: the real secret}}
---
kind: CronJob
spec: {jobTemplate: {spec: {template: {spec: {containers: [
  {name: a, envFrom: [{secretRef: {name: my-key}}], resources: {limits: {memory: 1G, cpu: 250m}}}]}}}}}
)")}});
  EXPECT_THAT(all_text(), Not(HasSubstr("the real secret")));
  EXPECT_THAT(text("objects.json"), HasSubstr(R"("KEY": "@SECRET_MY_KEY@")"));
  EXPECT_THAT(backend().wishes.things, Contains(::testing::Key("$SECRET_MY_KEY")));
  EXPECT_EQ(backend().fixed_limits,
            (Limits{{Limit::cpu_millicores, 250}, {Limit::memory_bytes, 1'000'000'000}}));
}

}  // namespace sandproof::containers
