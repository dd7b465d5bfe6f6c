//! Each report of a member in a known state. The shapes are those that Apache 3.9.5 gives.

mod http;
mod support;
mod words;
