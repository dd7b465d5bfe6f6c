//! What one client may cost. docs/guarantees.md states these to users.

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// At any of these, a connection's further requests wait in its socket.
pub const PENDING_REQUESTS: usize = 4096;
pub const PENDING_READS: usize = 128;
pub const PENDING_BYTES: usize = 2 * MIB;
pub const UNSENT_BYTES: usize = 256 * KIB;

/// With this much unanswered on the whole member, each connection gets one write at a time.
pub const MEMBER_PENDING_BYTES: usize = 64 * MIB;

/// Watch events, and reads between two writes, cannot wait for a client to read. It is disconnected
/// when they pile up to the first limit, or when all such piles together reach the second.
pub const UNSENT_BYTES_CEILING: usize = 160 * MIB;
pub const MEMBER_UNSENT_BYTES_CEILING: usize = 512 * MIB;

/// A connection that sets more watches is closed.
pub const WATCHES: usize = 4 << 20;
pub const WATCHED_PATH_BYTES: usize = 512 * MIB;
