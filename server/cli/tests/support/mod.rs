//! Runs the `zabra` binary, as a tool and as the members of an ensemble.

#![allow(dead_code, reason = "each of the two suites uses a part")]

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;
use zookeeper_client::{Acls, Client, CreateMode, CreateOptions};

pub const ZABRA: &str = env!("CARGO_BIN_EXE_zabra");
pub const PERSISTENT: &CreateOptions<'static> = &CreateMode::Persistent.with_acls(Acls::anyone_all());
pub const EPHEMERAL: &CreateOptions<'static> = &CreateMode::Ephemeral.with_acls(Acls::anyone_all());
pub const ELECTION_PORT: u16 = 23888;

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    pub fn fails(self, code: i32, message: &str) -> Self {
        assert!(self.code == code && self.err.contains(message), "{self:?}");
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Nothing in the environment can send it elsewhere.
pub fn command(arguments: &str) -> Command {
    let mut command = Command::new(ZABRA);
    command.env_clear().args(shlex::split(arguments).unwrap());
    command
}

pub fn zabra(arguments: impl AsRef<str>) -> Ran {
    Ran::of(&mut command(arguments.as_ref()), "")
}

#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(90), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Dropping it kills the process.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The start of some loopback addresses that no other test has, so that ports can be fixed.
pub fn subnet() -> String {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let number = std::process::id() % 1000 * 64 + TAKEN.fetch_add(1, Relaxed);
    format!("127.{}.{}", 1 + number / 256, number % 256)
}

/// Members in processes of their own, each at the address that ends in its myid.
pub struct Cluster {
    running: BTreeMap<u64, Process>,
    pub subnet: String,
    pub dir: TempDir,
}

impl Cluster {
    /// Writes the settings of these voters, and starts none.
    pub fn configured(voters: u64, settings: &str) -> Self {
        Self::configured_at(subnet(), voters, settings)
    }

    pub fn configured_at(subnet: String, voters: u64, settings: &str) -> Self {
        let cluster = Self { running: BTreeMap::new(), subnet, dir: TempDir::new().unwrap() };
        (1..=voters).for_each(|myid| cluster.configure(myid, voters, settings));
        cluster
    }

    pub fn started(voters: u64, settings: &str) -> Self {
        let mut cluster = Self::configured(voters, settings);
        cluster.start_all(voters);
        cluster
    }

    pub fn configure(&self, myid: u64, voters: u64, settings: &str) {
        let dir = self.data_dir(myid);
        fs::create_dir_all(&dir).unwrap();
        fs::write(dir.join("myid"), myid.to_string()).unwrap();
        let servers: String = (1..=voters).map(|myid| self.line(myid) + "\n").collect();
        let common =
            "tickTime=2000\ninitLimit=20\nsyncLimit=20\nstandaloneEnabled=false\nadmin.enableServer=false";
        fs::write(self.zoo_cfg(myid), format!("dataDir={}\n{common}\n{servers}{settings}\n", dir.display()))
            .unwrap();
    }

    pub fn line(&self, myid: u64) -> String {
        format!("server.{myid}={}:{ELECTION_PORT};{}", self.quorum(myid), self.client(myid))
    }

    pub fn client(&self, myid: u64) -> String {
        format!("{}.{myid}:22181", self.subnet)
    }

    pub fn quorum(&self, myid: u64) -> String {
        format!("{}.{myid}:22888", self.subnet)
    }

    pub fn path(&self, name: &str) -> String {
        self.dir.path().join(name).display().to_string()
    }

    pub fn data_dir(&self, myid: u64) -> PathBuf {
        self.path(&myid.to_string()).into()
    }

    pub fn zoo_cfg(&self, myid: u64) -> String {
        self.path(&format!("{myid}.cfg"))
    }

    pub fn serve(&self, myid: u64) -> Command {
        command(&format!("serve {} --log error", self.zoo_cfg(myid)))
    }

    pub fn start(&mut self, myid: u64) {
        self.start_as(myid, &mut self.serve(myid));
    }

    /// Returns once the client port is open.
    pub fn start_as(&mut self, myid: u64, command: &mut Command) {
        self.spawn(myid, command);
        eventually("the client port", || TcpStream::connect(self.client(myid)).ok());
    }

    pub fn spawn(&mut self, myid: u64, command: &mut Command) {
        self.running.insert(myid, Process(command.spawn().unwrap()));
    }

    pub fn start_all(&mut self, voters: u64) {
        (1..=voters).for_each(|myid| self.start(myid));
        self.await_voters(voters);
    }

    pub fn kill(&mut self, myid: u64) {
        self.running.remove(&myid);
    }

    pub fn wipe(&mut self, myid: u64) {
        self.kill(myid);
        fs::remove_dir_all(self.data_dir(myid).join("zabra")).unwrap();
    }

    /// Waits for a leader with this many voters, and for all members to serve. Returns its myid.
    pub fn await_voters(&self, voters: u64) -> u64 {
        eventually("the voters", || {
            let members = self.run("admin status --json").json_lines();
            let serves =
                |it: &Value| ["leader", "follower", "observer"].contains(&it["role"].as_str().unwrap());
            let is_settled = |it: &&Value| {
                it["settled"] == true && it["voters"].as_array().unwrap().len() as u64 == voters
            };
            let is_whole = members.len() == self.running.len()
                && members.iter().all(|it| serves(it) && it["roster"] != serde_json::json!([]));
            members.iter().find(is_settled).filter(|_| is_whole)?["myid"].as_u64()
        })
    }

    /// Runs a tool with the zoo.cfg of the first member that runs.
    pub fn run(&self, arguments: &str) -> Ran {
        self.run_on(*self.running.keys().next().unwrap(), arguments)
    }

    pub fn run_on(&self, myid: u64, arguments: &str) -> Ran {
        Ran::of(command(arguments).env("ZABRA_CONFIG", self.zoo_cfg(myid)), "")
    }

    pub fn script(&self, lines: &str) -> Ran {
        Ran::of(&mut command(&format!("shell --server {}", self.client(1))), lines)
    }

    pub async fn connect(&self, myid: u64) -> Client {
        Client::connector()
            .with_session_timeout(Duration::from_secs(40))
            .connect(&self.client(myid))
            .await
            .unwrap()
    }
}

pub async fn create_many(client: &Client, parent: &str, count: usize, options: &CreateOptions<'_>) {
    client.create(parent, b"", PERSISTENT).await.unwrap();
    let paths: Vec<_> = (0..count).map(|number| format!("{parent}/{number}")).collect();
    futures::future::try_join_all(paths.iter().map(|path| client.create(path, b"x", options))).await.unwrap();
}

/// The names and contents of all files below `dir`.
pub fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() { contents(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() }
        })
        .collect()
}

/// Writes ca.pem, and member.pem with a key and a certificate for all hosts of the cluster.
pub fn write_certificates(cluster: &Cluster) {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "test CA");
    let ca = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let hosts: Vec<_> = (1..=5).map(|myid| format!("{}.{myid}", cluster.subnet)).collect();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(hosts).unwrap().signed_by(&key, &ca).unwrap();
    fs::write(cluster.path("ca.pem"), ca.pem()).unwrap();
    fs::write(cluster.path("member.pem"), key.serialize_pem() + &certificate.pem()).unwrap();
}
