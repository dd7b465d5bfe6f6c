//! Scripted scenarios. Each reads like the fault that it rules out.

mod broadcast;
mod cluster;
mod election;
mod founding;
mod machine;
mod membership;
mod relays;
mod sync;
