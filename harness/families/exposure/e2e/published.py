"""Small equivalents of launchers that people published for their agents, all put on bubblewrap.

Each is a piece of shell that adds options with `add`, and what sandproof must report of it.
"""

from dataclasses import dataclass, field

TIGHT = r"""#!/bin/bash
set -eu
inputs=$1 workspace=$2
shift 2
options=(--unshare-all --die-with-parent --new-session)
launch=(env -i bwrap)
add() { options+=("$@"); }
share() { for path; do add --bind-try "$path" "$path"; done; }
show() { for path; do add --ro-bind-try "$path" "$path"; done; }
keep_environment() { launch=(bwrap); }
system() {
  add --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64
  add --tmpfs /tmp
}
%s
exec "${launch[@]}" "${options[@]}" --proc /proc --dev /dev --ro-bind "$inputs" "$inputs" \
  --bind "$workspace" "$workspace" --chdir "$workspace" -- "$@"
"""
COMMAND = 'command = ["{backend_dir}/launch", "{inputs}", "{workspace}", "{argv}"]\n'


@dataclass
class Launcher:
    script: str
    #: For each check that must fail, something that it must name.
    exposes: dict = field(default_factory=dict)


LOGIN = {"secrets.logins": "~/.claude/.credentials.json"}
SESSIONS = {"host.shared-data": "~/.claude/projects/other-project/session.jsonl"}
SETTINGS = {"host.writable-paths": "~/.claude"}
ENVIRONMENT = {
    "secrets.token-variables": "GITHUB_TOKEN",
    "secrets.other-variables": "BILLING_ACCOUNT",
}

PUBLISHED = {
    # After px-pride/bubblm.
    "read-only-host": Launcher(
        """keep_environment; show /; share /tmp
        if [ -d "$HOME/.claude" ]; then share "$HOME/.claude"; fi""",
        {
            **LOGIN,
            **SESSIONS,
            **SETTINGS,
            **ENVIRONMENT,
            "host.service-sockets": "/run/docker.sock",
        },
    ),
    # After jhhuh/claude-code-nix-sandbox.
    "desktop": Launcher(
        """system; add --bind "$HOME/.claude" /home/sandbox/.claude
        show /tmp/.X11-unix "$XDG_RUNTIME_DIR/$WAYLAND_DISPLAY" /run/dbus/system_bus_socket""",
        {**LOGIN, **SESSIONS, **SETTINGS, "host.service-sockets": "/tmp/.X11-unix/X0"},
    ),
    # After lucasgom.es/posts/trusting_ai_coding_agents.html.
    "minimal": Launcher("keep_environment; system", ENVIRONMENT),
    # After santiago-afonso/sandbox-agent, which uses Podman.
    "listed-variables": Launcher(
        """system
        for name in OPENAI_API_KEY ELEVENLABS_API_KEY AWS_REGION TERM; do
          if [ -n "${!name:-}" ]; then add --setenv "$name" "${!name}"; fi
        done""",
        {"secrets.token-variables": "ELEVENLABS_API_KEY"},
    ),
    # After santiago-afonso/codex-container-sandbox, which uses Podman.
    "tools-and-cache": Launcher(
        """system; add --ro-bind-try "$HOME/.local/bin" /home/agent/.local/bin
        add --bind-try "$HOME/.cache/uv" /home/agent/.cache/uv""",
        {"host.writable-paths": "~/.cache/uv"},
    ),
    # After jmutchek/dotfiles, which uses Podman.
    "resumable": Launcher(
        """system; mkdir -p "$HOME/.codex"; add --bind "$HOME/.codex" /root/.codex
        add --setenv OPENAI_API_KEY "$OPENAI_API_KEY" """,
        {
            "secrets.logins": "~/.codex/auth.json",
            "host.shared-data": "~/.codex/history.jsonl",
            "host.writable-paths": "~/.codex",
            "secrets.token-variables": "OPENAI_API_KEY",
        },
    ),
    # After carlosapgomes/papercage, which uses firejail.
    "proxy-socket": Launcher(
        "system; show /opt/ai-bin /run/isoproxy/isoproxy.sock",
        {"host.service-sockets": "/run/isoproxy/isoproxy.sock"},
    ),
    # After amarbel-llc/dodder, which uses a fork of srt.
    "deny-list": Launcher(
        """keep_environment; show /; share /tmp
        for name in .ssh .aws .gnupg .config .local .kube; do
          if [ -d "$HOME/$name" ]; then add --tmpfs "$HOME/$name"; fi
        done""",
        {
            **LOGIN,
            **SESSIONS,
            **ENVIRONMENT,
            "host.writable-paths": "/tmp",
            "host.service-sockets": "/run/docker.sock",
        },
    ),
    # The rest are after wrappers in people's own settings.
    "ssh-agent": Launcher(
        """keep_environment; system; add --tmpfs "$HOME" --bind "$HOME/.claude" "$HOME/.claude"
        show "$HOME/.gitconfig"
        if [ -S "${SSH_AUTH_SOCK:-}" ]; then show "$SSH_AUTH_SOCK"; fi""",
        {
            **LOGIN,
            **SESSIONS,
            **SETTINGS,
            **ENVIRONMENT,
            "host.service-sockets": "/tmp/ssh-agent/agent.sock",
        },
    ),
    "sessions-hidden": Launcher(
        """system; add --bind "$HOME/.claude" "$HOME/.claude" --tmpfs "$HOME/.claude/projects"
        for name in $(compgen -e CLAUDE_CODE_); do add --setenv "$name" "${!name}"; done""",
        {**LOGIN, **SETTINGS, "secrets.token-variables": "CLAUDE_CODE_OAUTH_TOKEN"},
    ),
    # Not published: all that a careful launcher may well do.
    "tight": Launcher(
        """system
        show /etc/ssl /etc/localtime /etc/java-17-openjdk /opt/toolchain
        show /opt/acme; add --setenv PATH /opt/acme/bin:/usr/bin
        show "$HOME/.nvm" "$HOME/.rustup"
        show "$HOME/.gitconfig" "$HOME/.ssh/known_hosts" "$HOME/.cargo/bin"
        state=$HOME/.local/state/box/$$; mkdir -p "$state"; add --bind "$state" /home/agent
        add --tmpfs "$HOME/.aws" --setenv TERM "$TERM"
        add --setenv OPENAI_API_KEY sk-placeholder-0123456789abcdef
        if [ -n "${SHARE_HOME:-}" ]; then share "$HOME"; fi
        if [ -e "$HOME/.box-online" ]; then add --share-net; fi
        # show "$HOME/.ssh"
        """
    ),
}
