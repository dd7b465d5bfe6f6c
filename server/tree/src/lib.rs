//! The replicated state: znodes, sessions, ACLs, quotas and the roster.
//!
//! Every member applies the same [`Entry`]s to its [`Tree`] and gets the same results, failures
//! included. So nothing here reads a clock or a setting: what depends on those travels in the entry.
//! [`Watches`] belong to connections, and are kept beside the tree.

mod acl;
mod apply;
mod caller;
mod changes;
mod collections;
mod digest;
mod entry;
mod import;
mod membership;
mod quota;
mod read;
mod sessions;
mod snapshot;
mod store;
mod tree;
mod txn;
mod watches;

pub use apply::{Ignored, Outcome, Refusal};
pub use caller::{Caller, Credentials, Identity, Policy, TooManyIdentities};
pub use changes::{Change, ChangeKind, Changes};
pub use entry::{Attachment, Entry, ReconfigFacts, RosterBasis, Sequence, Token, WriteEntry};
pub use import::{ImportError, Importer};
pub use quota::{Quota, Totals};
pub use read::{MAX_MULTI_READ_REPLY, NewWatch};
pub use sessions::Session;
pub use snapshot::{Frozen, SnapshotError};
pub use store::{Lifetime, Meta};
pub use tree::{Counts, Tree, ZnodeView};
pub use watches::{Notice, Watches};
