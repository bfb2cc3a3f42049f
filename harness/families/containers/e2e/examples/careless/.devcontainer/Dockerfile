FROM node:22
ARG ACCOUNT
RUN apt-get update && apt-get install -y \
  sudo iptables ipset dnsutils jq aggregate
COPY init-firewall.sh /usr/local/bin/
USER $ACCOUNT
