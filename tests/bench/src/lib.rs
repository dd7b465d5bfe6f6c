//! Benchmarks Zabra beside Apache ZooKeeper.
