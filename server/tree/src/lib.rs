//! The replicated state: znodes, sessions, ACLs and quotas.
