//! The operator on a real Kubernetes. `tests/e2e/run` prepares the cluster and runs this.

/// These disturb the operator or the nodes, or measure times, so they run one after another.
mod alone {
    mod a_quick_start;
    mod nodes;
    mod operator;
}

/// These stay within their namespaces.
mod together {
    mod admission;
    mod observers;
    mod restarts;
    mod scaling;
    mod security;
    mod volumes;
}

/// Kubernetes takes minutes to clear up after this, and does little else meanwhile.
mod last {
    mod footprint;
}
