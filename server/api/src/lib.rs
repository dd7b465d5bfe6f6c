//! The gRPC services for peers and for administration.

/// What the operator and `zabra admin` call.
pub mod admin {
    tonic::include_proto!("zabra.admin.v1");
}

/// What members say to each other.
pub mod peer {
    tonic::include_proto!("zabra.peer.v1");
}
