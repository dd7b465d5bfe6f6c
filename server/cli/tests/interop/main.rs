//! The tools against other programs. `run` installs those, and names them in the environment.

mod apache;
mod import;
mod machine;
mod s3;
#[path = "../support/mod.rs"]
mod support;

fn provided(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set; use tests/interop/run"))
}
