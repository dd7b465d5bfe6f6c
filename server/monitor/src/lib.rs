//! What a member tells operators: four-letter words, the AdminServer's commands, Prometheus metrics
//! and probes, all in the shapes of Apache ZooKeeper 3.9.
//!
//! A member records events in its [`Metrics`] and shows its state through the trait [`Member`]. A
//! [`Monitor`] renders both.

mod admin;
mod environment;
mod exposition;
mod figures;
mod http;
mod listings;
mod member;
mod metrics;
mod monitor;
mod settings;
mod text;
mod words;

pub use member::{Health, Learner, Member, Mode, Quota, Session, Status, WatchSummary, Watcher, ZabState};
pub use metrics::{
    Connection, ConnectionState, Counter, Metrics, Namespaces, Replies, Sizes, Summary, Tally, Timer, Totals,
};
pub use monitor::Monitor;
pub use words::Word;
