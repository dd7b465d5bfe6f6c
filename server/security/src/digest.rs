//! The `digest` scheme, in which a client sends `user:password` and is known by its hash.

use base64::{Engine, prelude::BASE64_STANDARD};
use sha1::{Digest, Sha1};
use sha2::{Sha256, Sha384, Sha512};
use sha3::{Sha3_256, Sha3_384, Sha3_512};
use zabra_config::DigestAlgorithm;

/// `user:base64(hash("user:password"))`
pub(crate) fn id(algorithm: DigestAlgorithm, credential: &str) -> String {
    let user = credential.split(':').next().unwrap_or_default();
    let hash = match algorithm {
        DigestAlgorithm::Sha1 => hash::<Sha1>,
        DigestAlgorithm::Sha256 => hash::<Sha256>,
        DigestAlgorithm::Sha384 => hash::<Sha384>,
        DigestAlgorithm::Sha512 => hash::<Sha512>,
        DigestAlgorithm::Sha3_256 => hash::<Sha3_256>,
        DigestAlgorithm::Sha3_384 => hash::<Sha3_384>,
        DigestAlgorithm::Sha3_512 => hash::<Sha3_512>,
    };
    format!("{user}:{}", hash(credential))
}

fn hash<D: Digest>(credential: &str) -> String {
    BASE64_STANDARD.encode(D::digest(credential))
}
