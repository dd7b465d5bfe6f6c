//! The tools, run as a user would against members in processes of their own.

mod admin;
mod backup;
mod doctor;
mod looking;
mod serve;
mod shell;
#[path = "../support/mod.rs"]
mod support;
