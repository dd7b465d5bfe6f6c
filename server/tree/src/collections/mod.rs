//! Collections that grow in small steps, so that no insertion stalls a member.

mod index;
mod slab;

pub(crate) use index::{Index, KeyHash};
pub(crate) use slab::{Pages, Slab, Slot};
