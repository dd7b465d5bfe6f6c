//! Tests with real ZooKeeper clients.
