//! What a member must remember, beside its log, to keep its word after a restart.

use bytes::Bytes;

use crate::{EnsembleId, Epoch};

/// The record that founds an ensemble. Every member keeps a copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Charter {
    pub ensemble: EnsembleId,
    /// The first membership, in ZAB's encoding.
    pub membership: Bytes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Epochs {
    /// The member follows no leader of an earlier epoch, and votes only in later ones.
    pub accepted: Epoch,
    /// The epoch of the last leader whose whole history the member took.
    pub current: Epoch,
}
