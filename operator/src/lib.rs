//! The Kubernetes operator for Zabra ensembles.
