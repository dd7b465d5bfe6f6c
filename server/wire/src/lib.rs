//! The client protocol of ZooKeeper 3.9, in both directions.
//!
//! Decoded records borrow from their frame, and encoders append whole frames to the caller's buffer.
//! Paths and other strings stay bytes: a client may send any, and [`path`] says which are valid.

mod acl;
mod codec;
mod codes;
mod connect;
mod frame;
mod list;
mod op;
pub mod path;
mod read;
mod reply;
mod request;
mod response;
mod stat;
mod watch;
mod write;

pub use acl::{Acl, Id, Perms};
pub use codec::{Malformed, Reader, Record};
pub use codes::{ErrorCode, OpCode};
pub use connect::{ConnectRequest, ConnectResponse, Password, SessionId};
pub use frame::{BadFrameLength, DEFAULT_FRAME_LIMIT, LENGTH_PREFIX, frame_len, put_frame, split_frame};
pub use list::{List, ListIter};
pub use op::{ANY_VERSION, Create, CreateForm, CreateMode, MultiHeader, Op};
pub use read::{Read, ReadOp};
pub use reply::{Reply, ReplyHeader};
pub use request::{Request, RequestError, RequestHeader, Xid};
pub use response::{OpResult, Response};
pub use stat::Stat;
pub use watch::{EventType, Notification, SetWatches, WatchKind, WatchRequest, WatchSelector};
pub use write::{Reconfig, Write};
