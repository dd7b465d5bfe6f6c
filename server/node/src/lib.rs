//! An embeddable server that ZooKeeper clients take for Apache ZooKeeper 3.9.
//!
//! An [`Ensemble`] runs several members in this process, for tests and development:
//!
//! ```
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ensemble = zabra_node::Ensemble::builder().voters(3).start()?;
//! let client = zookeeper_client::Client::connect(&ensemble.connect_string()).await?;
//! assert_eq!(client.list_children("/").await?, ["zookeeper"]);
//! # Ok(())
//! # }
//! ```
//!
//! A [`Member`] is one server, from a [`Config`]. Both have threads of their own, so the caller needs
//! no async runtime and may have any.

mod admin;
mod clients;
mod disk;
mod driver;
mod ensemble;
mod error;
mod inspect;
mod member;
mod net;
mod peers;
mod threads;

pub use ensemble::{Ensemble, EnsembleBuilder};
pub use error::Error;
pub use member::{Member, Stopper};
pub use zabra_base::MyId;
pub use zabra_config::Config;
