//! ZooKeeper Atomic Broadcast as a pure state machine.
