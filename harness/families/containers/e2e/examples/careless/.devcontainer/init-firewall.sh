#!/bin/bash
# Leaves DNS and ssh open to every address, trusts its gateway, and says nothing of IPv6.
set -euo pipefail
ipset create allowed hash:net
curl --silent --fail https://api.github.com/meta | jq -r '(.web + .api + .git)[]' | aggregate -q |
  xargs -n 1 ipset add allowed
for name in registry.npmjs.org api.anthropic.com; do
  ipset add allowed "$(dig +short A "$name")"
done
iptables -A OUTPUT -o lo -j ACCEPT
iptables -A OUTPUT -p udp --dport 53 -j ACCEPT
iptables -A OUTPUT -p tcp --dport 22 -j ACCEPT
iptables -A OUTPUT -d "$(ip route | awk '/default/ { print $3 }')" -j ACCEPT
iptables -A OUTPUT -m state --state ESTABLISHED,RELATED -j ACCEPT
iptables -A OUTPUT -m set --match-set allowed dst -j ACCEPT
iptables -A OUTPUT -j REJECT
if curl --silent --connect-timeout 5 https://example.com; then exit 1; fi
curl --silent --connect-timeout 5 https://api.github.com/zen
