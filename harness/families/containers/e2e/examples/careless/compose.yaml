x-base: &base
  image: node:22
  restart: unless-stopped

services:
  agent:
    <<: *base
    command: claude --dangerously-skip-permissions
    privileged: true
    pid: host
    ipc: host
    env_file: .env
    environment:
      - GITHUB_TOKEN
    ports: ["3000:3000"]
    volumes:
      - .:/app
      - ~/.aws:/root/.aws:ro
      - /var/run/docker.sock:/run/engine
    depends_on: [database]
  database:
    image: postgres:17
