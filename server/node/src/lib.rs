//! An embeddable ZooKeeper-compatible server.
