//! Turns Apache's state into a tree.

use std::fmt::Display;

use zabra_base::{Roster, Zxid};
use zabra_tree::{Importer, Lifetime, Meta, Tree};
use zabra_wire::{Password, Reader, SessionId};

use crate::{
    Error,
    state::{CONTAINER_OWNER, State, TTL_OWNER},
};

const TTL_MILLIS: u64 = (1 << 40) - 1;

/// Also counts the ephemerals that were left out because their sessions had ended.
pub fn into_tree(state: State, zxid: Zxid) -> Result<(Tree, u64), Error> {
    let (mut importer, mut orphans) = (Importer::default(), 0);
    for (&id, &timeout_ms) in state.sessions.iter().filter(|(id, _)| **id != SessionId::NONE) {
        importer.add_session(id, password(id), timeout_ms.unsigned_abs()).expect("the keys of a map differ");
    }
    for (path, znode) in state.znodes {
        let lifetime = match znode.owner {
            0 => Lifetime::Persistent,
            owner if state.sessions.contains_key(&SessionId(owner)) => Lifetime::Ephemeral(SessionId(owner)),
            CONTAINER_OWNER => Lifetime::Container,
            // Release 3.5.3 marked a TTL with the bit of containers.
            owner if matches!(owner & !TTL_MILLIS, TTL_OWNER | CONTAINER_OWNER) => {
                Lifetime::Ttl { millis: owner & TTL_MILLIS }
            }
            _ => {
                orphans += 1;
                continue;
            }
        };
        let acl =
            znode.acl.ok_or_else(|| refused(&path, "its ACL is neither in the snapshot nor in the log"))?;
        let acl = Reader::new(&acl).read().map_err(|_| refused(&path, "its ACL is malformed"))?;
        let meta = Meta { lifetime, ..znode.meta };
        importer.add_znode(&path, znode.data.as_deref(), acl, meta).map_err(|error| refused(&path, error))?;
    }
    let tree =
        importer.finish(zxid, Roster::default(), true).map_err(|error| refused(b"/zookeeper", error))?;
    Ok((tree, orphans))
}

fn refused(path: &[u8], reason: impl Display) -> Error {
    Error::Znode { path: String::from_utf8_lossy(path).into(), reason: reason.to_string() }
}

/// Apache stores no passwords. It draws each from `java.util.Random`, seeded with the session's id.
fn password(session: SessionId) -> Password {
    const SECRET: u64 = 0xb341_5c00;
    const MULTIPLIER: u64 = 0x5_deec_e66d;
    let (mut seed, mut password) = (session.0 ^ SECRET ^ MULTIPLIER, Password::default());
    for word in password.0.chunks_exact_mut(4) {
        seed = seed.wrapping_mul(MULTIPLIER).wrapping_add(11);
        word.copy_from_slice(&((seed >> 16) as u32).to_le_bytes());
    }
    password
}
