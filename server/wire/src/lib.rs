//! The ZooKeeper client protocol: records and their codec.
