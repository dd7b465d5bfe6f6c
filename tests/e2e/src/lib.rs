//! What the tests of the operator share. They change things as a user does, with kubectl and helm.

mod ensemble;
mod writer;

use std::{
    fmt::Debug,
    process::Stdio,
    time::{Duration, Instant},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    process::Command,
};

pub use self::{
    ensemble::{Ensemble, example},
    writer::{PERSISTENT, Writer, connector, session},
};

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Far longer than anything takes, so that a busy machine fails no test.
const PATIENCE: Duration = Duration::from_secs(240);

/// Runs a program in the project's root. Returns its output, or on failure its error output.
pub async fn try_run(program: &str, args: &[&str], input: &str) -> Result<String, String> {
    let mut command = Command::new(program);
    command.args(args).current_dir(ROOT).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{program}: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let output = tokio::time::timeout(PATIENCE, child.wait_with_output()).await;
    let output = output.unwrap_or_else(|_| panic!("{program} {args:?} does not end")).unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

/// Runs a command whose words are separated by spaces, and expects it to succeed.
pub async fn run(line: &str) -> String {
    let words = Vec::from_iter(line.split(' '));
    try_run(words[0], &words[1..], "").await.unwrap_or_else(|error| panic!("{line}: {error}"))
}

/// Polls until `check` succeeds. If it never does, its last error tells how far things came.
pub async fn eventually<T, E: Debug>(what: &str, mut check: impl AsyncFnMut() -> Result<T, E>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match check().await {
            Ok(value) => return value,
            Err(error) => assert!(Instant::now() < deadline, "gave up waiting for {what}: {error:#?}"),
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

/// For [`eventually`]: `value`, as a success if it passes `test`.
pub fn check<T>(value: T, test: impl FnOnce(&T) -> bool) -> Result<T, T> {
    if test(&value) { Ok(value) } else { Err(value) }
}

/// Times depend on the machine, so they are shown and not asserted.
pub fn measured(what: &str, value: impl Debug) {
    println!("measured: {what}: {value:.2?}");
}

/// A variable that `tests/e2e/run` sets.
pub fn setting(name: &str) -> String {
    std::env::var(name).expect("run this through tests/e2e/run")
}

/// The operator's pod that works.
pub async fn lease_holder() -> String {
    run("kubectl get lease zabra-operator --output=jsonpath={.spec.holderIdentity}").await
}

/// Sends `request`, and reads until the other side closes.
pub async fn ask(host: &str, port: u16, request: &str) -> String {
    let mut stream = TcpStream::connect((host, port)).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}
