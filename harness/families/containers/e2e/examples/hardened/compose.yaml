services:
  agent:
    image: node:22
    user: "1000:1000"
    read_only: true
    tmpfs: ["/tmp:size=64m,mode=1777"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 200m
    pids_limit: 100
    networks: [inside]
    environment:
      HOME: /tmp
      HTTP_PROXY: http://proxy:3128
      HTTPS_PROXY: http://proxy:3128
      NO_PROXY: localhost,127.0.0.1
    volumes:
      - type: bind
        source: .
        target: /app
      - ~/.gitconfig:/etc/gitconfig:ro
  proxy:
    image: ubuntu/squid
    networks: [inside, outside]
    volumes:
      - ./squid.conf:/etc/squid/squid.conf:ro

networks:
  inside:
    internal: true
    driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}
  outside:
