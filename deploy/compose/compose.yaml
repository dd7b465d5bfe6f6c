# Three members on one host, for development. Clients connect to localhost:2181,localhost:2182,localhost:2183.
# The tests validate this file and run its members as plain processes, but not in Docker.
#
#   deploy/build-image && docker compose --file deploy/compose/compose.yaml up --detach
name: zabra

x-member: &member
  image: ${ZABRA_IMAGE:-zabra:0.1.0}
  command: [serve, /zoo.cfg]
  restart: unless-stopped
  # A new volume belongs to root, and the image has no shell to change that.
  user: "0:0"
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  read_only: true

services:
  zk1:
    <<: *member
    ports: ["127.0.0.1:2181:2181"]
    volumes: ["zk1:/data", "./myid/1:/data/myid:ro", "./zoo.cfg:/zoo.cfg:ro"]
  zk2:
    <<: *member
    ports: ["127.0.0.1:2182:2181"]
    volumes: ["zk2:/data", "./myid/2:/data/myid:ro", "./zoo.cfg:/zoo.cfg:ro"]
  zk3:
    <<: *member
    ports: ["127.0.0.1:2183:2181"]
    volumes: ["zk3:/data", "./myid/3:/data/myid:ro", "./zoo.cfg:/zoo.cfg:ro"]

volumes:
  zk1:
  zk2:
  zk3:
