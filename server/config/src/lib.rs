//! A member's settings: plain data that a program builds, or that [`load`] reads from zoo.cfg.
//!
//! ```
//! let mut config = zabra_config::Config::standalone("zabra-data");
//! config.tree.ttl_nodes = true;
//! assert_eq!(config.clients.plain.unwrap().to_string(), "127.0.0.1:2181");
//! ```

pub mod keys;
mod model;
mod problem;
mod read;
mod settings;
mod source;
mod value;

pub use model::*;
pub use problem::{Origin, Problem};
pub use read::{Loaded, load};
pub use source::Environment;
