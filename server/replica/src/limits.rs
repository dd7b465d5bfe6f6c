//! What one client may cost. docs/guarantees.md states these to users.

use zabra_tree::Watches;

use crate::ConnectionId;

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
const WATCHES: WatchCount = WatchCount { watches: 4 << 20, path_bytes: 512 * MIB };

/// With this many on the whole member, the smaller limit below holds instead.
const MEMBER_WATCHES: WatchCount = WatchCount { watches: 16 << 20, path_bytes: 1024 * MIB };
const WATCHES_WHEN_CROWDED: WatchCount = WatchCount { watches: 1024, path_bytes: 128 * KIB };

#[derive(Clone, Copy)]
struct WatchCount {
    watches: usize,
    path_bytes: usize,
}

impl WatchCount {
    fn exceeds(self, limit: Self) -> bool {
        self.watches > limit.watches || self.path_bytes > limit.path_bytes
    }
}

pub fn has_too_many_watches(all: &Watches<ConnectionId>, connection: ConnectionId) -> bool {
    let of_member = WatchCount { watches: all.len(), path_bytes: all.path_bytes() };
    let limit = if of_member.exceeds(MEMBER_WATCHES) { WATCHES_WHEN_CROWDED } else { WATCHES };
    // The member's total is cheaper to read, and is nearly always below the limit for one connection.
    of_member.exceeds(limit)
        && WatchCount { watches: all.count_of(connection), path_bytes: all.path_bytes_of(connection) }
            .exceeds(limit)
}
