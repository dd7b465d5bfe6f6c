//! TLS and SASL for clients and peers.
